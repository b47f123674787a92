"""Which rows fit and which are predicted, at the outer level and inside a fold."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oofstack.common.arrays import Array


class Split(NamedTuple):
    fit: Array
    predict: Array


@dataclass(frozen=True)
class Blocks:
    """Rows dealt into numbered blocks. In time order, a block learns from earlier blocks only."""

    of_row: Array
    in_time_order: bool

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def splits(self) -> list[Split]:
        learns_from = np.less if self.in_time_order else np.not_equal
        splits = (
            Split(np.flatnonzero(learns_from(self.of_row, b)), np.flatnonzero(self.of_row == b))
            for b in range(self.count)
        )
        return [split for split in splits if len(split.fit) and len(split.predict)]


@dataclass(frozen=True)
class Structure:
    """What an inner split must respect: each row's group and time, where there are any."""

    groups: Array | None = None
    times: Array | None = None

    def take(self, rows: Array) -> "Structure":
        groups, times = (None if part is None else part[rows] for part in (self.groups, self.times))
        return Structure(groups, times)

    def blocks(self, y: Array, count: int, seed: int = 0) -> Blocks:
        random = np.random.default_rng(seed)
        if self.times is not None:
            moments, moment = np.unique(self.times, return_inverse=True)
            return Blocks(moment * min(count, len(moments)) // len(moments), True)
        if self.groups is not None:
            groups, group = np.unique(self.groups, return_inverse=True)
            return Blocks(random.permutation(len(groups))[group] % count, False)
        # Dealing rows out in the target's order gives each block its share of every class.
        shuffled = random.permutation(len(y))
        of_row = np.empty(len(y), int)
        of_row[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % count
        return Blocks(of_row, False)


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
        blocks = Blocks(self.first_fold[self.covered], structure.times is not None)
        if not self.rotates and (blocks.count == 1 or not blocks.in_time_order):
            blocks = structure.blocks(y, 5, self.seed)
        first = Split(np.arange(0), np.flatnonzero(blocks.of_row == 0))
        splits = [first, *blocks.splits()] if blocks.in_time_order else blocks.splits()
        return Folds(splits, len(y), structure, self.seed)
