"""Adding an outside table, such as a Playground's original data, to the fit rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.features.keys import Keys
from oofstack.training.recipe import TrainingSide
from oofstack.training.rows import AS_READ, Frames, take


@dataclass(frozen=True)
class OutsideRows:
    frames: Frames
    ys: Mapping[str, Array]
    compared: list[str]
    """The columns by which a row is known to be a copy of another."""
    group: str | None
    time: str | None

    def apart_from(self, held_out: pd.DataFrame) -> Array:
        """The rows that cannot give a held-out label away: no copy, no shared group, not later."""
        own = self.frames[AS_READ]
        unsafe = np.isin(Keys(own)(self.compared), Keys(held_out)(self.compared))
        if self.group and len(held_out):
            unsafe |= own[self.group].isin(held_out[self.group].dropna()).to_numpy()
        if self.time and len(held_out):
            unsafe |= (own[self.time] >= held_out[self.time].min()).to_numpy()
        return np.flatnonzero(~unsafe)


@dataclass(frozen=True)
class Append:
    table: OutsideRows
    weight: float = 1.0

    def __call__(self, side: TrainingSide) -> TrainingSide:
        safe = self.table.apart_from(side.held_out[AS_READ])
        y = self.table.ys[side.task.target.name][safe]
        return replace(side, rows=side.rows.extended(take(self.table.frames, safe), y, self.weight))
