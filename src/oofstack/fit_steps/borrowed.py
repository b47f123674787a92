"""Steps that build on another model.

That model is trained again on the fold's fit rows alone. Its stored pair would not do: the
predictions for these fit rows came from models that saw this fold's held-out labels.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np

from oofstack.common.arrays import all_classes
from oofstack.common.errors import UserError
from oofstack.problem.folds import Folds, Structure
from oofstack.settings.fields import Between
from oofstack.training.fit_step import FitStep, TrainingSide
from oofstack.training.job import Job
from oofstack.training.loop import Outcome, cross_validate
from oofstack.training.rows import Rows, take
from oofstack.workers.pool import in_this_process

INNER_FOLDS = 4


class Borrowing(FitStep):
    def __init__(self, model: str) -> None:
        self.models = [model]

    def train_inside(self, side: TrainingSide, on_test: bool = False) -> Outcome:
        rows = side.rows
        (name,) = self.models
        splits = rows.structure.blocks(rows.y, INNER_FOLDS, side.seed).splits()
        if not splits:
            raise UserError(f"its fit rows are too few groups or times to train {name!r} inside.")
        folds = Folds(splits, len(rows.y), rows.structure, side.seed)
        test = take(side.test, slice(None if on_test else 0))
        jobs = [Job(self.provided[name], side.task, rows, folds, test, unseen=side.unseen)]
        return cross_validate(jobs, in_this_process(jobs, side.threads))[0]


class AsColumns(Borrowing):
    """For a feature step or a learner that declares a model: its predictions become columns."""

    def change(self, side: TrainingSide) -> TrainingSide:
        outcome = self.train_inside(side)
        return replace(side, sources={**side.sources, self.models[0]: (outcome.oof, outcome.bag)})


class StartFrom(Borrowing):
    """Learn what another model gets wrong."""

    gives_offset = True

    def change(self, side: TrainingSide) -> TrainingSide:
        outcome = self.train_inside(side)
        # In time order the earliest rows have no prediction to start from.
        known = np.flatnonzero(~np.isnan(outcome.oof[:, 0]))
        return replace(side, rows=side.rows.take(known), start=(outcome.oof[known], outcome.bag))


class PseudoLabel(Borrowing):
    """Add test rows under another model's labels: for classes, the rows that it is sure of."""

    def __init__(
        self,
        model: str,
        confidence: Annotated[float, Between(0, 1)] = 0.9,
        weight: Annotated[float, Between(0, 10**9)] = 0.5,
    ) -> None:
        super().__init__(model)
        self.confidence = confidence
        self.weight = weight

    def change(self, side: TrainingSide) -> TrainingSide:
        guess = self.train_inside(side, on_test=True).test
        sure = np.arange(len(guess))
        y = guess[:, 0]
        if side.task.target.has_probabilities:
            sure = np.flatnonzero(all_classes(guess).max(axis=1) >= self.confidence)
            y = all_classes(guess).argmax(axis=1)
        added = Rows(side.test, y, _alone_and_earliest(side.rows.structure, len(y))).take(sure)
        return replace(side, rows=side.rows.extended(added, self.weight))


def _alone_and_earliest(others: Structure, rows: int) -> Structure:
    """Guessed labels give no true one away, and should not be what a model stops on."""
    groups = None if others.groups is None else others.groups.max() + 1 + np.arange(rows)
    times = None if others.times is None else np.full(rows, np.nanmin(others.times))
    return Structure(groups, times, others.gap)
