"""One fold's model: what is fitted before the learner, the learner, and their predictions."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows, to_margins, to_probabilities
from oofstack.common.errors import UserError
from oofstack.problem.task import Scale, Task
from oofstack.training.learner import Constant, Fold, Learner, Part
from oofstack.training.recipe import Recipe, TrainingSide
from oofstack.training.rows import Frames, Rows, length, take
from oofstack.training.step import Context, Labels, Step

CROSS_FITS = 5
CHUNK_ROWS = 100_000
MOST_STOPPING_ROWS = 25_000


class Presented(NamedTuple):
    x: pd.DataFrame
    offset: Array | None


@dataclass(frozen=True)
class Front:
    """Everything between a feature set and a learner. It does not depend on `params`."""

    task: Task
    features: str
    steps: Sequence[Step]
    scale: Scale
    start: Callable[[Frames], Array] | None

    def present(self, frames: Frames) -> Presented:
        x = frames[self.features]
        for step in self.steps:
            x = step.apply(x)
        return Presented(x, self.offset(self.start(frames)) if self.start else None)

    def offset(self, start: Array) -> Array:
        return (
            to_margins(start) if self.task.target.has_probabilities else self.scale.forward(start)
        )

    def part(self, rows: Rows, presented: Presented) -> Part:
        x, offset = presented
        if self.task.target.has_probabilities:
            return Part(x, rows.y, rows.weight, offset)
        with np.errstate(all="ignore"):
            y = self.scale.forward(rows.y) - (0 if offset is None else offset[:, 0])
        if not np.isfinite(y).all():
            value = rows.y[~np.isfinite(y)][0]
            raise UserError(f"the target's transform is undefined for the value {value:g}.")
        return Part(x, y, rows.weight)


class Prepared(NamedTuple):
    front: Front
    fold: Fold
    held_out: Presented | None


def prepare(recipe: Recipe, side: TrainingSide, stop: Rows | None) -> Prepared:
    """Run the `fit:` steps, then fit the in-fold feature steps on what they leave."""
    for change in recipe.fit_steps:
        side = change(side)
    task, rows, start = side.task, side.rows, side.start
    if not len(rows.y):
        raise UserError("its `fit:` steps left no rows to train on.")
    y = rows.y if task.target.has_probabilities else task.scale.forward(rows.y)
    blocks = rows.structure.blocks(y, CROSS_FITS, side.seed)
    labels = Labels(task.target, y, blocks, side.seed, side.threads)
    x, steps = rows.frames[recipe.features], copy.deepcopy(recipe.fold_steps)
    for step in steps:
        x = step.fit(x, Context(recipe.hidden, len(x), labels=labels))

    front = Front(task, recipe.features, steps, side.scale, start.predict if start else None)
    held_out = front.present(side.held_out) if length(side.held_out) else None
    fold = Fold(
        task.target,
        front.part(rows, Presented(x, front.offset(start.fit_rows) if start else None)),
        loss=task.metric.loss,
        structure=rows.structure,
        seed=side.seed,
        device=recipe.device,
        inputs=recipe.inputs,
    )
    if stop is not None:
        shown = held_out if stop.frames is side.held_out else None
        part = front.part(stop, shown or front.present(stop.frames))
        fold = replace(fold, stop=part.take(sample_rows(len(part.y), MOST_STOPPING_ROWS)))
    return Prepared(front, fold, held_out)


@dataclass(frozen=True)
class FoldModel:
    front: Front
    learner: Learner

    @classmethod
    def fit(cls, recipe: Recipe, front: Front, fold: Fold) -> "FoldModel":
        nothing_to_learn = np.ptp(fold.fit.y) == 0 or not fold.fit.x.shape[1]
        learner = Constant() if nothing_to_learn else recipe.new_learner()
        learner.fit(fold)
        return cls(front, learner)

    def set_to(self, rounds: int | None, threads: int) -> "FoldModel":
        self.learner.rounds, self.learner.threads = rounds, threads
        return self

    def predict(self, frames: Frames) -> Array:
        """In chunks, so that memory does not grow with the test set."""
        starts = range(0, length(frames), CHUNK_ROWS)
        chunks = (take(frames, slice(start, start + CHUNK_ROWS)) for start in starts)
        return np.vstack([self.predict_presented(self.front.present(chunk)) for chunk in chunks])

    def predict_presented(self, presented: Presented) -> Array:
        (x, offset), task = presented, self.front.task
        predictions = np.asarray(self.learner.predict(x), float).reshape(len(x), -1)
        if task.target.kind == "binary" and predictions.shape[1] == 2:
            predictions = predictions[:, 1:]
        if predictions.shape[1] != task.target.width:
            raise UserError(
                f"it predicted {predictions.shape[1]} columns, not {task.target.width}."
            )
        if not task.target.has_probabilities:
            predictions = self.front.scale.inverse(predictions + (0 if offset is None else offset))
        elif offset is not None:
            predictions = to_probabilities(to_margins(predictions) + offset)
        if not np.isfinite(predictions).all():
            rows = (~np.isfinite(predictions)).any(axis=1).sum()
            raise UserError(f"it predicted NaN or infinity for {rows:,} of {len(x):,} rows.")
        return task.bounded(predictions)
