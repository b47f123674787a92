"""Each row's child rows as a span of the child table, sorted by key and time.

The spans' ends cut the table into segments. Each is summed up once, however many spans hold it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oofstack.common.arrays import Array

NEUTRAL: dict[np.ufunc, float] = {np.add: 0.0, np.minimum: np.inf, np.maximum: -np.inf}
NOISE = 1e-12


@dataclass(frozen=True)
class Spans:
    cuts: Array
    """Rising positions in the sorted table, from 0 to its length."""
    starts: Mapping[float | None, Array]
    """For each window, and for None, every row's first segment."""
    ends: Array

    def bounds(self, window: float | None) -> tuple[Array, Array]:
        return self.cuts[self.starts[window]], self.cuts[self.ends]

    def only(self, kept: Array) -> "Spans":
        """The same spans, in a table of the rows that a mask keeps."""
        sizes = self.by_segment(np.add, kept, np.int64)
        return replace(self, cuts=np.append(0, np.cumsum(sizes)))

    def by_segment(self, combine: np.ufunc, values: Array, kind: type = float) -> Array:
        filled = np.diff(self.cuts) > 0
        result: Array = np.full(len(filled), NEUTRAL[combine], kind)
        if len(values):
            result[filled] = combine.reduceat(values, self.cuts[:-1][filled], dtype=kind)
        return result

    def combined(self, combine: np.ufunc, segments: Array, window: float | None) -> Array:
        """By doubling: with a running sum, a result would rest on values outside its span."""
        at = self.starts[window].copy()
        length = self.ends - at
        result = np.full(len(at), NEUTRAL[combine])
        for bit in range(int(length.max(initial=0)).bit_length()):
            step = 1 << bit
            rows = np.flatnonzero(length & step)
            result[rows] = combine(result[rows], segments[at[rows]])
            at[rows] += step
            segments = combine(segments[:-step], segments[step:])
        return result

    def count(self, window: float | None) -> Array:
        start, end = self.bounds(window)
        return np.asarray(end - start)

    def std(self, values: Array, windows: Sequence[float | None]) -> list[Array]:
        """Taken round each key's first value, or a large mean would swallow the spread."""
        first = np.zeros(len(self.cuts), int)
        first[self.starts[None]] = self.cuts[self.starts[None]]
        first = np.maximum.accumulate(first)[:-1].clip(max=len(values) - 1)
        apart = np.repeat(values[first], np.diff(self.cuts))
        apart -= values
        sums = self.by_segment(np.add, apart)
        squares = self.by_segment(np.add, np.square(apart, out=apart))
        found = []
        for window in windows:
            count = self.count(window)
            square = self.combined(np.add, squares, window)
            spread = square - self.combined(np.add, sums, window) ** 2 / count
            spread[spread < NOISE * square] = 0
            found.append(np.where(count > 1, np.sqrt(spread / (count - 1)), np.nan))
        return found

    def distinct(self, values: pl.Series, windows: Sequence[float | None]) -> list[Array]:
        """A child row counts for the spans that hold it and not the last row with its value."""
        rows = values.to_frame("value").with_row_index("place")
        before = rows.select(pl.col("place").cast(pl.Int32).shift().over("value").fill_null(-1))
        previous = before.to_series().to_numpy()
        return [self._distinct(previous, *self.bounds(window)) for window in windows]

    @staticmethod
    def _distinct(previous: Array, start: Array, end: Array) -> Array:
        rows = len(start)
        begun, ended = (
            np.bincount(each, minlength=len(previous) + 1).cumsum(dtype=np.int32)
            for each in (start, end)
        )
        begun[-1] = 0  # Where a first value's -1 lands.
        # Starts and ends rise together, so in their order those spans are neighbours.
        last = begun[:-1]
        first = np.minimum(np.maximum(ended[:-1], begun[previous]), last)
        changes = np.bincount(first, minlength=rows + 1) - np.bincount(last, minlength=rows + 1)
        counts = np.empty(rows)
        counts[np.lexsort((start, end))] = changes.cumsum()[:rows]
        return counts


def find_spans(
    ours: Array, theirs: Array, cutoffs: Array, times: Array, windows: Mapping[float, float]
) -> tuple[Array, Spans]:
    """The child rows that matter, in order, and the spans of those strictly before each cutoff.

    `ours` and `theirs` are keys' codes, and `windows` has each window's length.
    """
    child = pl.DataFrame({"key": theirs, "time": times}).with_row_index("row")
    child = child.filter(pl.col("key") >= 0, pl.col("time").is_not_nan()).sort("key", "time", "row")
    edges = {window: cutoffs - length for window, length in windows.items()}
    marks = np.unique(np.concatenate([cutoffs, *edges.values()]))
    size = np.int64(len(marks) + 2)
    stamps = child["key"].to_numpy() * size
    stamps += np.searchsorted(marks, child["time"].to_numpy(), "right")
    base = np.where(np.isnan(cutoffs), -1, ours) * size

    def position(edge: Array) -> Array:
        return np.searchsorted(stamps, base + np.searchsorted(marks, edge), "right")

    ends = position(cutoffs)
    starts: dict[float | None, Array] = {window: position(edge) for window, edge in edges.items()}
    starts[None] = np.searchsorted(stamps, base)
    cuts = np.unique(np.concatenate([[0, len(stamps)], ends, *starts.values()]))
    segments = {window: np.searchsorted(cuts, each) for window, each in starts.items()}
    return child["row"].to_numpy(), Spans(cuts, segments, np.searchsorted(cuts, ends))
