"""The fold loop, for base models, meta-models and tuning alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oofstack.common.arrays import Array
from oofstack.training.fold_model import Bag
from oofstack.training.job import Job, Trained, Unit, best_round, predict_unit, train_unit
from oofstack.training.rows import length
from oofstack.workers.pool import Workers


class Watcher:
    """Follows the loop. Progress, checkpoints and pruning are watchers."""

    def recall(self, unit: Unit) -> Trained | None:
        """A unit that an earlier, interrupted run finished."""
        return None

    def finished(self, unit: Unit, trained: Trained) -> None:
        """Called as each unit ends. An exception stops the loop."""


@dataclass(frozen=True)
class Outcome:
    oof: Array
    """P_i: (training rows, width), NaN where no fold predicts."""
    test: Array
    """p_i: (test rows, width)."""
    bag: Bag
    trained: list[Trained]


def fold_units(jobs: Sequence[Job]) -> list[Unit]:
    return [
        Unit(number, fold, seed)
        for fold, split in enumerate(jobs[0].folds.splits)
        for seed in range(jobs[0].recipe.seeds)
        for number in range(len(jobs))
        if len(split.fit)
    ]


def refit_units(jobs: Sequence[Job]) -> list[Unit]:
    seeds = range(jobs[0].recipe.seeds if jobs[0].recipe.refit else 0)
    return [Unit(number, None, seed) for seed in seeds for number in range(len(jobs))]


def cross_validate(
    jobs: Sequence[Job],
    workers: Workers,
    watcher: Watcher | None = None,
    params: Mapping[str, Any] | None = None,
) -> list[Outcome]:
    """Train one model on every fold, for each of its targets. `workers` must hold these jobs."""
    watcher = watcher or Watcher()
    trained = dict[Unit, Trained]()

    def train(rounds: Mapping[Unit, int | None]) -> None:
        left = [unit for unit in rounds if unit not in trained]
        trained.update({unit: found for unit in left if (found := watcher.recall(unit))})
        calls = {unit: (rounds[unit], params or {}) for unit in rounds if unit not in trained}
        for unit, result in workers.as_finished(train_unit, calls):
            trained[unit] = result
            watcher.finished(unit, result)

    # A forecast's refit finds its own rounds, so it need not wait for the folds.
    early = refit_units(jobs) if jobs[0].recipe.timeline else []
    train(dict.fromkeys([*early, *fold_units(jobs)]))
    rounds = {unit: _round_for(unit, jobs[unit.job], trained) for unit in fold_units(jobs)}
    train({unit: _round_for(unit, jobs[unit.job], trained) for unit in refit_units(jobs)})
    rounds |= dict.fromkeys(refit_units(jobs))

    bagged = refit_units(jobs) or fold_units(jobs)
    has_test = length(jobs[0].test) > 0
    calls = {unit: (trained[unit], at, has_test and unit in bagged) for unit, at in rounds.items()}
    tallies = [_Tally(job) for job in jobs]
    for unit, (held_out, test) in workers.in_order(predict_unit, calls):
        tallies[unit.job].add(unit, trained[unit], held_out)
        if unit in bagged:
            tallies[unit.job].add_to_bag(trained[unit], rounds[unit], test)
    return [tally.outcome() for tally in tallies]


def _round_for(unit: Unit, job: Job, trained: Mapping[Unit, Trained]) -> int | None:
    """Where a fold's curve comes from its own held-out rows, the other folds choose for it."""
    others = [
        trained[other].curve
        for other in sorted(key for key in trained if key.fold is not None)
        if other.job == unit.job and other.fold != unit.fold
    ]
    if unit.fold is None:
        return best_round(others)
    own = trained[unit].curve
    if not job.stops_on_held_out or not len(own):
        return best_round([own])
    return min(best_round(others) or len(own), len(own))


class _Tally:
    """Sums predictions as they arrive, so that only one copy of the test set's is kept."""

    def __init__(self, job: Job) -> None:
        self.job = job
        width = job.task.target.width
        self.oof = np.zeros((job.folds.rows, width))
        self.times = np.zeros((job.folds.rows, 1))
        self.test = np.zeros((length(job.test), width))
        self.members: list[tuple[bytes, int | None]] = []
        self.trained: list[Trained] = []

    def add(self, unit: Unit, trained: Trained, held_out: Array | None) -> None:
        self.trained.append(trained)
        if held_out is not None:
            rows = self.job.split(unit).predict
            self.oof[rows] += held_out
            self.times[rows] += 1

    def add_to_bag(self, trained: Trained, rounds: int | None, test: Array | None) -> None:
        self.members.append((trained.model, rounds))
        if test is not None:
            self.test += test

    def outcome(self) -> Outcome:
        oof = self.oof / np.where(self.times > 0, self.times, np.nan)
        return Outcome(oof, self.test / len(self.members), Bag(self.members), self.trained)
