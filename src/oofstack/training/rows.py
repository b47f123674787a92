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

    def extended(self, frames: Frames, y: Array, weight: float) -> "Rows":
        """With outside rows added, each a group of its own and earlier than all the others."""
        groups, times = self.structure.groups, self.structure.times
        if groups is not None:
            groups = np.append(groups, groups.max() + 1 + np.arange(len(y)))
        if times is not None:
            times = np.append(times, np.full(len(y), times.min()))
        joined = {
            name: pd.concat([frame, frames[name]], ignore_index=True)
            for name, frame in self.frames.items()
        }
        weights = np.append(self.weights, np.full(len(y), weight))
        alike = bool((weights == 1).all())
        return Rows(
            joined, np.append(self.y, y), Structure(groups, times), None if alike else weights
        )
