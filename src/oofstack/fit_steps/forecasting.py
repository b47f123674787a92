"""For forecasts: a target that is relative to its series' level, and a sample of a long history."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from oofstack.common.errors import UserError
from oofstack.settings.fields import Between
from oofstack.training.fit_step import FitStep, TrainingSide
from oofstack.training.history import Baseline


@dataclass
class Relative(FitStep):
    """Trees cannot follow a trend, so the target becomes its distance from a baseline.

    That is in units of the series' size.
    """

    to: Baseline = "level"
    needs_forecast = True

    def change(self, side: TrainingSide) -> TrainingSide:
        if side.task.target.has_probabilities:
            raise UserError("relative needs a numeric target.")
        times = side.rows.structure.times
        assert times is not None
        have_a_past = np.flatnonzero(times > np.nanmin(times) + side.rows.structure.gap)
        rows = side.rows.take(have_a_past) if len(have_a_past) else side.rows
        return replace(side, rows=rows, relative=self.to)


@dataclass
class Recent(FitStep):
    """At most so many rows, the later ones more likely. History steps still see all of them."""

    rows: Annotated[int, Between(10, 10**9)]

    def change(self, side: TrainingSide) -> TrainingSide:
        times = side.rows.structure.times
        if times is None:
            raise UserError("recent needs folds with a `time`.")
        if len(times) <= self.rows:
            return side
        age = np.nan_to_num(np.nanmax(times) - times, nan=np.inf)
        waits = np.random.default_rng(side.seed).exponential(size=len(times))
        waits *= age + np.quantile(age, self.rows / len(times), method="lower") + 1
        return replace(side, rows=side.rows.take(np.sort(np.argsort(waits)[: self.rows])))
