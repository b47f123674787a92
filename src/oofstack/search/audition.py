"""One candidate on the folds. It goes on only while it helps the stack, and can end in time."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from optuna import TrialPruned

from oofstack.common.arrays import Array
from oofstack.search.team import Team
from oofstack.search.trials import for_trials, prepared_folds
from oofstack.training.job import Job, Trained, Unit
from oofstack.training.loop import Watcher, cross_validate, fold_units
from oofstack.training.preparation import Prepared
from oofstack.workers import machine
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.results import pair_of

TIMES_AS_LONG = 6
LEAST_PATIENCE = 10
"""A fold that takes so many times as long as expected, and so many seconds, is taken to hang."""
SLACK = 1.25
"""Later folds may be slower, and a candidate that just misses the end wastes all of its time."""
SHARE_OF_MEMORY = 0.25
MOST_NEW_COLUMNS = 250


class TooSlowError(Exception):
    """It could not end in the time that is left, and may in a later run."""


class HangError(Exception):
    """A fold took many times as long as expected."""


class ReadyFolds:
    """Folds with their in-fold steps done, which candidates share. The latest used are kept."""

    def __init__(self) -> None:
        self.room = SHARE_OF_MEMORY * machine.free_memory()
        self.kept: dict[str, dict[Unit, Prepared]] = {}

    def has_room_for(self, jobs: Sequence[Job]) -> bool:
        columns = jobs[0].rows.frames[jobs[0].recipe.features].shape[1] + MOST_NEW_COLUMNS
        return 4 * columns * jobs[0].folds.rows * len(fold_units(jobs)) < self.room

    def get(self, key: str, make: Callable[[], dict[Unit, Prepared]]) -> dict[Unit, Prepared]:
        self.kept[key] = self.kept.pop(key) if key in self.kept else make()
        while len(self.kept) > 1 and self._bytes() > self.room:
            del self.kept[next(iter(self.kept))]
        return self.kept[key]

    def _bytes(self) -> int:
        folds = (prepared.fold for each in self.kept.values() for prepared in each.values())
        return sum(8 * fold.fit.x.size for fold in folds)  # With the held-out and stopping rows.


@dataclass
class Audition(Watcher):
    team: Team
    expected: float
    """Seconds for all its folds."""
    deadline: float
    report: Callable[[int, float], None] = lambda folds, loss: None
    """Told its own mean loss so far, after each fold."""

    trained: dict[Unit, Trained] = field(default_factory=dict)
    savings: list[Array] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    projected: float | None = None
    """Seconds for all its folds, going by those that have ended."""

    def run(self, assembly: Assembly, name: str, ready: ReadyFolds) -> Array:
        """Its P, before any post steps."""
        try:
            return self._cross_validate(assembly, name, ready)
        except TimeoutError:
            if self.for_a_turn >= self._until_it_hangs():
                raise HangError from None
            self.projected = self.turns * self.for_a_turn
            raise TooSlowError from None

    def _cross_validate(self, assembly: Assembly, name: str, ready: ReadyFolds) -> Array:
        paths, settings = assembly.store.paths, assembly.settings
        self.jobs = jobs = for_trials(assembly.jobs(name))
        self.units = len(fold_units(jobs))
        self.turns = self.at_once = 1

        def prepare() -> dict[Unit, Prepared]:
            with open_workers(paths, settings.run, jobs, self.units, self._patience) as workers:
                return prepared_folds(workers)

        entry = settings.models[name]
        if entry.seeds == 1 and ready.has_room_for(jobs):
            learner = jobs[0].recipe.new_learner()
            needs = [
                learner.stops_early,
                jobs[0].stops_on_held_out,
                learner.models,
                learner.reads_series,
            ]
            prepared = ready.get(repr([entry.features, entry.fit, entry.device, needs]), prepare)
            jobs = [replace(job, prepared=prepared) for job in jobs]
        with open_workers(paths, settings.run, jobs, self.units, self._patience) as workers:
            self.at_once = workers.count
            self.turns = math.ceil(self.units / workers.count)
            return pair_of(cross_validate(jobs, workers, self)).oof

    @property
    def loss(self) -> float:
        return float(np.mean(self.losses))

    def _patience(self) -> float:
        """A turn that outlasts its share of the time left shows that the rest would not fit."""
        turns_left = max(self.turns - len(self.trained) // self.at_once, 1)
        self.for_a_turn = (self.deadline - time.monotonic()) / turns_left
        return min(self._until_it_hangs(), self.for_a_turn)

    def _until_it_hangs(self) -> float:
        usual = max(self.expected, self.projected or 0) / self.turns
        return max(TIMES_AS_LONG * usual, LEAST_PATIENCE)

    def finished(self, unit: Unit, trained: Trained) -> None:
        assert trained.held_out is not None
        job = self.jobs[unit.job]
        rows = job.split(unit).predict
        self.trained[unit] = trained
        self.savings.append(self.team.savings(unit.job, rows, trained.held_out))
        self.losses.append(float(self.team.problem.losses(unit.job, rows, trained.held_out).mean()))
        self.report(len(self.losses), self.loss)
        self.projected = self.turns * float(np.mean([t.seconds for t in self.trained.values()]))
        share = len(self.trained) / self.units
        if len(self.trained) % self.at_once and share < 1:
            return  # The others of this turn end at about the same time.
        savings = np.concatenate(self.savings)
        seen = np.concatenate([job.split(each).predict for each in self.trained])
        if savings.mean() < min(2 * share - 1, 0) * self.team.error_of(savings, seen):
            raise TrialPruned(f"no help after {len(self.trained)} of {self.units} fits")
        if share < 1 and time.monotonic() + SLACK * (1 - share) * self.projected > self.deadline:
            raise TooSlowError
