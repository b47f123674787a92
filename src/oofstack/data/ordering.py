"""Which folds mimic the way that test was split from train."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from pandas.api import types

from oofstack.core.errors import require_choice
from oofstack.data.dataset import Dataset
from oofstack.data.inference import Findings

TIME_NAME = re.compile(r"(?i:date|time|year|month|week|(?<![a-z])day|period|epoch)|DT$")
LEAST_MOMENTS = 3
LEAST_GROUPS = 20


def infer_folds(dataset: Dataset, data: Findings, count: int, given: Mapping[str, Any]) -> Findings:
    """A column that is found to hold groups is also withheld, in `data`."""
    found, has_classes = Findings(given), bool(dataset.tasks[0].target.classes)
    train, test, kind = dataset.train, dataset.test, given.get("kind")
    time, group = given.get("time"), given.get("group")
    if not (time or group or given.get("column")):
        if kind in (None, "forward", "holdout"):
            later = [name for name in test if _lies_later(train[name], test[name])]
            time = max(later, key=lambda name: train[name].nunique(), default=None)
        if kind in (None, "group", "stratified_group", "holdout") and not time:
            apart = [
                name
                for name in test
                if name != data.values["id"] and _keeps_apart(train[name], test[name])
            ]
            group = min(apart, key=lambda name: train[name].nunique(), default=None)
            if group:
                data.extend("withhold", [group], "groups that test lacks")
    for key, name in (("time", time), ("group", group), ("fold-column", given.get("column"))):
        if name:
            require_choice(name, list(train), "column", f"--{key}")

    if given.get("column"):
        found.record("kind", "column", "a fold column is given")
        found.record("column", None, "")
        return found
    if time:
        found.record("kind", "forward", "each fold predicts rows later than those it learns from")
        found.record("time", time, "test lies after train in it")
        count = min(count, 4, train[time].nunique() - 1) if time in train else count
    elif group:
        found.record("kind", "stratified_group" if has_classes else "group", "groups stay whole")
        found.record("group", group, "its values repeat in train, and test has other ones")
    elif has_classes and max(dataset.tasks[0].target.shares) * len(train) >= count:
        found.record("kind", "stratified", "every fold gets its share of each class")
    else:
        found.record("kind", "plain", "rows are dealt at random")
    if kind != "holdout":
        found.record("n", max(2, min(count, len(train) // 5)), f"for {len(train):,} rows")
    return found


def _lies_later(train: pd.Series, test: pd.Series) -> bool:
    is_date = types.is_datetime64_any_dtype(train)
    if not is_date and not (types.is_numeric_dtype(train) and TIME_NAME.search(str(train.name))):
        return False
    if train.hasnans or train.nunique() < LEAST_MOMENTS:
        return False
    return bool((test >= train.max()).mean() >= 0.95 and test.max() > train.max())


def _keeps_apart(train: pd.Series, test: pd.Series) -> bool:
    if (
        types.is_datetime64_any_dtype(train)
        or test.iloc[:200].isin(train.iloc[:5000]).mean() > 0.02
    ):
        return False
    if types.is_float_dtype(train) and (train.dropna() % 1 != 0).any():
        return False
    many_and_repeated = LEAST_GROUPS <= train.nunique() <= train.count() / 1.8
    return bool(many_and_repeated and test.isin(train).mean() <= 0.02)
