"""Which rows fit and which are predicted, at the outer level and inside a fold."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oofstack.common.arrays import Array

META_BLOCKS = 5
MOST_WINDOWS = 60


class Split(NamedTuple):
    fit: Array
    predict: Array


@dataclass(frozen=True)
class Structure:
    """What every split must respect: each row's group and time, where there are any."""

    groups: Array | None = None
    times: Array | None = None
    """A time's period, or else its rank among train's distinct times. NaN where it is not known."""
    gap: int = 0

    def take(self, rows: Array) -> "Structure":
        groups, times = (None if part is None else part[rows] for part in (self.groups, self.times))
        return Structure(groups, times, self.gap)

    def joined(self, other: "Structure") -> "Structure":
        groups, times = (
            None if ours is None or theirs is None else np.append(ours, theirs)
            for ours, theirs in ((self.groups, other.groups), (self.times, other.times))
        )
        return Structure(groups, times, self.gap)

    def apart(self, rows: Array, predicted: "Structure") -> Array:
        """Those of `rows` that may be learnt from: in no predicted group, and early enough."""
        if self.groups is not None and predicted.groups is not None:
            rows = rows[~np.isin(self.groups[rows], predicted.groups)]
        if self.times is not None and predicted.times is not None and len(predicted.times):
            rows = rows[self.times[rows] < np.nanmin(predicted.times) - self.gap]
        return rows

    def blocks(self, y: Array, count: int, seed: int = 0) -> "Blocks":
        random = np.random.default_rng(seed)
        if self.times is not None:
            known = ~np.isnan(self.times)
            moments = np.unique(self.times[known])
            block = np.searchsorted(moments, self.times) * min(count, len(moments))
            return Blocks(np.where(known, block // max(len(moments), 1), -1), self)
        if self.groups is not None:
            groups, group = np.unique(self.groups, return_inverse=True)
            return Blocks(random.permutation(len(groups))[group] % count, self)
        # Dealing rows out in the target's order gives each block its share of every class.
        shuffled = random.permutation(len(y))
        of_row = np.empty(len(y), int)
        of_row[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % count
        return Blocks(of_row, self)

    def windows(self, horizon: int) -> "Blocks":
        """The latest rows in windows of a horizon, and the older ones in a few blocks."""
        assert self.times is not None
        back = np.nan_to_num(np.nanmax(self.times) - self.times, nan=-1) // horizon
        older = (back - MOST_WINDOWS) * META_BLOCKS // max(back.max() + 1 - MOST_WINDOWS, 1)
        return Blocks(np.where(back < MOST_WINDOWS, back, MOST_WINDOWS + older).astype(int), self)


@dataclass(frozen=True)
class Blocks:
    """Rows dealt into blocks numbered from 0. Rows of block -1 are never predicted."""

    of_row: Array
    structure: Structure = Structure()

    def every_split(self) -> list[Split]:
        """A split for each block, even one that has nothing to learn from, such as the earliest."""
        splits = []
        for block in np.unique(self.of_row[self.of_row >= 0]):
            predict = np.flatnonzero(self.of_row == block)
            others = np.flatnonzero(self.of_row != block)
            splits.append(
                Split(self.structure.apart(others, self.structure.take(predict)), predict)
            )
        return splits

    def splits(self) -> list[Split]:
        return [split for split in self.every_split() if len(split.fit)]


@dataclass(frozen=True)
class Folds:
    splits: list[Split]
    rows: int
    structure: Structure = Structure()
    seed: int = 0

    @cached_property
    def covered(self) -> Array:
        """The rows that some split predicts: those where P_i has a value."""
        return np.flatnonzero(self.first_fold >= 0)

    @cached_property
    def first_fold(self) -> Array:
        """For each row, the first split that predicts it, or -1."""
        fold = np.full(self.rows, -1)
        for number, split in reversed(list(enumerate(self.splits))):
            fold[split.predict] = number
        return fold

    @property
    def rotates(self) -> bool:
        """Whether the folds take turns, as in K-fold, so that each can learn from the others."""
        return self.structure.times is None and len(self.covered) == self.rows

    def for_meta(self, y: Array) -> "Folds":
        """Folds over the covered rows alone, whose target is `y`.

        In time order the first of them has no rows to fit on.
        """
        structure = self.structure.take(self.covered)
        blocks = Blocks(self.first_fold[self.covered], structure)
        if not self.rotates and (len(self.splits) == 1 or structure.times is None):
            blocks = structure.blocks(y, META_BLOCKS, self.seed)
        return Folds(blocks.every_split(), len(y), structure, self.seed)
