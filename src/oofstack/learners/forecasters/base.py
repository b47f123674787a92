"""What classical forecasts share, and the simplest of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.settings.sections import Kind
from oofstack.training.history import Lookback, Panel, first_known, known_mean
from oofstack.training.learner import Fold, Learner


class Forecaster(Learner):
    """Subclasses write `forecast`, and `study` if they have anything to fit."""

    needs_forecast = True
    reads_series = True

    def study(self, frame: pd.DataFrame) -> None:
        """Fit to `self.panel`, which holds the rows of `frame`."""

    def forecast(self, past: Lookback) -> Array:
        """NaN where it has nothing to go by."""
        raise NotImplementedError

    def fit(self, fold: Fold) -> None:
        assert fold.timeline is not None
        self.timeline = fold.timeline
        self.panel = Panel(fold.timeline, fold.fit.x, fold.fit.y)
        values = self.panel.values[:-1]
        begins = np.isfinite(values).argmax(axis=1)
        firsts = values[np.arange(len(values)), begins][begins > 0]
        # A new series is taken to begin as others did.
        self.beginning = np.median(firsts if len(firsts) >= 5 else fold.fit.y)
        self.floor = 0 if fold.fit.y.min() >= 0 else -np.inf
        with np.errstate(all="ignore"):
            self.study(fold.fit.x)

    def predict(self, x: pd.DataFrame) -> Array:
        past = self.panel.seen_from(x)
        with np.errstate(all="ignore"):
            values = first_known(self.forecast(past), past.level)
        return np.where(past.series < 0, self.beginning, values).clip(self.floor)

    def check_task(self, kind: Kind, has_start: bool, device: str, where: str) -> None:
        if kind != "regression":
            raise UserError(f"{where}: a classical forecast needs a numeric target.")

    def check(self, params: Mapping[str, Any], device: str, where: str) -> None:
        super().check(params, device, where)
        for name, value in params.items():
            if value is not None and not (isinstance(value, int | float) and value >= 0):
                raise UserError(f"{where}: {name} must be a number from 0 up, not {value!r}.")

    def parameter_names(self) -> Sequence[str]:
        return ()


class SeasonalNaive(Forecaster):
    """The mean of the last `count` values at the same point of the `season`."""

    defaults = {"season": None, "count": 1}
    space = {"count": {"low": 1, "high": 12, "log": True}}

    def forecast(self, past: Lookback) -> Array:
        season = int(self.params["season"] or self.timeline.usual_season)
        count = max(int(self.params["count"]), 1)
        values = [past.at(past.same_phase(season, back)) for back in range(count + 4)]
        return first_known(known_mean(values[:count]), *values[count:])
