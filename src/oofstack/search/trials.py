"""One trial: the model's own fold loop, under other parameters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.contribution import cross_validated_blend
from oofstack.ensemble.vetting import left_out_of_stack
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import by_target
from oofstack.settings.sections import Model, Settings
from oofstack.training.job import Job, Trained, Unit, prepare_unit
from oofstack.training.loop import Watcher, cross_validate, fold_units
from oofstack.training.preparation import Prepared
from oofstack.training.rows import take
from oofstack.workers.pool import Workers
from oofstack.workspace.results import ModelResult, pair_of
from oofstack.workspace.store import Store


def for_trials(jobs: Sequence[Job]) -> list[Job]:
    """With no refit, and no test rows to predict."""
    return [
        replace(job, recipe=replace(job.recipe, refit=False), test=take(job.test, slice(0)))
        for job in jobs
    ]


def prepared_folds(workers: Workers) -> dict[Unit, Prepared]:
    """The work that no parameter affects."""
    return dict(workers.as_finished(prepare_unit, dict.fromkeys(fold_units(workers.jobs), ())))


def usable_oofs(store: Store, settings: Settings, names: Iterable[str]) -> dict[str, Array]:
    """These base models' P, without those that the stack leaves out."""
    found = {name: store.read_pair(store.paths.oof / name) for name in names}
    pairs = {name: pair for name, (pair, _) in found.items()}
    manifests = {name: manifest for name, (_, manifest) in found.items()}
    left_out = left_out_of_stack(store.problem, settings, pairs, manifests)
    return {name: pair.oof for name, pair in pairs.items() if name not in left_out}


def after_post(store: Store, name: str, entry: Model, oof: Array) -> Array:
    """So that a trial scores as its stage would."""
    stand_in = oof[store.problem.folds.covered[:1]].repeat(len(store.ids[1]), axis=0)
    return ModelResult.after_post(store, name, entry, Pair(oof, stand_in)).pair.oof


def bare(entry: Model) -> Model:
    """Without what has no effect on its predictions."""
    return replace(entry, search={}, note=None, frozen=False, tries=1)


@dataclass
class Judge:
    """Scores predictions alone or, given a stack, by the blend that they join."""

    problem: Problem
    stack: Mapping[str, Array] = field(default_factory=dict)
    """Other models' P, by name."""

    def __post_init__(self) -> None:
        self.base = self.stacked({}) if self.stack else None

    def stacked(self, joining: Mapping[str, Array]) -> Array:
        """The cross-validated blend of the stack and these predictions."""
        return cross_validated_blend(self.problem, {**self.stack, **joining})

    def score(self, oof: Array) -> float:
        return self.problem.score(oof if self.base is None else self.stacked({"": oof}))

    def early_loss(self, target: int, rows: Array, held_out: Array) -> float:
        """One fold's verdict, on a loss that is steadier than most metrics."""
        if self.base is not None:
            base = by_target(self.problem.tasks, self.base[rows])[target]
            held_out = 0.7 * base + 0.3 * held_out
        return float(self.problem.losses(target, rows, held_out).mean())


@dataclass
class _Reporter(Watcher):
    jobs: Sequence[Job]
    judge: Judge
    report: Callable[[int, float], None]
    losses: list[float] = field(default_factory=list)
    trained: dict[Unit, Trained] = field(default_factory=dict)

    def finished(self, unit: Unit, trained: Trained) -> None:
        assert trained.held_out is not None
        self.trained[unit] = trained
        rows = self.jobs[unit.job].split(unit).predict
        self.losses.append(self.judge.early_loss(unit.job, rows, trained.held_out))
        folds, rest = divmod(len(self.losses), len(self.jobs) * self.jobs[0].recipe.seeds)
        if not rest and folds < len(self.jobs[0].folds.splits):
            self.report(folds, float(np.mean(self.losses)))


@dataclass(frozen=True)
class Trials:
    workers: Workers
    judge: Judge
    post: Callable[[Array], Array]
    """The model's own post steps."""

    def run(
        self, params: Mapping[str, Any], report: Callable[[int, float], None]
    ) -> tuple[Array, dict[Unit, Trained]]:
        """Its P and its folds, which take turns on one worker. `report` may end it after any."""
        jobs = self.workers.jobs
        one = replace(self.workers, count=1, cores=1)
        reporter = _Reporter(jobs, self.judge, report)
        outcomes = cross_validate(jobs, one, reporter, params)
        return self.post(pair_of(outcomes).oof), reporter.trained
