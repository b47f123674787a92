"""Which folds mimic the way that test was split from train."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from pandas.api import types

from oofstack.common.errors import require_choice
from oofstack.data.dataset import Dataset
from oofstack.init.findings import Findings

TIME_NAME = re.compile(r"(?i:date|time|year|month|week|(?<![a-z])day|period|epoch)|DT$")
LEAST_MOMENTS = 3
LEAST_GROUPS = 20


def infer_folds(dataset: Dataset, data: Findings, count: int, given: Mapping[str, Any]) -> Findings:
    """A column that is found to hold groups is also withheld, in `data`."""
    found, train, target = Findings(given), dataset.train, dataset.tasks[0].target
    found.accept("kind", "time", "group", "column")
    for key in found.values.keys() - {"kind"}:
        require_choice(given[key], list(train), "column", f"--{key}")
    if found.values.keys() <= {"kind"}:
        _find_structure(dataset, data, found)

    if "column" in found.values:
        found.record("kind", "column", "a fold column is given")
    elif "time" in found.values:
        found.record("kind", "forward", "each fold predicts rows later than those it learns from")
        count = min(count, 4, train[found.values["time"]].nunique() - 1)
    elif "group" in found.values:
        found.record("kind", "stratified_group" if target.classes else "group", "groups stay whole")
    elif max(target.shares, default=0) * len(train) >= count:
        found.record("kind", "stratified", "every fold gets its share of each class")
    else:
        found.record("kind", "plain", "rows are dealt at random")
    if found.values["kind"] not in ("holdout", "column"):
        found.record("n", max(2, min(count, len(train) // 5)), f"for {len(train):,} rows")
    return found


def _find_structure(dataset: Dataset, data: Findings, found: Findings) -> None:
    train, test, kind = dataset.train, dataset.test, found.values.get("kind")
    later = [name for name in test if _lies_later(train[name], test[name])]
    if later and kind in (None, "forward", "holdout"):
        finest = max(later, key=lambda name: train[name].nunique())
        found.record("time", finest, "test lies after train in it")
        return
    others = [name for name in test if name != data.values["id"]]
    apart = [name for name in others if _keeps_apart(train[name], test[name])]
    if apart and kind in (None, "group", "stratified_group", "holdout"):
        coarsest = min(apart, key=lambda name: train[name].nunique())
        found.record("group", coarsest, "its values repeat in train, and test has other ones")
        data.extend("withhold", [coarsest], "groups that test lacks")


def _lies_later(train: pd.Series, test: pd.Series) -> bool:
    is_date = types.is_datetime64_any_dtype(train)
    if not is_date and not (types.is_numeric_dtype(train) and TIME_NAME.search(str(train.name))):
        return False
    if train.hasnans or train.nunique() < LEAST_MOMENTS:
        return False
    return bool((test >= train.max()).mean() >= 0.95 and test.max() > train.max())


def _keeps_apart(train: pd.Series, test: pd.Series) -> bool:
    if types.is_float_dtype(train) and (train % 1 > 0).any():
        return False
    plainly_shared = test.iloc[:200].isin(train.iloc[:5000].unique()).mean() > 0.02
    if plainly_shared or types.is_datetime64_any_dtype(train):
        return False
    many_and_repeated = LEAST_GROUPS <= train.nunique() <= train.count() / 1.8
    return bool(many_and_repeated and test.isin(train).mean() <= 0.02)
