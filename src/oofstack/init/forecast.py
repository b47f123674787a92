"""Whether rows in time form series, and the windows that mimic test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing, require_choice
from oofstack.common.keys import MIX, Keys
from oofstack.data.dataset import Dataset
from oofstack.init.findings import Findings
from oofstack.init.frequency import find_frequency, find_seasons, window_frequency
from oofstack.problem.periods import Frequency, time_values
from oofstack.settings.fields import as_list

LEAST_PERIODS = 8
LEAST_SHARE_OF_PERIODS = 0.45
MOST_KEYS = 6
LATEST_ROWS = 300_000


def find_windows(dataset: Dataset, hidden: Sequence[str], found: Findings) -> int | None:
    """Records the kind of folds and their shape. Returns how many fit, or None without windows."""
    time = as_list(found.values["time"])
    is_asked = found.values.get("kind") == "forecast" or found.given.get("series") is not None
    if not set(time) <= set(dataset.test) or not _lies_later(dataset, time):
        if is_asked:
            raise UserError(f"for a forecast, test must lie after all of train in {listing(time)}.")
        return None
    frequency, reason = find_frequency(dataset.train, dataset.test, time)
    if given := found.given.get("frequency"):
        frequency = Frequency.written_as(given)
    ours, theirs = (frequency.periods(frame, time) for frame in (dataset.train, dataset.test))
    series = found.given.get("series")
    for name in series or ():
        require_choice(name, list(dataset.test), "column", "--series")
    if series is None and (
        is_asked or (not found.given.get("kind") and _may_be_a_forecast(dataset, ours, theirs))
    ):
        series = _find_series(dataset, ours, [*hidden, *time])
    if series is None and is_asked:
        raise UserError("no columns tell the rows of one time apart. Give --series.")
    if series is None:
        frequency = frequency if given else window_frequency(dataset.test, time, frequency)
        ours, theirs = (frequency.periods(frame, time) for frame in (dataset.train, dataset.test))
        found.record(
            "kind", "forward", "each fold predicts a window like test from the rows before it"
        )
        found.record("frequency", str(frequency), "what the windows are counted in")
        return _record_windows(found, ours, theirs, [])
    found.record(
        "kind", "forecast", "each series has one row a period, and test goes on from train"
    )
    count = len(pd.unique(Keys(dataset.train)(series)))
    reason_of_series = f"{count:,} series" if series else "there is one series"
    found.record("series", series, reason_of_series + _absent_zeros(dataset, series, ours, theirs))
    found.record("frequency", str(frequency), reason)
    found.record("seasons", *find_seasons(frequency, ours, dataset.ys[0]))
    return _record_windows(found, ours, theirs, found.values["seasons"])


def _absent_zeros(dataset: Dataset, series: Sequence[str], ours: Array, theirs: Array) -> str:
    """Nothing shows whether such a row is a day without sales or a day that is not scored."""
    shares = []
    for frame, periods in ((dataset.train, ours), (dataset.test, theirs)):
        each = pd.Series(periods).groupby(Keys(frame)(series))
        shares.append(each.nunique().sum() / (each.max() - each.min() + 1).sum())
    if shares[0] > shares[1] - 0.1 or dataset.ys[0].min() <= 0:
        return ""
    return (
        f"; WARNING: train has no 0, and lacks {1 - shares[0]:.0%} of their periods, unlike test. "
        "Those count as unknown. If they mean 0, add them to train, or forecasts will be too high"
    )


def _lies_later(dataset: Dataset, time: Sequence[str]) -> bool:
    ours, theirs = (time_values(frame, time).dropna() for frame in (dataset.train, dataset.test))
    # Windows count back from train's last time, which must not be a slip of the pen.
    return bool(len(theirs) and theirs.quantile(0.5, "higher") >= ours.max() < theirs.max())


def _may_be_a_forecast(dataset: Dataset, ours: Array, theirs: Array) -> bool:
    periods = np.unique(ours[np.isfinite(ours)])
    return bool(
        all(task.target.kind == "regression" for task in dataset.tasks)
        and len(periods) >= LEAST_PERIODS
        and LEAST_SHARE_OF_PERIODS * np.median(np.diff(periods)) <= 1
        and len(periods) >= LEAST_SHARE_OF_PERIODS * np.ptp(np.quantile(periods, [0.02, 1]))
        and np.mean(theirs > periods[-1]) > 0.98
    )


def _find_series(dataset: Dataset, periods: Array, others: Sequence[str]) -> list[str] | None:
    """The columns that tell one period's rows apart, and cut them into the longest series."""
    since = min(
        np.nanquantile(periods, max(1 - LATEST_ROWS / len(periods), 0)),
        np.nanmax(periods) - LEAST_PERIODS,
    )
    rows = np.flatnonzero(periods >= since)
    frame = dataset.train.iloc[rows]
    keys = Keys(frame)
    moments = pd.util.hash_array(periods[rows])
    columns = [n for n in dataset.test if n not in others and frame[n].nunique() <= len(frame) / 3]

    def counts(names: list[str]) -> tuple[int, int]:
        """Of the rows that differ, and of the series."""
        series = keys(names)
        return len(pd.unique(series * MIX + moments)), len(pd.unique(series))

    chosen: list[str] = []
    while (told := counts(chosen)[0]) < 0.995 * len(frame) and len(chosen) < MOST_KEYS:
        options = {n: found for n in columns if (found := counts([*chosen, n]))[0] > 1.02 * told}
        if not options:
            break
        lengths = {name: cells / series for name, (cells, series) in options.items()}
        long = [name for name in options if lengths[name] > 0.5 * max(lengths.values())]
        chosen.append(max(long, key=lambda name: (options[name][0], lengths[name])))
    for name in list(chosen):
        if (
            counts(fewer := [each for each in chosen if each != name])[0]
            >= 0.999 * counts(chosen)[0]
        ):
            chosen = fewer
    cells, series = counts(chosen)
    # Chance alone would fill so few cells with one row each.
    is_dense = cells / series >= max(3, 0.08 * len(pd.unique(moments)))
    goes_on = pd.Series(Keys(dataset.test)(chosen)).isin(keys(chosen)).mean() > 0.5
    return chosen if cells >= 0.98 * len(frame) and is_dense and goes_on else None


def _record_windows(found: Findings, ours: Array, theirs: Array, seasons: Sequence[int]) -> int:
    last = np.nanmax(ours)
    span = int(last - np.nanquantile(ours, 0.002, method="lower")) + 1
    later = theirs[theirs > last] if (theirs > last).any() else np.array([last + 1])
    first, end = np.quantile(later, [0.001, 0.999], method="nearest")
    gap, length = int(first - last - 1), int(end - first + 1)
    # The earliest fold should know the seasons as the last model will.
    reserve = max([span / 3, *(1.2 * season for season in seasons if season < 0.7 * span)])
    room = max(int(span - reserve), 1)
    if gap:
        found.record(
            "gap", min(gap, room // 2), f"periods from train's end to test's start: {gap:,}"
        )
    found.accept("gap")
    room = max(room - found.values.get("gap", 0), 1)
    longest = room if seasons else max(room // 2, 1)
    short = ", more than the history leaves room for" * (length > longest)
    found.record("horizon", min(length, longest), f"periods in test: {length:,}{short}")
    return int(max(room // found.values["horizon"], 1))
