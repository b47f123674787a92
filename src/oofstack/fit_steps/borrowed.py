"""Steps that build on another model.

That model is trained again on the fold's fit rows alone. Its stored pair would not do: the
predictions for these fit rows came from models that saw this fold's held-out labels.
"""

from dataclasses import dataclass, replace

import numpy as np

from oofstack.common.arrays import all_classes
from oofstack.problem.folds import Folds
from oofstack.training.job import Job
from oofstack.training.loop import Outcome, cross_validate
from oofstack.training.recipe import Recipe, Start, TrainingSide
from oofstack.training.rows import Frames, take
from oofstack.workers.pool import in_this_process

INNER_FOLDS = 4


def _train_inside(source: Recipe, side: TrainingSide, test: Frames) -> Outcome:
    rows = side.rows
    splits = rows.structure.blocks(rows.y, INNER_FOLDS, side.seed).splits()
    jobs = [
        Job(source, side.task, rows, Folds(splits, len(rows.y), rows.structure, side.seed), test)
    ]
    return cross_validate(jobs, in_this_process(jobs, side.threads))[0]


@dataclass(frozen=True)
class StartFrom:
    """Learn what another model gets wrong. It comes last among a model's `fit:` steps."""

    model: Recipe

    def __call__(self, side: TrainingSide) -> TrainingSide:
        outcome = _train_inside(self.model, side, take(side.test, slice(0)))
        # In time order the earliest rows have no prediction to start from.
        known = np.flatnonzero(~np.isnan(outcome.oof[:, 0]))
        rows = side.rows.take(known)
        return replace(side, rows=rows, start=Start(outcome.oof[known], outcome.bag.predict))


@dataclass(frozen=True)
class PseudoLabel:
    """Add test rows under another model's labels: for classes, the rows that it is sure of."""

    model: Recipe
    confidence: float = 0.9
    weight: float = 0.5

    def __call__(self, side: TrainingSide) -> TrainingSide:
        guess = _train_inside(self.model, side, side.test).test
        sure, y = np.arange(len(guess)), guess[:, 0]
        if side.task.target.has_probabilities:
            sure = np.flatnonzero(all_classes(guess).max(axis=1) >= self.confidence)
            y = all_classes(guess).argmax(axis=1)
        return replace(side, rows=side.rows.extended(take(side.test, sure), y[sure], self.weight))
