"""Which folds mimic the way that test was split from train."""

from collections.abc import Mapping
from typing import Any

from oofstack.common.errors import require_choice
from oofstack.data.dataset import Dataset
from oofstack.init import splits
from oofstack.init.findings import Findings
from oofstack.problem.grouping import group_values

GROUP_KINDS = (None, "group", "stratified_group", "holdout")
MOSTLY_REPEATED = 1.8


def infer_folds(dataset: Dataset, data: Findings, count: int, given: Mapping[str, Any]) -> Findings:
    """A column that is found to hold groups is also withheld, in `data`."""
    found = Findings(given)
    train = dataset.train
    target = dataset.tasks[0].target
    found.accept("kind", "time", "group", "column")
    for key in found.values.keys() - {"kind"}:
        require_choice(given[key], list(train), "column", f"--{key}")
    _find_structure(dataset, data, found)

    if "column" in found.values:
        found.record("kind", "column", "a fold column is given")
    elif "time" in found.values:
        found.record("kind", "forward", "each fold predicts rows later than those it learns from")
        count = min(count, 4, train[found.values["time"]].nunique() - 1)
    elif found.values.keys() & {"group", "twins"}:
        found.record("kind", "stratified_group" if target.classes else "group", "groups stay whole")
        if name := found.values.get("group"):
            parts = (found.values.get(key) for key in ("before", "days"))
            count = min(count, group_values(train[name], *parts).nunique())
    elif max(target.shares, default=0) * len(train) >= count:
        found.record("kind", "stratified", "every fold gets its share of each class")
    else:
        found.record("kind", "plain", "rows are dealt at random")
    if found.values["kind"] not in ("holdout", "column"):
        found.record("n", max(2, min(count, len(train) // 5)), f"for {len(train):,} rows")
    return found


def _find_structure(dataset: Dataset, data: Findings, found: Findings) -> None:
    train = dataset.train
    test = dataset.test
    kind = found.values.get("kind")
    is_open = found.values.keys() <= {"kind"}
    if is_open and kind in (None, "forward", "holdout") and (time := splits.later_in(train, test)):
        blank = train[time].isna().sum()
        unknown = f"; only a refit learns from the {blank:,} rows without one" if blank else ""
        found.record("time", time, f"test lies after train in it{unknown}")
    if kind not in GROUP_KINDS or found.values.keys() & {"time", "column"}:
        return
    if is_open and (group := splits.groups_apart(train, test, data.values["id"])):
        found.record("group", group.column, group.reason)
        for key, finding in group.parts.items():
            found.record(key, *finding)
        if not group.parts and group.count <= train[group.column].count() / MOSTLY_REPEATED:
            data.extend("withhold", [group.column], "groups that test lacks")
    hidden = [data.values["id"], *data.values.get("withhold", ())]
    if reason := splits.twins_apart(train, test[[name for name in test if name not in hidden]]):
        found.record("twins", True, reason)
