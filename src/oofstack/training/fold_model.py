"""One fold's model: its in-fold steps and its learner. A bag of them gives p_i."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from oofstack.common import pickles
from oofstack.common.arrays import Array, to_margins, to_probabilities
from oofstack.common.errors import UserError
from oofstack.problem.task import Scale, Task
from oofstack.training.alignment import aligned
from oofstack.training.history import Level
from oofstack.training.learner import Constant, Learner, Part
from oofstack.training.rows import Frames, length, take
from oofstack.training.step import FrameChange, apply_chain

CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Bag:
    """Pickled fold models, each with the round that it predicts at."""

    members: Sequence[tuple[bytes, int | None]]

    def predict(self, frames: Frames, threads: int = 1) -> Array:
        models = (pickles.loads(model).set_to(rounds, threads) for model, rounds in self.members)
        return np.asarray(sum(model.predict(frames) for model in models) / len(self.members))


@dataclass(frozen=True)
class FoldModel:
    task: Task
    features: str
    steps: Sequence[FrameChange]
    scale: Scale
    start: Bag | None = None
    sources: Mapping[str, Bag] = field(default_factory=dict)
    learner: Learner = field(default_factory=Constant)
    level: Level | None = None

    def set_to(self, rounds: int | None, threads: int) -> "FoldModel":
        self.learner.rounds = rounds
        self.learner.threads = threads
        return self

    def with_sources(self, frames: Frames, predictions: Mapping[str, Array]) -> pd.DataFrame:
        """The feature set's columns, and those of the models that it builds on."""
        return frames[self.features].assign(
            **{
                name: column
                for model, values in predictions.items()
                for name, column in zip(self.task.target.columns_of(model), values.T, strict=True)
            }
        )

    def offset(self, start: Array) -> Array:
        is_classes = self.task.target.has_probabilities
        return to_margins(start) if is_classes else self.scale.forward(start)

    def unlabelled(self, frames: Frames) -> Part:
        """Rows as the learner takes them, with an empty `y`."""
        sources = {name: bag.predict(frames) for name, bag in self.sources.items()}
        x = apply_chain(self.steps, self.with_sources(frames, sources))
        return self.placed(x, frames, self.start.predict(frames) if self.start else None)

    def placed(self, x: pd.DataFrame, frames: Frames, start: Array | None) -> Part:
        """With where its predictions start from, and their unit."""
        level, unit = self.level(frames[self.features]) if self.level else (None, None)
        return Part(x, np.empty(0), None, level if start is None else self.offset(start), unit)

    def predict(self, frames: Frames) -> Array:
        """In chunks, so that memory does not grow with the test set."""
        starts = range(0, length(frames), CHUNK_ROWS)
        chunks = (take(frames, slice(start, start + CHUNK_ROWS)) for start in starts)
        return np.vstack([self.predict_part(self.unlabelled(chunk)) for chunk in chunks])

    def predict_part(self, part: Part) -> Array:
        target = self.task.target
        rows = len(part.x)
        predictions = np.asarray(aligned(self.learner.predict(part.x), part.x), float)
        if len(predictions) != rows:
            raise UserError(f"it predicted {len(predictions):,} rows, not {rows:,}.")
        predictions = predictions.reshape(rows, -1)
        if target.kind == "binary" and predictions.shape[1] == 2:
            predictions = predictions[:, 1:]
        if predictions.shape[1] != target.width:
            raise UserError(f"it predicted {predictions.shape[1]} columns, not {target.width}.")
        offset = 0 if part.offset is None else part.offset
        if not target.has_probabilities:
            predictions = self.scale.inverse(
                predictions * (1 if part.unit is None else part.unit) + offset
            )
        elif part.offset is not None:
            predictions = to_probabilities(to_margins(predictions) + offset)
        if faulty := (~np.isfinite(predictions)).any(axis=1).sum():
            raise UserError(f"it predicted NaN or infinity for {faulty:,} of {rows:,} rows.")
        return self.task.bounded(predictions)
