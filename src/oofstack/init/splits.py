"""Signs of how test was split from train: by groups, by whole days, or around twins."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.keys import Keys
from oofstack.problem.grouping import group_values, twin_columns

SEPARATORS = "_-/.:|# "
LEAST_GROUPS = 3
LEAST_RUNS = 10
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


def groups_apart(train: pd.DataFrame, test: pd.DataFrame, id_name: str | None) -> Grouping | None:
    """The coarsest grouping in which train's rows have partners and test's have few in train."""
    found: list[Grouping] = []
    amounts: list[Grouping] = []
    for name in test:
        ours = train[name].dropna()
        theirs = test[name].dropna()
        if types.is_datetime64_any_dtype(ours):
            found += _whole_days(ours, theirs)
            continue
        is_amount = types.is_float_dtype(ours) and bool((ours % 1 > 0).any())
        if name != id_name and (count := _count_if_apart(ours, theirs)):
            reason = "its values repeat in train, and test has other ones"
            (amounts if is_amount else found).append(Grouping(name, count, reason))
        if types.is_string_dtype(ours) or (is_amount and name == id_name):
            found += _parts(ours.astype(str), theirs.astype(str))
    # An amount that a group shares, such as a place's latitude, stands in where nothing names it.
    finest_amount = max(amounts, key=lambda each: each.count, default=None)
    return min(found, key=lambda each: each.count, default=finest_amount)


def _is_plainly_shared(train: pd.Series, test: pd.Series) -> bool:
    return bool(test.empty or test.iloc[:200].isin(train.iloc[:5000].unique()).mean() > 0.4)


def _count_if_apart(train: pd.Series, test: pd.Series) -> int:
    if _is_plainly_shared(train, test):
        return 0
    partnered = train.duplicated(keep=False).mean()
    if partnered < 0.2:
        return 0
    # Under a random split, test's rows would have a partner in train as often as train's do.
    expected = partnered * len(test)
    found = test.isin(train).sum()
    is_apart = found <= 0.3 * expected and (expected - found) ** 2 >= LEAST_MISSED * (
        expected + 8 * found
    )
    count = int(train.nunique())
    return count if is_apart and count >= LEAST_GROUPS else 0


def _parts(train: pd.Series, test: pd.Series) -> Iterator[Grouping]:
    """For names of rows, such as 0013_01. Parts of a category or of a sentence are no groups."""
    some = train.iloc[:5000]
    if some.empty or some.nunique() < 0.9 * len(some) or some.str.count(" ").mean() > 1:
        return
    for pattern in _patterns(some):
        if _is_plainly_shared(group_values(some, pattern), group_values(test.iloc[:200], pattern)):
            continue
        ours, theirs = (group_values(column, pattern) for column in (train, test))
        if count := _count_if_apart(ours, theirs):
            example = f"{some.iloc[0]!r} is in the group {ours.iloc[0]!r}"
            reason = "a part of it repeats in train, and test has other ones"
            yield Grouping(str(train.name), count, reason, {"pattern": (pattern, example)})


def _patterns(names: pd.Series) -> Iterator[str]:
    """All before the last separator, each of the first pieces, and all before closing letters."""
    for separator in SEPARATORS:
        if (count := names.str.count(re.escape(separator)).quantile(0.05, "lower")) > 0:
            piece = f"[^{separator}]*"
            mark = separator if separator in "_-/:# " else f"[{separator}]"
            yield f"^(.*){mark}"
            yield from (f"^{(piece + mark) * at}({piece})" for at in range(min(count + 1, 4)))
    if names.str.contains(r"\d[A-Za-z]+$").mean() > 0.95:
        yield r"^(.*\d)[A-Za-z]+$"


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
    longest = max((days[-1] - days[0] + 1) // LEAST_RUNS, 1)
    length = int(min(lengths.median(), longest)) if inside.mean() > 0.5 else 1
    count = (ours // length).nunique()
    if count >= LEAST_RUNS / 2:
        reason = f"test's days come in runs of about {length}" if length > 1 else "one day each"
        found = "test is whole days that train lacks"
        yield Grouping(str(train.name), count, found, {"days": (length, reason)})


def twins_apart(train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """Why identical rows should share a fold, unless test has twins in train about as often."""
    columns = twin_columns(train, list(test))
    ours, theirs = (pd.Series(Keys(frame)(columns)) for frame in (train, test))
    inside = ours.duplicated(keep=False).mean()
    across = theirs.isin(ours).mean()
    if inside < 0.01 or across > inside / 2 or (inside - across) * len(test) < LEAST_MISSED / 2:
        return None
    return f"{inside:.0%} of train's rows have an identical twin there, and {across:.0%} of test's"
