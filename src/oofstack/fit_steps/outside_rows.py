"""Adding an outside table, such as a Playground's original data, to the fit rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from oofstack.common.arrays import Array
from oofstack.common.keys import Keys
from oofstack.problem.folds import Structure
from oofstack.settings.fields import Between
from oofstack.training.fit_step import FitStep, TrainingSide, Unseen
from oofstack.training.rows import AS_READ, Frames, Rows


@dataclass(frozen=True)
class OutsideRows:
    frames: Frames
    ys: Mapping[str, Array]
    structure: Structure
    compared: list[str]
    """The columns by which a row is known to be a copy of another."""

    def apart_from(self, unseen: Unseen) -> Array:
        """The rows that cannot give a held-out label away: no copy, no shared group, not later."""
        keys = Keys(self.frames[AS_READ])(self.compared)
        rows = np.arange(len(keys))
        for frames, structure in unseen:
            rows = rows[~np.isin(keys[rows], Keys(frames[AS_READ])(self.compared))]
            rows = self.structure.apart(rows, structure)
        return rows


class Append(FitStep):
    """Add the labelled rows of a table in data/raw."""

    def __init__(self, table: str, weight: Annotated[float, Between(0, 10**9)] = 1.0) -> None:
        self.tables = [table]
        self.weight = weight

    def change(self, side: TrainingSide) -> TrainingSide:
        table: OutsideRows = self.provided[self.tables[0]]
        rows = Rows(table.frames, table.ys[side.task.target.name], table.structure)
        safe = rows.take(table.apart_from(side.unseen))
        return replace(side, rows=side.rows.extended(safe, self.weight))
