"""One trial: the model's own fold loop, under other parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.contribution import cross_validated_blend
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import by_target
from oofstack.training.job import Job, Trained, Unit, prepare_unit
from oofstack.training.loop import Watcher, cross_validate, fold_units
from oofstack.training.rows import take
from oofstack.workers.pool import Workers


def ready_for_trials(workers: Workers) -> list[Job]:
    """The jobs with the work that no parameter affects done, and no test rows to predict."""
    calls = dict.fromkeys(fold_units(workers.jobs), ())
    prepared = dict(workers.as_finished(prepare_unit, calls))
    return [
        replace(
            job,
            recipe=replace(job.recipe, refit=False),
            test=take(job.test, slice(0)),
            prepared=prepared,
        )
        for job in workers.jobs
    ]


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
        task = self.problem.tasks[target]
        y = self.problem.ys[target][rows]
        if self.base is not None:
            base = by_target(self.problem.tasks, self.base[rows])[target]
            held_out = 0.7 * base + 0.3 * held_out
        return float(task.row_losses(y, held_out).mean())


@dataclass
class _Reporter(Watcher):
    jobs: Sequence[Job]
    judge: Judge
    report: Callable[[int, float], None]
    losses: list[float] = field(default_factory=list)

    def finished(self, unit: Unit, trained: Trained) -> None:
        assert trained.held_out is not None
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
    """The model's own post steps, so that a trial scores as its stage would."""

    def run(self, params: Mapping[str, Any], report: Callable[[int, float], None]) -> Array:
        """The trial's P. Its folds take turns on one worker, and `report` may end it after any."""
        jobs = self.workers.jobs
        one = replace(self.workers, count=1, cores=1)
        outcomes = cross_validate(jobs, one, _Reporter(jobs, self.judge, report), params)
        return self.post(Pair.joined([Pair(each.oof, each.test) for each in outcomes]).oof)
