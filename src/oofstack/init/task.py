"""Working out the task from the files and the metric, with a reason for each finding."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from oofstack.common.errors import UserError, listing
from oofstack.data import ids, labels
from oofstack.data.dataset import Dataset, Read, build_dataset, read_sample, read_train_and_test
from oofstack.data.limits import MOST_CLASSES
from oofstack.data.reading import Table
from oofstack.data.submission import class_columns
from oofstack.init.files import locate
from oofstack.init.findings import Findings
from oofstack.init.id_form import find_id_form
from oofstack.problem.metrics import Metric
from oofstack.settings.sections import DataSettings
from oofstack.settings.validation import parse
from oofstack.training.vanishing import FILLERS, LEAST_ROWS

TARGET_NAMES = ("target", "label", "y", "class")
NEGATIVE_WORDS = ("no", "non", "not", "negative", "neg", "false", "absent", "absence")


def infer_data(
    files: Sequence[str], metric: Metric, given: Mapping[str, Any], read: Read
) -> tuple[Findings, Dataset]:
    found = Findings(given)
    _find_files(files, found, read)
    located = parse(DataSettings, {"target": []} | found.values)
    train, test = read_train_and_test(located, read)
    sample = read_sample(located, read, train, test)

    asked = [] if sample is None else [name for name in sample.cells if not test.has_values(name)]
    train_only = [n for n in train.cells if train.has_values(n) and not test.has_values(n)]
    if (
        "id" not in found.values
        and sample
        and not found.given.get("id")
        and (form := _form_of_ids(sample, test))
    ):
        found.record(
            "id", sample.cells.columns[0], "the sample's ids are built from test's columns"
        )
        found.record("id_form", form, "it gives the sample's ids")
        asked = asked[1:]
    found.find("id", lambda: _find_id(test, sample))
    found.find("target", lambda: _find_targets(train, train_only, asked))
    found.accept("task", "shape", "classes", "decimal", "dayfirst", "withhold", "weight", "weights")
    taken = [found.values["id"], *found.values["target"]]
    unnamed = [
        n for n in test.cells if n.startswith("Unnamed: ") and n in train.cells and n not in taken
    ]
    found.extend("withhold", [n for n in unnamed if test.cells[n].is_unique], "unnamed row numbers")
    found.extend(
        "withhold", [n for n in train_only if n not in taken], "only in train, so never features"
    )
    blanked = [
        n for n in test.cells if n in train.cells and n not in taken and _is_blanked(train, test, n)
    ]
    found.extend("withhold", blanked, "varied in train, and one filler such as 0 throughout test")
    if order := _class_order(found.values["target"], train, asked, metric):
        found.record("classes", *order)

    settings = parse(DataSettings, found.values, "data")
    dataset = build_dataset(settings, metric, read)
    _record_outcome(found, dataset)
    return found, dataset


def _find_files(files: Sequence[str], found: Findings, read: Read) -> None:
    """With no test file, test is the rows of train that lack a target, or else the sample's ids."""
    given = found.given
    train, test, sample = (
        locate(files, role, given.get(role)) for role in ("train", "test", "sample")
    )
    others = [name for name in files if name != sample]
    train = train or (others[0] if len(others) == 1 else None)
    if train is None:
        raise UserError(f"no file is named like a train set among {listing(files)}. Give --train.")
    found.record("train", train, "by its name" if others[1:] else "the only table")
    asked = list(read(sample).cells) if sample and test in (None, train, sample) else []
    blank = (
        _unlabelled_targets(read(train), given.get("target") or asked[1:])
        if test in (None, train)
        else []
    )
    if test not in (None, train, sample):
        found.record("test", test, "by its name")
    elif blank:
        found.record("test", train, "the rows of train's file that have no target")
        found.record("target", blank, "blank in some rows, and in the sample")
    elif sample and (form := find_id_form(read(sample), read(train), is_test=False)):
        found.record("test", sample, "there is no test file, so the sample's ids are the rows")
        found.record("id", asked[0], "the sample's first column")
        found.record("id_form", form, "the ids' parts are values of these columns")
    else:
        how = (
            "Give --test."
            if test is None
            else "Give each row one target: melt a column for each period."
        )
        raise UserError(
            f"no file is named like a test set among {listing(files)}, and neither blank targets "
            f"nor the sample's ids give one. {how}"
        )
    found.record("sample", sample, "by its name" if sample else "no file is named like one")
    if answers := locate(files, "labels", given.get("labels")):
        found.record("labels", answers, "by its name; joined to train by its first column")


def _unlabelled_targets(whole: Table, names: Sequence[str]) -> list[str]:
    """These columns, if some rows lack them. If they name classes, the one gappy column."""
    columns = {name.lower(): name for name in whole.cells}
    named = [columns[name.lower()] for name in names if name.lower() in columns]
    gappy = [
        name for name in named or columns.values() if not labels.is_labelled(whole, name).all()
    ]
    return gappy if gappy == named or (len(gappy) == 1 and not named and names) else []


def _form_of_ids(sample: Table, test: Table) -> str | None:
    """Only where no column of test is the id itself."""
    shared = set(map(str.lower, sample.cells)) & set(map(str.lower, test.cells))
    if (
        any(map(test.has_values, (name for name in test.cells if name.lower() in shared)))
        or sample.cells.shape[1] < 2
    ):
        return None
    first = sample.text(sample.cells.columns[0]).iloc[0]
    if any((test.cells[name] == first).any() for name in test.cells.select_dtypes("str")):
        return None
    return find_id_form(sample, test, is_test=True)


def _is_blanked(train: Table, test: Table, name: str) -> bool:
    """As hosts do with a column that is known only after the outcome."""
    first = test.cells[name].iloc[0]
    if len(test.cells) < LEAST_ROWS or str(first).removesuffix(".0") not in map(str, FILLERS):
        return False
    if (test.cells[name] != first).any() or train.cells[name].nunique() < LEAST_ROWS:
        return False
    return bool((pd.to_numeric(train.text(name), errors="coerce") == float(first)).mean() < 0.5)


def _find_id(test: Table, sample: Table | None) -> tuple[str | None, str]:
    if sample is None:
        unique = [
            name for name in test.cells if ids.ID_NAME.search(name) and test.cells[name].is_unique
        ]
        if unique:
            return unique[0], "named like an id, and unique in test"
        return None, "no column is named like one, so rows are numbered"
    by_name = {name.lower(): name for name in test.cells if test.has_values(name)}
    for name in sample.cells:
        if name.lower() in by_name:
            return by_name[name.lower()], "test and the sample both have it"
    first = sample.cells.columns[0]
    if sample.cells.shape[1] == 1:
        return None, "the sample has none, so rows keep their order"
    wanted = sample.text(first)
    for name in test.cells:
        head = test.cells[name].iloc[:100].astype(str)
        if (
            head.is_unique
            and head.isin(wanted).mean() > 0.9
            and test.text(name).nunique() > 0.9 * len(wanted)
        ):
            return name, f"it holds the values of the sample's {first!r}"
    if ids.first_row_number(sample, first) is None:
        raise UserError(
            f"no column of {test.name} holds the ids in {sample.name}'s {first!r}. Give --id."
        )
    return None, f"the sample's {first!r} is the row's number"


def _find_targets(train: Table, candidates: list[str], asked: list[str]) -> tuple[list[str], str]:
    if not candidates:
        raise UserError(
            f"test has every column of {train.name}, so the target is unclear. Give --target."
        )
    by_name = {name.lower(): name for name in candidates}
    if named := [by_name[name.lower()] for name in asked if name.lower() in by_name]:
        return named, "in train and the sample, and not in test"
    if len(candidates) == 1:
        return candidates, "the only column of train that test lacks"
    matching = [
        name
        for name in candidates
        if train.text(name).nunique() <= min(len(asked) + 1, MOST_CLASSES)
        and class_columns(asked, name, labels.find_classes(train, name))
    ]
    if len(matching) == 1:
        return matching, "the sample has a column for each of its classes"
    if len(plain := [name for name in candidates if name.lower() in TARGET_NAMES]) == 1:
        return plain, "test lacks it, and it is named like a target"
    raise UserError(
        f"the target could be any of {listing(candidates)}, which test lacks. Give --target."
    )


def _class_order(
    targets: list[str], train: Table, asked: list[str], metric: Metric
) -> tuple[list[str], str] | None:
    """Which of two words is the positive class, where the metric or the submission has one."""
    name = targets[0]
    if len(targets) > 1 or "binary" not in metric.kinds:
        return None
    if name not in train.cells or train.text(name).nunique() > 3:
        return None
    classes = labels.find_classes(train, name)
    if len(classes) != 2 or all(re.fullmatch(r"[-+\d.]+|true|false", c.lower()) for c in classes):
        return None
    words = re.split(r"[\W_]", " ".join([name, *asked]).lower())
    wanted = [label for label in classes if label.lower() in [*words, *map(str.lower, asked)]]
    if len(wanted) == 1 and len(wanted[0]) > 1 and wanted[0].lower() not in NEGATIVE_WORDS:
        return sorted(
            classes, key=wanted.__contains__
        ), "the column's name makes the last one positive"
    if metric.kinds == ("binary",):  # F1 and average precision are about finding the rarer one.
        classes.sort(key=lambda label: -(train.text(name) == label).sum())
    order = sorted(classes, key=lambda c: re.split(r"[\W_]", c.lower())[0] not in NEGATIVE_WORDS)
    return order, "the last is the positive class; if not, swap them or give --classes"


def _record_outcome(found: Findings, dataset: Dataset) -> None:
    target = dataset.tasks[0].target
    metric = dataset.tasks[0].metric
    if len({task.target.kind for task in dataset.tasks}) == 1:
        what = f"{len(target.classes)} classes" if target.classes else "a number"
        found.record("task", target.kind, f"{what}, under {metric.name}")
    per_class = any(code is not None for _, code in dataset.layout.filled.values())
    content = {
        "labels": "a label",
        "ranking": f"the top {metric.top} labels",
        "values": "a value",
        "probabilities": "a probability" if target.classes else "a value",
    }[metric.takes]
    shape = "per_class" if per_class else "per_target"
    found.record("shape", shape, f"{content} in {listing(dataset.layout.filled, 4)}")
