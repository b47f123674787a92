"""Labelled rows on their way to a learner."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.problem.folds import Structure

Frames = dict[str, pd.DataFrame]
"""The same rows under each feature set that a model needs, by the set's name."""

AS_READ = "as read"
"""The key in `Frames` of the columns before any step. No feature set can have this name."""


def take(frames: Frames, rows: Array | slice) -> Frames:
    return {name: frame.iloc[rows].reset_index(drop=True) for name, frame in frames.items()}


def length(frames: Frames) -> int:
    return len(next(iter(frames.values())))


@dataclass(frozen=True)
class Rows:
    frames: Frames
    y: Array
    structure: Structure = Structure()
    weight: Array | None = None

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def take(self, rows: Array) -> "Rows":
        weight = None if self.weight is None else self.weight[rows]
        return Rows(take(self.frames, rows), self.y[rows], self.structure.take(rows), weight)

    def extended(self, others: "Rows", weight: float) -> "Rows":
        frames = {
            name: pd.concat([frame, others.frames[name]], ignore_index=True)
            for name, frame in self.frames.items()
        }
        weights = np.append(self.weights, weight * others.weights)
        return Rows(
            frames,
            np.append(self.y, others.y),
            self.structure.joined(others.structure),
            None if (weights == 1).all() else weights,
        )
