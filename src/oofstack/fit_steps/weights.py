"""Weighing and dropping fit rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.settings.fields import Text
from oofstack.settings.plugins import UsersFunction
from oofstack.training.alignment import aligned
from oofstack.training.fit_step import FitStep, TrainingSide
from oofstack.training.rows import AS_READ


def reweighed(side: TrainingSide, factors: Any) -> TrainingSide:
    """Multiply the rows' weights. Rows that end at zero are dropped."""
    factors = np.asarray(factors, float)
    if factors.shape != side.rows.y.shape or not (np.isfinite(factors) & (factors >= 0)).all():
        raise UserError("row weights must be one finite number, zero or more, for each row.")
    weight = side.rows.weights * factors
    only_drops = bool(np.isin(weight, (0, 1)).all())
    rows = replace(side.rows, weight=None if only_drops else weight)
    return replace(side, rows=rows.take(np.flatnonzero(weight)))


def _column(side: TrainingSide, name: str, step: str) -> Array:
    frame = side.rows.frames[AS_READ]
    require_choice(name, list(frame), "column", step)
    return np.asarray(frame[name].to_numpy(float))


@dataclass
class DropOutliers(FitStep):
    """Rows above or below a bound, in a column or else in the target."""

    column: Text | None = None
    above: float = np.inf
    below: float = -np.inf

    def change(self, side: TrainingSide) -> TrainingSide:
        is_target = self.column in (None, side.task.target.name)
        values = side.rows.y if is_target else _column(side, str(self.column), "drop_outliers")
        return reweighed(side, ~((values > self.above) | (values < self.below)))


@dataclass
class Weigh(FitStep):
    """By a column, or by class: `balanced`, or a weight for each label."""

    column: Text | None = None
    classes: Literal["balanced"] | dict[Any, float] | None = None

    def change(self, side: TrainingSide) -> TrainingSide:
        if self.column is not None:
            side = reweighed(side, np.nan_to_num(_column(side, str(self.column), "weigh"), nan=1))
        if self.classes is None:
            return side
        target = side.task.target
        if not target.classes:
            raise UserError("weigh: the target has no classes.")
        codes = target.codes(side.rows.y)
        if isinstance(self.classes, str):
            return reweighed(side, len(codes) / len(np.unique(codes)) / np.bincount(codes)[codes])
        given = {str(label): weight for label, weight in self.classes.items()}
        for label in given:
            require_choice(label, target.classes, "class", "weigh.classes")
        return reweighed(side, np.array([given.get(label, 1) for label in target.classes])[codes])


class UserWeights(UsersFunction, FitStep):
    """`function(rows, y)` returns a weight for each row. Zero or False drops it."""

    def change(self, side: TrainingSide) -> TrainingSide:
        rows = side.rows.frames[AS_READ]
        y = pd.Series(side.rows.y, copy=True)
        return reweighed(side, aligned(self.function(rows.copy(), y, **self.options), rows))
