"""The labels and folds that every model shares, and scoring predictions against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oofstack.common.arrays import Array
from oofstack.problem import noise
from oofstack.problem.folds import Folds
from oofstack.problem.metrics import Metric
from oofstack.problem.task import Task, by_target


@dataclass(frozen=True)
class Problem:
    """With several targets, a score is the mean of theirs."""

    tasks: Sequence[Task]
    ys: Sequence[Array]
    folds: Folds

    @property
    def metric(self) -> Metric:
        return self.tasks[0].metric

    @cached_property
    def meta(self) -> "Problem":
        """The same problem as meta-models see it: the covered rows, with folds of their own."""
        ys = [y[self.folds.covered] for y in self.ys]
        return Problem(self.tasks, ys, self.folds.for_meta(ys[0]))

    def score(self, oof: Array, rows: Array | None = None) -> float:
        rows = self.folds.covered if rows is None else rows
        parts = zip(self.tasks, self.ys, by_target(self.tasks, oof[rows]), strict=True)
        return float(np.mean([task.score(y[rows], part) for task, y, part in parts]))

    def loss(self, oof: Array) -> float:
        """A smooth stand-in for the score. Lower is better."""
        parts = zip(
            self.tasks, self.meta.ys, by_target(self.tasks, oof[self.folds.covered]), strict=True
        )
        return float(np.mean([task.row_losses(y, part).mean() for task, y, part in parts]))

    def fold_scores(self, oof: Array) -> list[float]:
        return [self.score(oof, split.predict) for split in self.folds.splits]

    def decide(self, oof: Array) -> list[Array]:
        """The plain decisions for the covered rows, by target."""
        parts = by_target(self.tasks, oof[self.folds.covered])
        return [task.decide(part) for task, part in zip(self.tasks, parts, strict=True)]

    def estimate(self, decisions: Sequence[Array]) -> noise.Estimate:
        blocks = noise.blocks_of(self.meta.folds.structure, self.meta.folds.rows)
        parts = zip(self.tasks, self.meta.ys, decisions, strict=True)
        return noise.average([noise.estimate(*part, blocks) for part in parts])

    def gain(self, oof: Array, over: Array) -> noise.Estimate:
        """How much better one model's predictions score than another's, paired."""
        first, second = (self.estimate(self.decide(part)) for part in (oof, over))
        return first.gain_over(second, self.metric.sign)

    def spread(self, covered: Array) -> Array:
        """Values for the covered rows, put back among all training rows."""
        oof = np.full((self.folds.rows, covered.shape[1]), np.nan)
        oof[self.folds.covered] = covered
        return oof
