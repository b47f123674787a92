"""How long a period is, and after how many of them the target repeats itself."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.problem.periods import MONTHS, PART, SECONDS, Frequency, time_values

CALENDAR = (SECONDS["day"], SECONDS["week"], 52 * SECONDS["week"])
LONGEST_SEASON = 9000
CLEAR_SEASON = 0.35


def find_frequency(
    train: pd.DataFrame, test: pd.DataFrame, time: Sequence[str]
) -> tuple[Frequency, str]:
    times = pd.concat([time_values(frame, time) for frame in (train, test)]).dropna()
    times = times.drop_duplicates().sort_values()
    reason = "the commonest step from one time to the next"
    if times.dtype.kind != "M":
        unit = unit_of_parts(times.to_numpy(float), time)
        if unit:
            return Frequency(1, unit), "the time is a year and its parts"
        return Frequency(_commonest(times.diff().round(6)), ""), reason
    months = (12 * times.dt.year + times.dt.month).diff()
    seconds = _commonest(times.diff().dt.total_seconds())
    if (seconds >= 28 * SECONDS["day"] and seconds % SECONDS["week"]) or _is_monthly(times):
        return _in_largest_unit(max(_commonest(months), 1), MONTHS), reason
    return _in_largest_unit(max(round(seconds), 1), SECONDS), reason


def _is_monthly(times: pd.Series) -> bool:
    return bool(
        len(times) > 2
        and (times.dt.day.nunique() == 1 or times.dt.is_month_end.all())
        and times.diff().min().days >= 28
    )


def _commonest(steps: pd.Series) -> float:
    return float(steps.mode().min()) if steps.notna().any() else 1.0


def _in_largest_unit(length: float, units: dict[str, int]) -> Frequency:
    unit = next(unit for unit, size in units.items() if length % size == 0)
    return Frequency(length / units[unit], unit)


def unit_of_parts(numbers: Array, time: Sequence[str]) -> str | None:
    """For a year and its parts in one number, as `time_values` or the file has put them."""
    for base in (100, PART, PART**2):
        years, parts = np.divmod(numbers, base)
        if years.min() > 1700 and years.max() < 2300 and (numbers % 1 == 0).all():
            if base == PART**2 or (
                base == PART
                and not time[1:]
                and 101 <= parts.min() <= parts.max() <= 1231
                and (parts % 100).max() <= 31
            ):
                return "day"
            named = re.search("quarter|month|week", time[-1].lower())
            highest = {"quarter": 4, "month": 12, "week": 53}
            fitting = [unit for unit in highest if parts.max() <= highest[unit]]
            return named[0] if named and named[0] in fitting else next(iter(fitting), None)
    return None


def window_frequency(test: pd.DataFrame, time: Sequence[str], found: Frequency) -> Frequency:
    """For irregular rows: days, unless test is too short for them."""
    if (
        found.unit not in SECONDS
        or found.unit == "week"
        or (times := time_values(test, time)).dtype.kind != "M"
    ):
        return found
    span = (times.max() - times.min()).total_seconds()
    if found.unit == "day":
        return found
    return Frequency(
        1, next((u for u in ("day", "hour", "minute") if span >= 5 * SECONDS[u]), "second")
    )


def find_seasons(frequency: Frequency, periods: Array, y: Array) -> tuple[list[int], str]:
    span = np.nanmax(periods) - np.nanmin(periods) + 1
    if not frequency.unit:
        return _repeating(periods, y), "where the target's changes repeat"
    is_months = frequency.unit in MONTHS
    step = frequency.count * (MONTHS if is_months else SECONDS)[frequency.unit]
    lengths = [length / step for length in ([12] if is_months else CALENDAR)]
    seasons = [int(n) for n in lengths if n % 1 == 0 and 1 < n <= min(LONGEST_SEASON, span / 1.1)]
    return seasons, "those of the calendar that the history covers, in periods"


def _repeating(periods: Array, y: Array) -> list[int]:
    means = pd.Series(y).groupby(periods).mean().tail(2000)
    changes = means.reindex(np.arange(means.index.min(), means.index.max() + 1)[-2000:]).diff()
    lags = range(2, min(len(changes) // 3, 200) + 1)
    with np.errstate(all="ignore"):
        likeness = pd.Series({lag: changes.autocorr(lag) for lag in lags}, dtype=float)
    best = likeness.max()
    if not best > max(CLEAR_SEASON, 4 / np.sqrt(len(changes))):
        return []
    is_peak = ~(likeness.shift(-1) > likeness)
    return [int(likeness.index[is_peak & (likeness > 0.85 * best)][0])]
