"""A child table's time, and the options of `aggregate` that follow from it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.init.frequency import unit_of_parts
from oofstack.init.later import TIME_NAME
from oofstack.relations.lookups import Joined
from oofstack.relations.times import Moments
from oofstack.training.vanishing import is_rarer_in_test

USUAL_DAYS = (0.01, 0.05, 0.25, 1, 3, 7, 14, 28, 56, 91, 182, 365, 730, 1825)
GRAIN_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 91, "year": 365}
LEAST_MOMENTS = 6


def date_columns(table: Joined, but: Collection[str] = ()) -> list[str]:
    """The fullest, from the earliest to the latest. Its own go before any that it looks up."""
    names = [n for n in table.sources if table.values(n).dtype.is_temporal() and n not in but]
    names = [name for name in names if table.sources[name][1] is None] or names
    blanks = {name: table.column(name).null_count() / table.length for name in names}
    fullest = [name for name in names if blanks[name] <= min(min(blanks.values()) + 0.1, 0.9)]
    return sorted(fullest, key=lambda name: table.values(name).to_physical().median() or 0)


@dataclass(frozen=True)
class TableTime:
    columns: list[str]
    is_comparable: bool
    """With a row's own time."""
    grain: Any = None
    """Where its numbers, such as a year and a month, stand for dates."""


def time_of(
    table: Joined, row_time: Sequence[str], own: Moments | None, key: Collection[str]
) -> TableTime | None:
    """Best is one that can be compared with a row's own."""
    bare = {name.rpartition(".")[2].lower(): name for name in reversed(table.sources)}
    same = [bare.get(name.rpartition(".")[2].lower(), "") for name in row_time]
    if own and all(same) and table.moments(same).are_dates == own.are_dates:
        return TableTime(same, True)
    numbers = [
        name
        for name in table.sources
        if TIME_NAME.search(name.rpartition(".")[2])
        and name not in key
        and table.values(name).dtype.is_numeric()
    ]
    # The latest date, as the rest of the row may be known only then.
    found = [TableTime([name], bool(own and own.are_dates)) for name in date_columns(table)[-1:]]
    if own and own.are_dates:
        found += _calendars(table, numbers)
    for name in (name for name in numbers if table.values(name).n_unique() >= LEAST_MOMENTS):
        found.append(
            TableTime(
                [name], bool(own and not row_time[1:] and _overlap(table.moments([name]), own))
            )
        )
    return max(
        found,
        key=lambda each: (
            each.is_comparable,
            table.sources[each.columns[0]][1] is None and each.grain is None,
        ),
        default=None,
    )


def _calendars(table: Joined, numbers: Sequence[str]) -> Iterator[TableTime]:
    years = [name for name in numbers if "year" in name.lower()][:1]
    parts = [name for name in numbers if re.search("month|quarter|week", name.lower())][:1]
    for names in filter(None, [years + parts, *([name] for name in numbers)]):
        values = table.moments(names).values
        values = np.unique(values[np.isfinite(values)])
        is_year = names == years and len(values) and 1700 < values[0] <= values[-1] < 2300
        if len(values) > 1 and (grain := "year" if is_year else unit_of_parts(values, names)):
            yield TableTime(names, True, grain)


def _overlap(theirs: Moments, own: Moments) -> bool:
    low, high = np.nanquantile(theirs.values, [0.01, 0.99])
    first, last = np.nanmin(own.values), np.nanmax(own.values)
    return not own.are_dates and bool(
        low < last and 2 * first - last <= high <= 4 * last - 3 * first
    )


def windows_for(theirs: Moments, keys: int) -> list[float]:
    """From a few rows of a usual key to a part of the table's span."""
    low, high = np.nanquantile(theirs.values, [0.01, 0.99]) / theirs.unit
    longest = (high - low) / 3
    shortest = max(3 * (high - low) * keys / len(theirs.values), longest / 30)
    if not longest > 0:
        return []
    lengths = np.geomspace(shortest, longest, 3) if shortest < longest else np.array([longest])
    if theirs.are_dates:
        usual = [days for days in USUAL_DAYS if days >= GRAIN_DAYS.get(grain_of(theirs), 0)]
        return sorted({min(usual, key=lambda days: abs(np.log(days / each))) for each in lengths})
    are_whole = not np.nansum(theirs.values % 1)
    return sorted({_tidy(max(round(each), 1) if are_whole else each) for each in lengths})


def grain_of(times: Moments) -> Any:
    """The longest period that each of these times begins, if any."""
    if not times.are_dates:
        return None
    dates = pd.to_datetime(
        pd.unique(times.values[:: len(times.values) // 100_000 + 1]), unit="us"
    ).dropna()
    if (dates != dates.normalize()).any():
        return None
    begins = {
        "year": dates.is_year_start.all(),
        "quarter": dates.is_quarter_start.all(),
        "month": dates.is_month_start.all(),
        "week": dates.day_of_week.nunique() == 1,
    }
    return next((grain for grain in begins if begins[grain] and len(dates) > 2), "day")


def is_coarser(theirs: Moments, own: Moments) -> bool:
    return GRAIN_DAYS.get(grain_of(theirs), 0) > GRAIN_DAYS.get(grain_of(own), 0)


def known_ahead(table: Joined, times: Array, test: Array) -> list[str] | None:
    """The columns that are filled in test's periods too. None if the table ends before those."""
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    ends = times + (np.median(steps) if len(steps) else 0)
    if not np.nanmax(ends) > np.nanquantile(test, 0.8):
        return None
    is_ahead = ends > np.nanmin(test)
    filled = {name: table.column(name).is_not_null().to_numpy() for name in table.sources}
    return [
        n for n, each in filled.items() if not is_rarer_in_test(each[~is_ahead], each[is_ahead])
    ]


def schedule_options(columns: Sequence[str], own: Moments) -> dict[str, Any]:
    """For a table that is known ahead: its latest row, and whether that is of the row's period."""
    period = _tidy(np.nanmin(np.diff(np.unique(own.values))) / own.unit)
    latest = [{"stat": "last", "of": name} for name in columns]
    wanted = [*latest, {"stat": "since_last"}, {"stat": "count", "window": period}]
    return {"in_advance": True, "count": 0, "aggregates": wanted}


def cutoff_options(
    theirs: Moments, grain: Any, own: Moments, test: Array
) -> tuple[dict[str, Any], str]:
    """`test` has test's times, and `grain` is that of `TableTime`. With a reason."""
    options: dict[str, Any] = {}
    reason = ""
    if grain := grain or (grain_of(theirs) if is_coarser(theirs, own) else None):
        options["grain"] = grain
        reason += f"; its times are whole {grain}s, so a row's own {grain} is left out"
    known = np.unique(theirs.values[:: len(theirs.values) // 1_000_000 + 1])
    step = np.nanmedian(np.diff(known)) if np.isfinite(known).sum() > 1 else np.inf
    end = np.nanmax(theirs.values)
    cutoffs = Moments(test, own.are_dates).floored(grain)
    behind = np.nanmax(cutoffs, initial=-np.inf) - end
    is_stale = behind > 1.5 * max(step, own.unit * own.are_dates)
    if is_stale and np.nanmedian(test) > end > np.nanmin(own.values):
        until = (end // own.unit + 1) * own.unit
        options["until"] = (
            str(pd.Timestamp(until, unit="us").date()) if own.are_dates else int(until)
        )
        options["every"] = max(int(np.ceil((end + behind - until) / own.unit)), 1)
        reason += "; it ends before test does, so training rows see it as out of date as test's do"
    return options, reason


def _tidy(number: float) -> float:
    rounded = float(f"{number:.2g}")
    return int(rounded) if rounded.is_integer() else rounded
