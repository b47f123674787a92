"""Whether test lies after train, and in which columns."""

import re
from collections.abc import Iterator

import pandas as pd
from pandas.api import types

from oofstack.problem.periods import names_periods, time_values, with_months_numbered

TIME_NAME = re.compile(
    r"(?i:date|time|year|quarter|month|week|season|(?<![a-z])(?:day|era|ts)|period|epoch|^t$|^step$)|DT$"
)
CALENDAR = [("year", 2200), ("month|week|quarter", 53), (r"(?<!week)day(?!.?of.?w)", 366)]
"""A calendar's columns by their names and their highest values, the coarsest first."""
PERIOD = r"(?:19|20)\d\d\D|(?:d|t|wk?|day|week)[_-]?\d+$"
UNIX_SECONDS = (3e8, 4e9)
LEAST_MOMENTS = 3


def later_in(train: pd.DataFrame, test: pd.DataFrame, id_name: str | None) -> list[str]:
    """The time in which test lies after train: the fullest, and then the finest."""
    found = {}
    for names in _possible_times(train, test, id_name):
        ours, theirs = (time_values(frame, names).dropna() for frame in (train, test))
        if len(ours) >= 0.7 * len(train) and _lies_later(ours, theirs):
            found[names] = round(len(ours) / len(train), 1), ours.nunique(), -len(names)
    return list(max(found, key=lambda names: found[names], default=()))


def _possible_times(
    train: pd.DataFrame, test: pd.DataFrame, id_name: str | None
) -> Iterator[tuple[str, ...]]:
    numbers = [name for name in test if types.is_numeric_dtype(train[name])]
    for name in test:
        column = train[name]
        if types.is_string_dtype(column):
            some = pd.concat([column.iloc[:50], test[name].iloc[:50]]).dropna()
            is_named = TIME_NAME.search(name) or some.str.match(PERIOD).all()
            is_time = is_named and names_periods(pd.concat([column, test[name]]))
        elif name in numbers:
            is_time = TIME_NAME.search(name) or (name != id_name and _looks_like_time(column))
        else:
            is_time = True
        if is_time:
            yield (name,)
    parts = {name: with_months_numbered(train[name]) for name in test if TIME_NAME.search(name)}
    parts = {name: each for name, each in parts.items() if types.is_numeric_dtype(each)}
    parts |= {name: train[name] for name in numbers}
    calendar: list[str] = []
    for words, highest in CALENDAR:
        alike = [n for n in parts if re.search(words, n, re.I) and parts[n].max() <= highest]
        if not (alike := [name for name in alike if name not in calendar]):
            return
        calendar.append(min(alike, key=len))
        if len(calendar) > 1:
            yield tuple(calendar)


def _looks_like_time(column: pd.Series) -> bool:
    """A year with its month or week, as in 201941, a whole date, or Unix time."""
    values = column.dropna()
    if values.between(195001, 210053).all() and (values % 100).between(1, 53).all():
        return True
    if values.between(19500101, 21001231).all() and (values % 100).between(1, 31).all():
        return True
    low, high = UNIX_SECONDS
    return any(
        low * unit < column.min() <= column.max() < high * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _lies_later(train: pd.Series, test: pd.Series) -> bool:
    if train.nunique() < LEAST_MOMENTS or test.empty:
        return False
    end = train.quantile(0.98, "lower")  # Not the latest, which may be a slip of the pen.
    # Test may begin in train's last moment, or overlap its last days.
    return bool((test >= end).mean() >= 0.7 and (test > end).mean() > 0.2)
