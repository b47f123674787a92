"""A series as its share of the total, times seasons that it has in common with others."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.learners.forecasters.base import Forecaster
from oofstack.training.history import Lookback

MOST_SEASONS = 12
DAYS_IN_A_YEAR = 365.25


class Shares(Forecaster):
    """A season's shape is that of the total, changed for each group and then for the series.

    A change counts as if `shrinkage` more values had shown none. `memory` is the half-life of the
    level, in horizons.
    """

    defaults = {"shrinkage": 2.0, "memory": 0.5, "half_life": 5.0}
    space = {
        "shrinkage": {"low": 0.1, "high": 20.0, "log": True},
        "memory": {"low": 0.05, "high": 4.0, "log": True},
        "half_life": {"low": 1.0, "high": 30.0, "log": True},
    }

    def study(self, frame: pd.DataFrame) -> None:
        timeline = self.timeline
        periods = self.panel.values.shape[1]
        seasons = [season for season in timeline.seasons if season <= min(periods, 2000)]
        longest = max(seasons, default=1)
        self.start = max(periods - max(MOST_SEASONS * longest, 10 * timeline.horizon, 100), 0)
        values = self.panel.values[:, self.start :]
        age = np.arange(values.shape[1])[::-1]
        groups = self._groups(frame)
        self.shapes = {}
        effects = np.zeros_like(values)
        for season in seasons:
            left = self._deviations(self._without(values, effects), season)
            weights = np.isfinite(left) * 0.5 ** (
                age / max(self.params["half_life"] * season, 4 * timeline.horizon)
            )
            phases = self._phases(np.arange(values.shape[1]), season)
            self.shapes[season] = self._shape(np.nan_to_num(left), weights, phases, groups)
            effects = self._joined(effects, self.shapes[season][:, phases])
        half_life = max(self.params["memory"] * timeline.horizon, 1)
        weights = np.isfinite(values) * (0.5 ** (age / half_life) + 1e-12)
        if timeline.in_logs:
            self.level = np.nansum(weights * (values - effects), axis=1) / weights.sum(axis=1)
        else:
            self.level = np.nansum(weights * values, axis=1) / (weights * (1 + effects)).sum(axis=1)

    def _groups(self, frame: pd.DataFrame) -> list[Array]:
        """Each series' code in the total, in each key's groups, and as itself."""
        series = self.timeline.series
        firsts = frame.iloc[
            np.unique(pd.factorize(self.timeline.keys(frame))[0], return_index=True)[1]
        ]
        keys = [[], *([name] for name in series if series[1:]), *([series] if series else [])]
        codes = (pd.factorize(self.timeline.keys(firsts, names))[0] for names in keys)
        return [np.append(each, each.max() + 1) for each in codes]

    def _phases(self, periods: Array, season: int) -> Array:
        """For days, the day of the year matters more than the weekday that 364 keeps."""
        return (periods % (DAYS_IN_A_YEAR if season == 364 else season)).astype(int)

    def _without(self, values: Array, effects: Array) -> Array:
        return values - effects if self.timeline.in_logs else values / (1 + effects).clip(0.2)

    def _joined(self, effects: Array, more: Array) -> Array:
        return (
            effects + more if self.timeline.in_logs else (1 + effects) * (1 + more).clip(0.01) - 1
        )

    def _deviations(self, values: Array, season: int) -> Array:
        """From the mean of the whole season round each period, or of the nearest whole one."""
        periods = values.shape[1]
        starts = (np.arange(periods) - season // 2).clip(0, max(periods - season, 0))
        ends = (starts + season).clip(max=periods)

        def moving(cells: Array) -> Array:
            running = np.pad(np.nancumsum(cells, axis=1, dtype=float), ((0, 0), (1, 0)))
            return np.asarray(running[:, ends] - running[:, starts])

        count = moving(np.isfinite(values))
        level = np.where(count > 0.4 * season, moving(values) / count, np.nan)
        if self.timeline.in_logs:
            return np.asarray(values - level)
        # A series that changes its sign has no shares.
        is_share = level > 0.9 * moving(abs(values)) / count
        return np.where(is_share, values / level - 1, np.nan).clip(-1, 10)

    def _shape(self, left: Array, weights: Array, phases: Array, groups: list[Array]) -> Array:
        from scipy import sparse

        def adding(codes: Array, size: int) -> Any:
            return sparse.csr_array(
                (np.ones(len(codes)), (codes, np.arange(len(codes)))), (size, len(codes))
            )

        by_phase = adding(phases, max(phases.max() + 1, 366 * (phases.max() > 300))).T
        sums, counts = (left * weights) @ by_phase, weights @ by_phase
        shape = np.zeros_like(sums)
        for number, codes in enumerate(groups):
            by_group = adding(codes, codes.max() + 1)
            damping = self.params["shrinkage"] * (1 if number else 0.1) + 1e-9
            shape += ((by_group @ (sums - shape * counts)) / (by_group @ counts + damping))[codes]
        return shape

    def forecast(self, past: Lookback) -> Array:
        effects = np.zeros(len(past.series))
        for season, shape in self.shapes.items():
            phases = self._phases(past.periods - self.start, season)
            effects = self._joined(effects, shape[past.series, phases])
        level = self.level[past.series]
        return np.asarray(level + effects if self.timeline.in_logs else level * (1 + effects))
