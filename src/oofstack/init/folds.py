"""Which folds mimic the way that test was split from train."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pandas.api import types

from oofstack.common.errors import UserError, require_choice
from oofstack.data.dataset import Dataset
from oofstack.init import splits
from oofstack.init.findings import Findings
from oofstack.init.forecast import find_windows
from oofstack.init.later import later_in
from oofstack.problem.grouping import group_values
from oofstack.problem.periods import time_values
from oofstack.settings.fields import as_list

GROUP_KINDS = (None, "group", "stratified_group", "holdout")
MOSTLY_REPEATED = 1.8
FEW_ROWS = 100_000


def infer_folds(dataset: Dataset, data: Findings, count: int, given: Mapping[str, Any]) -> Findings:
    """A column that is found to hold groups is also withheld, in `data`."""
    found = Findings(given)
    train = dataset.train
    target = dataset.tasks[0].target
    found.accept("kind", "time", "group", "column")
    for key in found.values.keys() - {"kind"}:
        for name in (names := as_list(given[key])):
            require_choice(name, list(train), "column", f"--{key}")
        found.values[key] = names if names[1:] else names[0]
    _find_structure(dataset, data, found)
    if "time" not in found.values and (given.get("kind") == "forecast" or given.get("series")):
        raise UserError("no column puts test after train. For a forecast, give --time.")
    reading = dataset.schema.readings.get(group := found.values.get("group", ""))
    if reading and reading.kind == "number" and reading.levels:
        data.record("types", {group: "text"}, "the groups are codes, some with letters")

    hidden = [data.values["id"], *data.values.get("withhold", ())]
    if "column" in found.values:
        found.record("kind", "column", "a fold column is given")
    elif (
        "time" in found.values
        and found.values.get("kind") != "holdout"
        and (room := find_windows(dataset, hidden, found))
    ):
        found.record(
            "n",
            _window_count(room, count, len(train), found.values["kind"]),
            "the latest windows that leave enough to learn from",
        )
        return found
    elif "time" in found.values:
        found.record("kind", "forward", "each fold predicts rows later than those it learns from")
        count = min(count, 4, time_values(train, as_list(found.values["time"])).nunique() - 1)
    elif found.values.keys() & {"group", "twins"}:
        found.record("kind", "stratified_group" if target.classes else "group", "groups stay whole")
        if name := found.values.get("group"):
            parts = (found.values.get(key) for key in ("pattern", "days"))
            count = min(count, group_values(train[name], *parts).nunique())
    elif max(target.shares, default=0) * len(train) >= count:
        found.record("kind", "stratified", "every fold gets its share of each class")
    else:
        found.record("kind", "plain", "rows are dealt at random")
    if found.values["kind"] not in ("holdout", "column"):
        found.record("n", max(2, min(count, len(train) // 5)), f"for {len(train):,} rows")
    return found


def _window_count(room: int, usual: int, rows: int, kind: str) -> int:
    """A forecast's refit trains beside its folds, so an odd number keeps two cores busy."""
    if kind != "forecast":
        return min(room, usual, 4)
    return min(room, 5 if rows < FEW_ROWS and room > 20 else 3)


def _find_structure(dataset: Dataset, data: Findings, found: Findings) -> None:
    train, test = (_with_whole_codes(dataset, frame) for frame in (dataset.train, dataset.test))
    kind = found.values.get("kind")
    is_open = found.values.keys() <= {"kind"}
    if is_open and kind in (None, "forward", "forecast", "holdout"):
        _find_time(dataset, data, found)
    if kind not in GROUP_KINDS or found.values.keys() & {"time", "column"}:
        return
    if is_open and (group := splits.groups_apart(train, test, data.values["id"])):
        found.record("group", group.column, group.reason)
        for key, finding in group.parts.items():
            found.record(key, *finding)
        if not group.parts and _only_names_groups(train[group.column], test[group.column]):
            data.extend("withhold", [group.column], "groups that test lacks")
    hidden = [data.values["id"], *data.values.get("withhold", ())]
    if reason := splits.twins_apart(train, test[[name for name in test if name not in hidden]]):
        found.record("twins", True, reason)


def _find_time(dataset: Dataset, data: Findings, found: Findings) -> None:
    if names := later_in(dataset.train, dataset.test, data.values["id"]):
        blank = time_values(dataset.train, names).isna().sum()
        unknown = f"; only a refit learns from the {blank:,} rows without one" if blank else ""
        found.record(
            "time", names if names[1:] else names[0], f"test lies after train in it{unknown}"
        )


def _with_whole_codes(dataset: Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    """Codes such as 1001 and A25 were read as a number and a word, and are one column again."""
    parted = {words: name for words, name in dataset.schema.word_columns.items() if words in frame}
    whole = {
        name: frame[words].fillna(frame[name].astype(float).astype(str))
        for words, name in parted.items()
        if types.is_numeric_dtype(frame[name])
    }
    return frame.drop(columns=list(parted)).assign(**whole)


def _only_names_groups(train: pd.Series, test: pd.Series) -> bool:
    is_amount = types.is_float_dtype(train) and (train % 1 > 0).any()
    is_repeated = train.nunique() <= train.count() / MOSTLY_REPEATED
    return bool(is_repeated and not is_amount and test.isin(train).mean() <= 0.05)
