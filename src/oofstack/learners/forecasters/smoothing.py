"""Exponential smoothing with a damped trend and a season."""

from itertools import product

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.learners.forecasters.base import Forecaster
from oofstack.training.history import Lookback, known_mean

LEVEL_RATES = (0.01, 0.04, 0.12, 0.3, 0.6, 0.95)
TREND_RATES = (0, 0.015, 0.1, 0.5)
SEASON_RATES = (0.03, 0.14, 0.45)
MOST_SURPRISE = 2.0
"""Times the usual error. A holiday's spike moves the states no further than this."""
SURPRISE_RATE = 0.015
"""How fast the usual error follows the actual ones, so that a lasting step is soon believed."""
CELLS_AT_ONCE = 100_000


class Smoothing(Forecaster):
    """Every series is run at each of a grid of rates, and those that forecast it best are averaged.

    `pooling` is how far a series goes by what suits all of them.
    """

    defaults = {"season": None, "damping": 0.98, "pooling": 0.5, "sharpness": 25.0}
    space = {
        "damping": {"low": 0.8, "high": 1.0},
        "pooling": {"low": 0.0, "high": 1.0},
        "sharpness": {"low": 3.0, "high": 100.0, "log": True},
    }

    def study(self, frame: pd.DataFrame) -> None:
        periods = self.panel.values.shape[1]
        season = int(self.params["season"] or self.timeline.cycle)
        self.season = season if periods > season else 1
        length = max(10 * self.season, 5 * self.timeline.horizon, 200)
        self.start = max(periods - min(length, 5000), 0)
        values = self.panel.values[:, self.start :].T
        # A series that stays well above zero grows, and has its seasons, in proportion.
        self.in_logs = (np.fmin.reduce(values) > 0.05 * known_mean(values)) & (
            np.fmin.reduce(values) > 0
        )
        self.in_logs &= not self.timeline.in_logs
        values = np.where(self.in_logs, np.log(values), values)
        grid = product(LEVEL_RATES, TREND_RATES, SEASON_RATES if self.season > 1 else [0])
        rates = np.array(list(grid)).T[..., None]
        size = max(min(CELLS_AT_ONCE, 100 * CELLS_AT_ONCE // self.season) // rates.shape[1], 1)
        parts = [
            self._blend(*self._run(values[:, at : at + size], *rates))
            for at in range(0, values.shape[1], size)
        ]
        self.level, self.trend, self.seasonal = (
            np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
        )

    def _run(self, values: Array, alpha: Array, beta: Array, gamma: Array) -> tuple[Array, ...]:
        """`values` is (periods, series). The last states at each rate, and their errors."""
        season, damping = self.season, self.params["damping"]
        periods, series = values.shape
        shape = len(alpha), series
        first_level, first_season, begins = _first_states(values, season)
        level = np.broadcast_to(first_level, shape).copy()
        seasonal = np.broadcast_to(first_season[:, None], (season, *shape)).copy()
        trend, errors = np.zeros((2, *shape))
        usual = np.nan_to_num(known_mean(abs(values[season:] - values[:-season]))) + errors
        fading = 0.5 ** (2 / periods)
        for at in range(periods):
            trend *= damping
            level += trend
            error = np.nan_to_num(values[at] - level - seasonal[at % season], copy=False)
            usual += SURPRISE_RATE * np.isfinite(values[at]) * (abs(error) - usual)
            error = error.clip(-MOST_SURPRISE * usual, MOST_SURPRISE * usual)
            level += alpha * error
            trend += alpha * beta * error
            seasonal[at % season] += gamma * error
            # Judged at the leads that it will be used at, and not only one period ahead.
            lead = min(self.timeline.gap + 1 + at * 7919 % self.timeline.horizon, periods - 1 - at)
            if lead:
                guess = level + self._carried(lead) * trend + seasonal[(at + lead) % season]
                missed = np.nan_to_num(abs(values[at + lead] - guess), copy=False)
                errors = fading * errors + missed * (at + lead >= begins + season)
        return level, trend, seasonal, errors

    def _blend(
        self, level: Array, trend: Array, seasonal: Array, errors: Array
    ) -> tuple[Array, ...]:
        behind = np.nan_to_num(np.log(errors / errors.min(axis=0)), posinf=3)
        pooling = self.params["pooling"]
        behind = (1 - pooling) * behind + pooling * behind.mean(axis=1, keepdims=True)
        weights = np.exp(-self.params["sharpness"] * (behind - behind.min(axis=0)))
        weights /= weights.sum(axis=0)
        return tuple((state * weights).sum(axis=-2) for state in (level, trend, seasonal))

    def _carried(self, lead: Array | int) -> Array:
        damping = min(self.params["damping"], 1 - 1e-9)
        return np.asarray(damping * (1 - damping**lead) / (1 - damping))

    def forecast(self, past: Lookback) -> Array:
        series = past.series
        seasonal = self.seasonal[(past.periods - self.start) % self.season, series]
        values = self.level[series] + self._carried(past.lead) * self.trend[series] + seasonal
        return np.where(self.in_logs[series], np.exp(values), values)


def _first_states(values: Array, season: int) -> tuple[Array, Array, Array]:
    """Each series' level and season over its first few seasons, and where it begins."""
    periods, series = values.shape
    begins = np.isfinite(values).argmax(axis=0)
    places = begins + np.arange(4 * season)[:, None]
    first = np.where(
        places < periods, values[places.clip(max=periods - 1), np.arange(series)], np.nan
    )
    seasons = first.reshape(4, season, series)
    levels = known_mean(seasons.swapaxes(0, 1))
    shape = np.nan_to_num(known_mean(seasons - levels[:, None]))
    # Growth within a season is no part of its shape.
    growth = np.nan_to_num(known_mean(np.diff(levels, axis=0)))
    shape -= growth * ((np.arange(season)[:, None] + 0.5) / season - 0.5)
    phases = (np.arange(season)[:, None] - begins) % season
    return levels[0], shape[phases, np.arange(series)], begins
