"""The labels and folds that every model shares, and scoring predictions against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oofstack.common.arrays import Array
from oofstack.problem.folds import Folds, Split
from oofstack.problem.metrics import Metric
from oofstack.problem.noise import Estimate, jackknife
from oofstack.problem.task import Task, by_target


@dataclass(frozen=True)
class Problem:
    """With several targets, a score is the mean of theirs."""

    tasks: Sequence[Task]
    ys: Sequence[Array]
    folds: Folds
    weights: Array | None = None
    """How much each training row counts in the metric. Their mean is 1."""

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    @property
    def metric(self) -> Metric:
        return self.tasks[0].metric

    @cached_property
    def meta(self) -> "Problem":
        """The same problem as meta-models see it: the covered rows, with folds of their own."""
        ys = [y[self.folds.covered] for y in self.ys]
        return Problem(
            self.tasks, ys, self.folds.for_meta(ys[0]), self.weights_of(self.folds.covered)
        )

    @cached_property
    def scoring(self) -> Folds:
        """The meta folds that have rows to fit on, by position in train."""
        covered = self.folds.covered
        splits = self.meta.folds.splits
        fitted = [split for split in splits if len(split.fit)] or splits
        in_train = [Split(covered[fit], covered[predict]) for fit, predict in fitted]
        return Folds(in_train, self.folds.rows, self.folds.structure, self.folds.seed)

    @property
    def scored(self) -> Array:
        """The rows on which models are compared: every meta-model is really fitted for them."""
        return self.scoring.covered

    def decide(self, oof: Array) -> list[Array]:
        """The plain decisions for the scored rows, by target."""
        parts = by_target(self.tasks, oof[self.scored])
        return [task.decide(part) for task, part in zip(self.tasks, parts, strict=True)]

    def measure(self, decisions: Sequence[Array], rows: Array) -> float:
        """The score on those of the scored rows that a mask keeps.

        A metric of order is taken within each fold, since each fold's model has its own scale.
        """
        if self.metric.of_order:
            fold_of = self.scoring.first_fold[self.scored]
            folds = [np.flatnonzero(rows & (fold_of == fold)) for fold in np.unique(fold_of[rows])]
            scores = np.array([self.pooled(decisions, fold) for fold in folds])
            if (known := np.isfinite(scores)).any():
                sizes = np.array(list(map(len, folds)))
                return float(np.average(scores[known], weights=sizes[known]))
        return self.pooled(decisions, np.flatnonzero(rows))

    def pooled(self, decisions: Sequence[Array], rows: Array) -> float:
        """The score at these positions among the scored rows, all taken together."""
        parts = zip(self.tasks, self.ys, decisions, strict=True)
        in_train = self.scored[rows]
        weights = self.weights_of(in_train)
        return float(np.mean([task.measure(y[in_train], d[rows], weights) for task, y, d in parts]))

    def score(self, oof: Array) -> float:
        return self.measure(self.decide(oof), np.ones(len(self.scored), bool))

    def score_on(self, oof: Array, rows: Array) -> float:
        parts = zip(self.tasks, self.ys, by_target(self.tasks, oof[rows]), strict=True)
        return float(
            np.mean([task.score(y[rows], part, self.weights_of(rows)) for task, y, part in parts])
        )

    def fold_scores(self, oof: Array) -> list[float]:
        return [self.score_on(oof, split.predict) for split in self.folds.splits]

    def losses(self, target: int, rows: Array, predictions: Array) -> Array:
        """A smooth stand-in for one target's score on each of these rows. Lower is better."""
        losses = self.tasks[target].row_losses(self.ys[target][rows], predictions)
        return losses if self.weights is None else losses * self.weights[rows]

    def row_losses(self, oof: Array) -> Array:
        """For the scored rows, over all targets."""
        parts = enumerate(by_target(self.tasks, oof[self.scored]))
        return np.mean([self.losses(target, self.scored, part) for target, part in parts], axis=0)

    def loss(self, oof: Array) -> float:
        return float(self.row_losses(oof).mean())

    def estimate(self, decisions: Sequence[Array]) -> Estimate:
        structure = self.folds.structure.take(self.scored)
        return jackknife(lambda rows: self.measure(decisions, rows), structure, len(self.scored))

    def gain(self, oof: Array, over: Array, tries: int = 1) -> Estimate:
        """How much better one model's predictions score than another's, paired."""
        first, second = (self.estimate(self.decide(part)) for part in (oof, over))
        return first.gain_over(second, self.metric.sign, tries)

    def spread(self, covered: Array) -> Array:
        """Values for the covered rows, put back among all training rows."""
        oof = np.full((self.folds.rows, covered.shape[1]), np.nan)
        oof[self.folds.covered] = covered
        return oof
