"""A forecast's labels by series and period, and a view of them that ends at each row's origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.problem.timeline import Timeline

Baseline = Literal["level", "season", "zero"]
MOST_CELLS = 30_000_000
"""Of series times periods. Older periods are left out."""


class Panel:
    """A row for each series, and a last, blank one for any that is new."""

    def __init__(
        self, timeline: Timeline, frame: pd.DataFrame, y: Array, by: Sequence[str] | None = None
    ) -> None:
        """With `by`, a row has the mean of the series that share those columns."""
        self.timeline = timeline
        self.by = by
        periods = timeline.periods(frame)
        series, keys = pd.factorize(timeline.keys(frame, by))
        self.keys = pd.Index(keys)
        last = np.nanmax(periods)
        self.first = max(np.nanmin(periods), last + 1 - MOST_CELLS // len(keys))
        shape = len(keys) + 1, int(last - self.first) + 1
        kept = periods >= self.first
        cells = series[kept] * shape[1] + (periods[kept] - self.first).astype(int)
        sums, counts = (np.bincount(cells, each, np.prod(shape)) for each in (y[kept], None))
        with np.errstate(invalid="ignore"):
            self.values: Array = (sums / counts).reshape(shape)
        self.totals: dict[str, Array] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"totals": {}}

    def running(self, what: str) -> Array:
        """Totals before each period: of the `count`, `sum`, `size`, `squares` or `zeros`."""
        if what not in self.totals:
            of = {
                "count": np.isfinite,
                "sum": np.positive,
                "size": np.abs,
                "squares": np.square,
                "zeros": np.logical_not,
            }[what]
            totals = np.nancumsum(of(self.values), axis=1, dtype=float)
            self.totals[what] = np.pad(totals, ((0, 0), (1, 0)))
        return self.totals[what]

    def seen_from(self, frame: pd.DataFrame, seed: int = 0) -> "Lookback":
        """A later row's origin is the last period. Another's is as far back as a test row's."""
        timeline = self.timeline
        last = self.values.shape[1] - 1
        periods = np.nan_to_num(timeline.periods(frame) - self.first, nan=last + 1).astype(int)
        latest = periods - 1 - timeline.gap
        mixed = timeline.keys(frame) + pd.util.hash_array(periods + (seed << 32))
        draws = (pd.util.hash_array(mixed) >> np.uint64(2)).astype(int)
        drawn = latest - draws % (latest + 1).clip(1, timeline.horizon)
        series = self.keys.get_indexer(timeline.keys(frame, self.by))
        return Lookback(self, series, periods, np.where(periods > last, last, drawn))


@dataclass(frozen=True)
class Lookback:
    """Some rows' pasts. Nothing after a row's origin can be reached through it."""

    panel: Panel
    series: Array
    periods: Array
    origins: Array

    @property
    def lead(self) -> Array:
        return np.asarray(self.periods - self.origins)

    def at(self, periods: Array) -> Array:
        values = self.panel.values
        found = values[self.series, periods.clip(0, values.shape[1] - 1)]
        return np.where((periods >= 0) & (periods <= self.origins), found, np.nan)

    def total(self, what: str, length: int | None, end: Array | None = None) -> Array:
        """Over so many periods up to `end`, or over all. `end` is the origin by default."""
        end = self.origins if end is None else end
        stop = np.minimum(end, self.origins).clip(-1) + 1
        start = (0 * stop if length is None else end + 1 - length).clip(0, stop)
        running = self.panel.running(what)
        return np.asarray(running[self.series, stop] - running[self.series, start])

    def mean(self, length: int | None, end: Array | None = None, of: str = "sum") -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.total(of, length, end) / self.total("count", length, end))

    def same_phase(self, season: int, back: int = 0) -> Array:
        """The latest period at a row's own point of the season, or the one so many before it."""
        return np.asarray(self.periods - season * (-(-self.lead // season) + back))

    @cached_property
    def _overall(self) -> tuple[Array, Array]:
        """The mean and the size of all series together, up to each origin."""
        running = (self.panel.running(what).sum(axis=0) for what in ("count", "sum", "size"))
        count, total, size = (each[self.origins.clip(-1) + 1] for each in running)
        return total / count.clip(1), size / count.clip(1)

    @cached_property
    def level(self) -> Array:
        """The recent mean. After a long gap an older one, and for a new series that of all."""
        window = self.panel.timeline.level_window
        return first_known(*map(self.mean, (window, 4 * window, None)), self._overall[0])

    def change(self, periods: Array, length: int) -> Array:
        """How an earlier period stood to the mean at what would have been its own origin."""
        ends = np.maximum(periods - self.lead, length - 1)
        return np.asarray(self.at(periods) - self.mean(length, ends))

    def baseline(self, kind: Baseline) -> Array:
        """By `season`, the level and what is usual at this point of the cycle."""
        if kind != "season":
            return self.level * (kind == "level")
        timeline = self.panel.timeline
        earlier = (self.same_phase(timeline.cycle, back) for back in range(7))
        values = [self.at(each) - self._mean_round(each) for each in earlier]
        return self.level + np.nan_to_num(known_median(values))

    def _mean_round(self, periods: Array) -> Array:
        window = self.panel.timeline.level_window
        return self.mean(window, np.minimum(periods + window // 2, self.origins))

    @cached_property
    def unit(self) -> Array:
        """The series' size, by which series become alike. Above 0 even if it is mostly zeros."""
        if self.panel.timeline.in_logs:
            return np.ones(len(self.series))
        overall = self._overall[1]
        always = first_known(self.mean(None, of="size"), overall)
        recent = first_known(self.mean(self.panel.timeline.level_window, of="size"), always)
        unit = 0.85 * recent + 0.15 * always + 0.01 * overall
        return np.where(unit > 0, unit, 1)


@dataclass(frozen=True)
class History:
    """All of a fold's fit rows, also those that `fit:` steps dropped."""

    timeline: Timeline
    frame: pd.DataFrame
    y: Array
    seed: int = 0

    @cached_property
    def panel(self) -> Panel:
        return Panel(self.timeline, self.frame, self.y)


@dataclass(frozen=True)
class Level:
    """What a target is taken relative to."""

    panel: Panel
    seed: int
    kind: Baseline

    def __call__(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """What is subtracted and what is divided by, each (rows, 1)."""
        past = self.panel.seen_from(frame, self.seed)
        return past.baseline(self.kind)[:, None], past.unit[:, None]


def first_known(*choices: Array) -> Array:
    result = choices[0]
    for other in choices[1:]:
        result = np.where(np.isnan(result), other, result)
    return result


def known_mean(values: Sequence[Array] | Array) -> Array:
    stacked = np.asarray(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(stacked, axis=0) / np.isfinite(stacked).sum(axis=0))


def known_median(values: Sequence[Array]) -> Array:
    """NumPy's own is slow where there are blanks."""
    ordered = np.sort(np.array(values), axis=0)
    count = np.isfinite(ordered).sum(axis=0)
    rows = np.arange(ordered.shape[1])
    return np.asarray(ordered[(count - 1) // 2, rows] + ordered[count // 2, rows]) / 2
