"""What a row's series, and the groups that it belongs to, did up to the row's origin."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.features.columns import Combinations, named
from oofstack.settings.fields import Between, Many, as_list
from oofstack.training.history import Baseline, Lookback, Panel, known_mean, known_median
from oofstack.training.step import Columns, Context, Step

Lengths = Many[Annotated[int, Between(1, 10**6)]] | None
Named = Iterator[tuple[str, Array]]
MOST_SEASONS = 8


class SeriesHistory(Step):
    """Lags, rolling and seasonal statistics and trends. `lags` count back from the origin."""

    sees = "past"
    by_origin = True
    needs_forecast = True
    takes_categories = True

    def __init__(
        self,
        lags: Lengths = None,
        windows: Lengths = None,
        groups: Combinations = None,
        relative: Baseline | Literal[False] = "level",
    ) -> None:
        self.lags = lags
        self.windows = windows
        self.groups = groups
        self.relative = relative

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        history = context.require_labels().history
        assert history is not None
        timeline = history.timeline
        self.panel = history.panel
        self.seed = history.seed
        series = list(timeline.series)
        usual = [[name] for name in series if series[1:]]
        groups = [named(history.frame, each) for each in as_list(self.groups)] or usual
        self.parents = {
            " & ".join(by) or "all series": Panel(timeline, history.frame, history.y, by)
            for by in [*groups, *[[]] * bool(series)]
        }
        cycle = timeline.cycle
        lengths = {3, *timeline.seasons[:1], cycle, 4 * cycle, 13 * cycle}
        lengths |= {cycle // 4, cycle // 2} if 12 <= cycle < 100 else {2 * cycle, 26 * cycle}
        self.lengths = as_list(self.windows) or sorted(lengths - {1})
        # A season that no row has seen twice says nothing.
        self.seasons = [each for each in timeline.seasons if each < self.panel.values.shape[1]]

    def transform(self, frame: pd.DataFrame) -> Columns:
        past = self.panel.seen_from(frame, self.seed)
        new = {"lead": past.lead, "level": past.level}
        scales = (past.baseline(self.relative), past.unit) if self.relative else (0, 1)
        new |= {
            name: _compact((values - scales[0]) / scales[1]) for name, values in self._values(past)
        }
        new |= {name: _compact(values / scales[1]) for name, values in self._changes(past)}
        new |= dict(self._shape(past))
        for title, panel in self.parents.items():
            series = panel.keys.get_indexer(panel.timeline.keys(frame, panel.by))
            later = int(self.panel.first - panel.first)
            parent = Lookback(panel, series, past.periods + later, past.origins + later)
            new |= {
                f"{name} of {title}": _compact(values) for name, values in self._of_parent(parent)
            }
        return {name: _compact(values) for name, values in new.items()}

    def _values(self, past: Lookback) -> Named:
        for lag in as_list(self.lags) or (1, 2, 3):
            yield f"lag {lag}", past.at(past.origins + 1 - lag)
        for length in self.lengths:
            yield f"mean of last {length}", past.mean(length)
        yield "usual at this point", past.baseline("season")
        yield "mean of all", past.mean(None)
        for season in self.seasons:
            earlier = [past.same_phase(season, back) for back in range(MOST_SEASONS)]
            values = [past.at(periods) for periods in earlier]
            yield f"lag by season {season}", values[0]
            yield f"second lag by season {season}", values[1]
            yield f"median by season {season}", known_median(values[:5])
            yield f"mean by season {season}", known_mean(values)
            yield f"least by season {season}", np.fmin.reduce(values[:5])
            yield f"most by season {season}", np.fmax.reduce(values[:5])
            if season >= 12:
                yield f"before the lag by season {season}", past.at(earlier[0] - 1)
                yield f"after the lag by season {season}", past.at(earlier[0] + 1)
                width = self._width(season)
                yield f"round the lag by season {season}", past.mean(width, earlier[0] + width // 2)
                for length in sorted({width, season}):
                    since = [past.change(periods, length) for periods in earlier[:5]]
                    recent = past.mean(length)
                    yield f"last {length} and season {season}'s change", recent + since[0]
                    yield (
                        f"last {length} and season {season}'s usual change",
                        recent + known_mean(since),
                    )

    def _changes(self, past: Lookback) -> Named:
        window = past.panel.timeline.level_window
        for length in (window, 4 * window):
            slope = (past.mean(length) - past.mean(length, past.origins - length)) / length
            yield f"trend over {length}", slope * length
            yield f"trend over {length} carried on", slope * (past.lead + window / 2)
        for season in self.seasons:
            for length in sorted({1, self._width(season), season // 2 or 1}):
                change = past.mean(length) - past.mean(length, past.origins - season)
                yield f"last {length} against season {season}", change
        square = past.mean(window, of="squares") - past.mean(window) ** 2
        yield "spread", np.sqrt(square.clip(0))

    def _shape(self, past: Lookback) -> Named:
        window = past.panel.timeline.level_window
        yield "periods seen", past.total("count", None).clip(max=4 * window)
        for length in (window // 4 or 1, window):
            yield f"share seen of last {length}", past.total("count", length) / length
            yield f"share of zeros in last {length}", past.mean(length, of="zeros")

    def _of_parent(self, parent: Lookback) -> Named:
        level, unit = parent.level, parent.unit
        yield "level", level
        short = self._width(parent.panel.timeline.cycle)
        yield f"last {short}", (parent.mean(short) - level) / unit
        for season in self.seasons:
            earlier = [parent.same_phase(season, back) for back in range(4)]
            window = parent.panel.timeline.level_window
            since = [parent.change(periods, window) for periods in earlier]
            yield f"season {season}'s change", since[0] / unit
            yield f"season {season}'s usual change", known_mean(since) / unit
            change = parent.mean(short) - parent.mean(short, parent.origins - season)
            yield f"last {short} against season {season}", change / unit

    def _width(self, season: int) -> int:
        """A short stretch of a season, in whole shorter seasons."""
        shorter = [each for each in self.panel.timeline.seasons if each < season]
        return shorter[-1] if shorter else season if season < 12 else 3 + 2 * (season > 30)


def _compact(values: Array) -> Array:
    return values.clip(-1e30, 1e30).astype(np.float32, copy=False)
