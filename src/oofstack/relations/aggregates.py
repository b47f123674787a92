"""Working out aggregates over spans of a child table, on all cores."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.relations.declared import Statistic, Summary
from oofstack.relations.keys import folded, spelt
from oofstack.relations.lookups import Joined
from oofstack.relations.reading import is_text
from oofstack.relations.spans import Spans
from oofstack.relations.times import DAY
from oofstack.settings.fields import as_list

COMBINED = {"sum": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}
MOST_ROWS_AT_ONCE = 60_000_000
"""Over all threads, each of which holds a few copies of one column."""


@dataclass
class ChildRows:
    table: Joined
    order: Array
    spans: Spans
    times: Array
    """The child rows', in the table's own order."""
    now: Array
    """Each of our rows' time. Both are in the unit of the windows."""

    def summed_up(self, wanted: Sequence[Summary], threads: int) -> list[Any]:
        """Those that test the same columns are one thread's work."""
        groups: dict[tuple[str | None, ...], list[Summary]] = defaultdict(list)
        for summary in wanted:
            groups[tuple(summary.where) or (None, summary.of)].append(summary)
        threads = max(1, min(threads, MOST_ROWS_AT_ONCE // max(len(self.order), 1)))
        with ThreadPoolExecutor(threads) as pool:
            found = {
                k: v for part in pool.map(self._group, groups.values()) for k, v in part.items()
            }
        return [found[id(summary)] for summary in wanted]

    def _group(self, wanted: list[Summary]) -> dict[int, Any]:
        tested = {name: self.table.column(name, self.order) for name in wanted[0].where}
        levels = {name: column.unique().drop_nulls() for name, column in tested.items()}
        found: dict[int, Any] = {}
        for alike in _grouped(wanted, lambda each: repr(each.where)):
            rows, spans = self.order, self.spans
            if tests := [_is_among(tested[n], levels[n], v) for n, v in alike[0].where.items()]:
                kept = np.logical_and.reduce(tests)
                rows, spans = rows[kept], spans.only(kept)
            for of_column in _grouped(alike, lambda each: each.of):
                found |= self._column(of_column, rows, spans)
        return found

    def _column(self, wanted: list[Summary], rows: Array, spans: Spans) -> dict[int, Any]:
        name = wanted[0].of
        column = pl.Series(self.times[rows]) if name is None else self.table.column(name, rows)
        if column.dtype.is_temporal():
            column = column.dt.epoch("us") / DAY
        known = (
            column.is_finite().fill_null(False) if column.dtype.is_float() else column.is_not_null()
        )
        if not known.all():
            column, spans = column.filter(known), spans.only(known.to_numpy())
        found: dict[int, Any] = {}
        for alike in _grouped(wanted, lambda each: each.stat):
            stat = alike[0].stat
            if is_text(column) and stat in (*COMBINED, "std") and len(column):
                raise UserError(
                    f"{self.table.label}, column {name!r} holds text, so it has no {stat}."
                )
            with np.errstate(all="ignore"):
                results = self._statistic(stat, column, spans, [each.window for each in alike])
            found |= {id(each): _compact(r) for each, r in zip(alike, results, strict=True)}
        return found

    def _statistic(
        self, stat: Statistic, column: pl.Series, spans: Spans, windows: list[float | None]
    ) -> list[Any]:
        counts = [spans.count(window) for window in windows]
        if stat == "count":
            return counts
        if stat == "distinct":
            return spans.distinct(column.to_physical(), windows)
        if stat.endswith(("first", "last")):
            places = [
                spans.bounds(w)[0] if "first" in stat else spans.bounds(w)[1] - 1 for w in windows
            ]
            ends = [
                column.gather(pl.Series(np.where(count > 0, place, -1)).replace(-1, None))
                for place, count in zip(places, counts, strict=True)
            ]
            return [self.now - end.to_numpy() for end in ends] if "since" in stat else ends
        values = column.cast(pl.Float64).to_numpy() if len(column) else np.zeros(0)
        if stat == "std":
            return spans.std(values, windows) if len(values) else [np.nan * c for c in counts]
        segments = spans.by_segment(COMBINED[stat], values)
        totals = [spans.combined(COMBINED[stat], segments, window) for window in windows]
        if stat == "sum":
            return totals
        return [
            np.where(count > 0, total / (count if stat == "mean" else 1), np.nan)
            for total, count in zip(totals, counts, strict=True)
        ]


def _grouped(wanted: Sequence[Summary], key: Any) -> list[list[Summary]]:
    groups: dict[Any, list[Summary]] = defaultdict(list)
    for summary in wanted:
        groups[key(summary)].append(summary)
    return list(groups.values())


def _is_among(column: pl.Series, levels: pl.Series, values: Any) -> Array:
    """YAML's 1, 1.0 and true all mean a table's 1."""
    given = [
        int(each) if isinstance(each, bool) and not is_text(column) else each
        for each in as_list(values)
    ]
    texts = pl.Series(list(map(str, given)))
    chosen = spelt(levels).is_in(texts.implode())
    if not chosen.any():
        chosen = folded(spelt(levels)).is_in(folded(texts).implode())
    codes = levels.filter(chosen).to_physical()
    physical = column.to_physical()
    found = physical == codes[0] if len(codes) == 1 else physical.is_in(codes.implode())
    return found.fill_null(False).to_numpy()


def _compact(result: Any) -> Any:
    if isinstance(result, pl.Series):
        if is_text(result):
            return result.cast(pl.String).to_pandas().astype(str)
        result = result.cast(pl.Float64).to_numpy()
    return result.astype(np.float32)
