"""Signs of how test was split from train: by time, by groups, by whole days, or around twins."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.keys import Keys
from oofstack.problem.grouping import group_values

TIME_NAME = re.compile(r"(?i:date|time|year|month|week|(?<![a-z])day|period|epoch)|DT$")
SEPARATORS = "_-/.:|# "
LEAST_MOMENTS = 3
LEAST_GROUPS = 5
LEAST_RUN = 3
LEAST_MISSED = 10
"""Test rows that a random split would have given a partner in train. Fewer may be chance."""


@dataclass(frozen=True)
class Grouping:
    column: str
    count: int
    reason: str
    parts: Mapping[str, tuple[Any, str]] = field(default_factory=dict)
    """Further keys of `folds:`, each with its value and its reason."""


def later_in(train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """The column of times in which test lies after train: the fullest, and then the finest."""
    later = [name for name in test if _lies_later(train[name].dropna(), test[name].dropna())]
    later = [name for name in later if train[name].count() >= 0.7 * len(train)]
    return max(
        later, key=lambda n: (round(train[n].notna().mean(), 1), train[n].nunique()), default=None
    )


def _lies_later(train: pd.Series, test: pd.Series) -> bool:
    is_date = types.is_datetime64_any_dtype(train)
    if not is_date and not (types.is_numeric_dtype(train) and TIME_NAME.search(str(train.name))):
        return False
    if train.nunique() < LEAST_MOMENTS or test.empty:
        return False
    end = train.quantile(0.98, "lower")  # Not the latest, which may be a slip of the pen.
    return bool((test >= end).mean() >= 0.95 and (test > end).mean() > 0.2)


def groups_apart(train: pd.DataFrame, test: pd.DataFrame, id_name: str | None) -> Grouping | None:
    """The coarsest grouping in which train's rows have partners and test's have none in train."""
    found: list[Grouping] = []
    for name in test:
        if types.is_datetime64_any_dtype(train[name]):
            found += _whole_days(train[name].dropna(), test[name].dropna())
            continue
        if name != id_name and (count := _count_if_apart(train[name], test[name])):
            found.append(
                Grouping(name, count, "its values repeat in train, and test has other ones")
            )
        if types.is_string_dtype(train[name]):
            found += _prefixes(train[name], test[name])
    return min(found, key=lambda each: each.count, default=None)


def _count_if_apart(train: pd.Series, test: pd.Series) -> int:
    train = train.dropna()
    test = test.dropna()
    if types.is_float_dtype(train) and (train % 1 > 0).any():
        return 0
    if test.empty or test.iloc[:200].isin(train.iloc[:5000].unique()).mean() > 0.1:
        return 0
    partnered = train.duplicated(keep=False).mean()
    is_apart = partnered >= 0.2 and test.isin(train).mean() <= 0.05 * partnered
    count = int(train.nunique())
    return (
        count if is_apart and partnered * len(test) >= LEAST_MISSED and count >= LEAST_GROUPS else 0
    )


def _prefixes(train: pd.Series, test: pd.Series) -> Iterator[Grouping]:
    """For names of rows, such as 0013_01. Parts of a category or of a sentence are no groups."""
    some = train.iloc[:1000].dropna()
    if some.nunique() < 0.9 * len(some) or some.str.count(" ").mean() > 1:
        return
    for separator in SEPARATORS:
        if len(some) and some.str.contains(separator, regex=False).mean() > 0.95:
            ours, theirs = (group_values(column, separator) for column in (train, test))
            if count := _count_if_apart(ours, theirs):
                example = f"{some.iloc[0]!r} is in the group {ours.dropna().iloc[0]!r}"
                reason = "its values begin with a group, and test has other groups than train"
                yield Grouping(str(train.name), count, reason, {"before": (separator, example)})


def _whole_days(train: pd.Series, test: pd.Series) -> Iterator[Grouping]:
    ours, theirs = (group_values(column, days=1) for column in (train, test))
    if test.empty or theirs.isin(ours).mean() > 0.05:
        return
    # Each test day lies in a run that the next training day ends.
    days = np.unique(ours)
    test_days = np.unique(theirs)
    next_day = np.searchsorted(days, test_days)
    inside = (next_day > 0) & (next_day < len(days))
    runs = pd.Series(test_days[inside]).groupby(next_day[inside])
    lengths = days[next_day[inside]] - runs.transform("min")
    in_runs = (
        inside.mean() > 0.5
        and runs.transform("size").median() >= LEAST_RUN + len(test) / len(train) * 2
    )
    if not in_runs and not _count_if_apart(ours, theirs):
        return
    longest = max((days[-1] - days[0] + 1) // (2 * LEAST_GROUPS), 1)
    length = int(min(lengths.median(), longest)) if inside.mean() > 0.5 else 1
    count = (ours // length).nunique()
    if count >= LEAST_GROUPS:
        reason = f"test's days come in runs of about {length}" if length > 1 else "one day each"
        found = "test is whole days that train lacks"
        yield Grouping(str(train.name), count, found, {"days": (length, reason)})


def twins_apart(train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """Why identical rows should share a fold, unless test has twins in train about as often."""
    ours, theirs = (pd.Series(Keys(frame)(list(test))) for frame in (train, test))
    inside = ours.duplicated(keep=False).mean()
    across = theirs.isin(ours).mean()
    if inside < 0.01 or across > inside / 2 or (inside - across) * len(test) < LEAST_MISSED / 2:
        return None
    return f"{inside:.0%} of train's rows have an identical twin there, and {across:.0%} of test's"
