"""A child table's time, and the options of `aggregate` that follow from it."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.init.later import TIME_NAME
from oofstack.relations.lookups import Joined
from oofstack.relations.times import Moments

USUAL_DAYS = (0.01, 0.05, 0.25, 1, 3, 7, 14, 28, 56, 91, 182, 365, 730, 1825)
LEAST_MOMENTS = 6


def date_columns(table: Joined, but: Collection[str] = ()) -> list[str]:
    """The fullest, from the earliest to the latest. Its own go before any that it looks up."""
    names = [n for n in table.sources if table.values(n).dtype.is_temporal() and n not in but]
    names = [name for name in names if table.sources[name][1] is None] or names
    blanks = {name: table.column(name).null_count() / table.length for name in names}
    fullest = [name for name in names if blanks[name] <= min(min(blanks.values()) + 0.1, 0.9)]
    return sorted(fullest, key=lambda name: table.values(name).to_physical().median() or 0)


def time_of(
    table: Joined, row_time: Sequence[str], own: Moments | None, key: Collection[str]
) -> tuple[list[str], bool]:
    """Its time's columns, and whether they can be compared with a row's own."""
    bare = {name.rpartition(".")[2].lower(): name for name in reversed(table.sources)}
    same = [bare.get(name.rpartition(".")[2].lower()) for name in row_time]
    if own and all(same) and table.moments(list(map(str, same))).are_dates == own.are_dates:
        return list(map(str, same)), True
    if dates := date_columns(table):  # The latest, as the rest of the row may be known only then.
        return dates[-1:], bool(own and own.are_dates)
    numbers = [
        name
        for name in table.sources
        if TIME_NAME.search(name.rpartition(".")[2])
        and name not in key
        and table.values(name).dtype.is_numeric()
        and table.values(name).n_unique() >= LEAST_MOMENTS
    ]
    for name in numbers if own and not own.are_dates and not row_time[1:] else ():
        assert own is not None
        low, high = np.nanquantile(table.moments([name]).values, [0.01, 0.99])
        first, last = np.nanmin(own.values), np.nanmax(own.values)
        if low < last and first - (last - first) <= high <= last + 3 * (last - first):
            return [name], True
    return numbers[:1], False


def windows_for(theirs: Moments, keys: int) -> list[float]:
    """From a few rows of a usual key to a part of the table's span."""
    low, high = np.nanquantile(theirs.values, [0.01, 0.99]) / theirs.unit
    longest = (high - low) / 3
    shortest = max(3 * (high - low) * keys / len(theirs.values), longest / 30)
    if not longest > 0:
        return []
    lengths = np.geomspace(shortest, longest, 3) if shortest < longest else np.array([longest])
    if theirs.are_dates:
        least = 1 if grain_of(theirs) else 0
        usual = [days for days in USUAL_DAYS if days >= least]
        return sorted({min(usual, key=lambda days: abs(np.log(days / each))) for each in lengths})
    return sorted({_tidy(max(each, 1) if high - low > 3 else each) for each in lengths})


def grain_of(times: Moments) -> str | None:
    some = Moments(times.values[:: len(times.values) // 100_000 + 1], times.are_dates)
    if some.are_dates and np.array_equal(some.floored("day"), some.values, equal_nan=True):
        return "month" if np.array_equal(some.floored("month"), some.values, True) else "day"
    return None


def cutoff_options(theirs: Moments, own: Moments, test: Array) -> tuple[dict[str, Any], str]:
    """`test` has test's times. With a reason."""
    options: dict[str, Any] = {}
    reason = ""
    if (grain := grain_of(theirs)) and grain_of(own) not in (grain, "month"):
        options["grain"] = grain
        reason += f"; its times are whole {grain}s, so a row's own {grain} is left out"
    known = np.unique(theirs.values[:: len(theirs.values) // 1_000_000 + 1])
    step = np.nanmedian(np.diff(known)) if np.isfinite(known).sum() > 1 else np.inf
    end = np.nanmax(theirs.values)
    behind = np.nanmax(test, initial=-np.inf) - end
    if behind > 2.5 * max(step, own.unit * own.are_dates) and np.nanmedian(test) > end > np.nanmin(
        own.values
    ):
        until = (end // own.unit + 1) * own.unit
        every = int(np.ceil((end + behind - until) / own.unit))
        options["until"] = (
            str(pd.Timestamp(until, unit="us").date()) if own.are_dates else int(until)
        )
        options["every"] = every
        reason += "; it ends before test does, so training rows see it as out of date as test's do"
    return options, reason


def _tidy(number: float) -> float:
    rounded = float(f"{number:.2g}")
    return int(rounded) if rounded.is_integer() else rounded
