"""Rows' times as numbers that compare exactly, and the moment up to which each row may look."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.problem.periods import MONTHS, Frequency, time_values

Grain = Literal["day", "week", "month", "quarter", "year"]
DAY = 86_400e6


class Moments(NamedTuple):
    values: Array
    """Microseconds for dates, and NaN where the time is not known."""
    are_dates: bool

    @property
    def unit(self) -> float:
        """What a window is counted in."""
        return DAY if self.are_dates else 1.0

    def floored(self, grain: Grain | None) -> Array:
        """Of a table whose times begin such periods, only those before these are wholly past."""
        if grain is None:
            return self.values
        dates = pd.to_datetime(self.values, unit="us").to_numpy()
        if grain in MONTHS:
            return _microseconds(dates.astype("M8[M]") - np.timedelta64(MONTHS[grain] - 1, "M"))
        return _microseconds(dates.astype("M8[D]") - np.timedelta64(6 * (grain == "week"), "D"))

    def parsed(self, moment: str | float) -> float:
        return float(_microseconds(np.array(moment, "M8[us]")) if self.are_dates else moment)


def moments(frame: pd.DataFrame, names: Sequence[str], grain: Grain | None = None) -> Moments:
    """With a `grain`, a year and its parts become dates."""
    times = Frequency(1, grain).dates(frame, names) if grain else time_values(frame, names)
    if times.dtype.kind == "M":
        return Moments(_microseconds(times.to_numpy()), True)
    return Moments(times.to_numpy(float, na_value=np.nan), False)


def _microseconds(dates: Array) -> Array:
    return np.where(np.isnat(dates), np.nan, dates.astype("M8[us]").astype(np.int64))


def as_stale_as_test(own: Array, theirs: Array, until: float, every: float) -> Array:
    """Cutoffs for a table that ends at `until`, which is up to `every` before test's rows.

    An earlier row sees it as it was at the last such end. A later one sees all there is before it.
    """
    earlier = until - (np.floor((until - own) / every) + 1) * every
    newer = np.append(until, np.unique(np.nextafter(theirs[theirs >= until], np.inf)))
    latest = newer[np.searchsorted(newer, own, "right") - 1]
    return np.where(own > until, latest, earlier)
