"""A target column as classes or numbers. Labels keep their spelling for the submission."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing, require_choice
from oofstack.data import numbers
from oofstack.data.levels import without_point_zero
from oofstack.data.limits import MOST_CLASSES
from oofstack.data.notes import Remark, summary
from oofstack.data.reading import Table
from oofstack.data.schema import Schema
from oofstack.problem.metrics import Metric
from oofstack.problem.task import Target
from oofstack.settings.sections import Kind


def identity(label: str) -> str:
    """What `1` and `1.0`, or `True` and `TRUE`, have in common. `1.1` and `1.10` differ."""
    return label.lower() if label.lower() in ("true", "false") else without_point_zero(label)


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan


def is_labelled(table: Table, name: str) -> Array:
    """A blank is no label. Nor is `NA`, unless the labels are words."""
    text = table.text(name)
    missing = numbers.is_missing(text)
    if not missing.any():
        return np.ones(len(text), bool)
    others = text[~missing].iloc[:1000]
    are_numbers = numbers.looks_like_numbers(others).mean() >= 1 - numbers.ODD_SHARE
    return np.asarray(~missing if are_numbers else text != "")


def find_classes(table: Table, name: str) -> list[str]:
    """In order, numbers by value, each under its commonest spelling."""
    spellings = table.text(name)[is_labelled(table, name)].value_counts().index
    if len(spellings) > MOST_CLASSES:
        raise UserError(
            f"{table.name}, column {name!r}: {len(spellings):,} classes. The limit is "
            f"{MOST_CLASSES:,}. If the target is an amount, choose a regression metric."
        )
    classes = list({identity(label): label for label in reversed(spellings)}.values())
    if np.isnan([_number(label) for label in classes]).any():
        return sorted(classes, key=lambda label: (label.lower(), label))
    return sorted(classes, key=lambda label: (float(label), label))


def kind_of(table: Table, name: str, metric: Metric) -> Kind:
    if metric.kinds == ("regression",):
        return "regression"
    if "regression" in metric.kinds and table.text(name).nunique() > 3:
        return "regression"
    count = len(find_classes(table, name))
    fitting = [kind for kind in metric.kinds if (kind == "binary") == (count <= 2)]
    if not fitting:
        raise UserError(
            f"{table.name}, column {name!r} has {count} classes, and {metric.name} needs two."
            + (" Choose f1_macro, f1_micro or f1_weighted." if metric.name == "f1" else "")
        )
    return fitting[0]


def describe_target(
    table: Table, name: str, metric: Metric, kind: Kind | None, order: Sequence[str], schema: Schema
) -> Target:
    """`table` holds labelled rows only. `order` is the classes' order, if the user gave one."""
    kind = kind or kind_of(table, name, metric)
    if kind not in metric.kinds:
        raise UserError(
            f"{metric.name} cannot score a {kind} task. Change the metric or data.task."
        )
    if kind == "regression":
        return _regression(table, name, metric, schema)
    classes = _ordered(find_classes(table, name), order, f"{table.name}, column {name!r}")
    if (kind == "binary") != (len(classes) == 2):
        raise UserError(f"data.task is {kind}, but {name!r} has {len(classes)} classes.")
    levels = np.array([_number(label) for label in classes])
    if kind == "ordinal" and not (np.diff(levels) > 0).all():
        if not order:
            raise UserError(
                f"{name!r} is ordinal, and the order of {listing(classes)} is unknown. "
                "Give --classes, or data.classes in params.yaml, from lowest to highest."
            )
        levels = np.arange(len(classes), dtype=float)
    codes = class_codes(table, name, classes)
    if len(respelt := np.flatnonzero(~table.text(name).isin(classes))):
        example = f"{table.text(name).iloc[respelt[0]]!r} as {classes[codes[respelt[0]]]!r}"
        remark = Remark(name, len(respelt), example, "read as another spelling of a class")
        schema.notes += summary(table.name, [remark])
    shares = np.bincount(codes, minlength=len(classes)) / len(codes)
    return Target(
        name, kind, classes, shares.tolist(), levels.tolist() if kind == "ordinal" else []
    )


def _ordered(classes: list[str], order: Sequence[str], place: str) -> list[str]:
    if len(classes) < 2:
        raise UserError(f"{place} has one class only, {classes[0]!r}. There is nothing to learn.")
    if not order:
        return classes
    spelling = {identity(label): label for label in classes}
    if sorted(map(identity, order)) != sorted(spelling):
        raise UserError(f"data.classes must list each class of {place} once: {listing(classes)}.")
    return [spelling[identity(label)] for label in order]


def _regression(table: Table, name: str, metric: Metric, schema: Schema) -> Target:
    schema.settle_numbers(table, name)
    y = encode(table, Target(name, "regression"), schema)
    undefined = {"rmsle": y < 0, "mape": y == 0}.get(metric.name, y != y)
    if undefined.any():
        row = int(undefined.argmax())
        raise UserError(f"{table.place(name, row)}: {metric.name} is undefined for {y[row]:g}.")
    if np.ptp(y) == 0:
        raise UserError(f"{table.name}, column {name!r} is {y[0]:g} in every row.")
    if y.min() < 0 or not metric.relative or metric.name == "rmsle":
        return Target(name, "regression", nonnegative=bool(y.min() >= 0))
    # A percentage error has no unit, so the 1 in log(1 + y) must come from the target itself.
    small = float(np.quantile(y[y > 0], 0.01, method="lower"))
    return Target(name, "regression", nonnegative=True, shift=small / (100 if y.min() else 1))


def spelt_as_in(sample: Table | None, target: Target) -> Target:
    """Spreadsheets save True and true as TRUE. The sample still has the competition's spelling."""
    if sample is None or sorted(target.classes) != ["FALSE", "TRUE"]:
        return target
    shown = sample.cells.iloc[0].astype(str)
    for spell in (str.title, str.lower):
        if shown.isin([spell(label) for label in target.classes]).any():
            return replace(target, classes=[spell(label) for label in target.classes])
    return target


def class_codes(table: Table, name: str, classes: Sequence[str]) -> Array:
    code = {identity(label): number for number, label in enumerate(classes)}
    of_row, spellings = pd.factorize(table.text(name))
    for at, label in enumerate(spellings):
        if identity(label) not in code:
            require_choice(label, classes, "class", table.place(name, int(np.argmax(of_row == at))))
    return np.asarray(np.array([code[identity(label)] for label in spellings])[of_row])


def encode(table: Table, target: Target, schema: Schema) -> Array:
    if target.classes:
        codes = class_codes(table, target.name, target.classes)
        return np.asarray(target.levels)[codes] if target.kind == "ordinal" else codes
    y: Array = schema.convert(table, target.name, "number").to_numpy(float)
    if not np.isfinite(y).all():
        row = int(np.argmin(np.isfinite(y)))
        value = table.text(target.name).iloc[row]
        raise UserError(f"{table.place(target.name, row)}: {value!r} is no finite number.")
    return y


def labelled_rows(table: Table, targets: Sequence[str]) -> Table:
    labelled = np.all([is_labelled(table, name) for name in targets], axis=0)
    return table if labelled.all() else replace(table, cells=table.cells[labelled], gaps=())
