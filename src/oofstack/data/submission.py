"""The submission's shape: which row of test and which prediction goes in each of its cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oofstack.common.arrays import SMALLEST_PROBABILITY, Array, all_classes, indicators
from oofstack.common.errors import UserError, listing
from oofstack.data.reading import Table
from oofstack.problem.task import Target, Task
from oofstack.settings.sections import Shape


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]
    copied: Mapping[str, str | None]
    """Columns that come from test, by their name there. None is the row's number."""
    first_number: int
    filled: Mapping[str, tuple[int, int | None]]
    """Columns of predictions: the target's position, and the class's where it has a column."""

    def fill(
        self, keys: pd.DataFrame, tasks: Sequence[Task], decided: Sequence[Array]
    ) -> pd.DataFrame:
        """`keys` has the copied columns. `decided` is in the same row order."""
        columns = {}
        for name in self.header:
            if name in self.copied:
                columns[name] = keys[name].to_numpy()
            elif name in self.filled:
                target, code = self.filled[name]
                columns[name] = _cells(tasks[target], decided[target], code)
            else:
                # A class that train lacks.
                columns[name] = np.full(len(keys), SMALLEST_PROBABILITY)
        return pd.DataFrame(columns)


def check_against_sample(written: Table, sample: Table, layout: Layout) -> None:
    """A last look at the file itself, before a submission is spent on it."""
    sample = sample.headed_like(list(written.cells))
    if list(written.cells) != list(sample.cells) or len(written.cells) != len(sample.cells):
        raise UserError(f"{written.name} has other columns or another length than {sample.name}.")
    for name in written.cells:
        cells = written.text(name)
        wrong = cells != sample.text(name) if name in layout.copied else cells == ""
        if wrong.any():
            raise UserError(
                f"{written.place(name, int(wrong.argmax()))} does not fit {sample.name}."
            )


def _cells(task: Task, decided: Array, code: int | None) -> Array:
    labels = np.array(task.target.classes, object)
    if task.metric.takes == "ranking":
        return np.array([" ".join(row) for row in labels[decided]], object)
    if task.metric.takes == "labels":
        return (
            labels[decided]
            if code is None
            else indicators(decided, len(labels))[:, code].astype(int)
        )
    return decided if code is None else all_classes(decided.reshape(len(decided), -1))[:, code]


def _simple(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=\d)\.0+$", "", name.lower()).replace("-", "minus"))


def class_columns(columns: Sequence[str], name: str, classes: Sequence[str]) -> dict[str, int]:
    """Each class's column: `LABEL`, `TARGET_LABEL` or `PREFIX_LABEL`. Empty if one has none."""
    prefixes = ["", f"{name}_", name, *re.findall(r"^.*?[_ .]", columns[0] if columns else "")]
    for spell in (str, _simple):
        by_name = {spell(column): column for column in columns}
        for prefix in prefixes:
            found = {by_name.get(spell(prefix + label)): code for code, label in enumerate(classes)}
            if None not in found and len(found) == len(classes):
                return {str(column): code for column, code in found.items()}
    return {}


def usual_shape(tasks: Sequence[Task], columns: Sequence[str] | None) -> Shape:
    """`columns` are the sample's columns of predictions, if there is a sample."""
    if columns is not None:
        return "per_class" if len(columns) > len(tasks) else "per_target"
    needs_columns = tasks[0].metric.takes == "probabilities" and tasks[0].target.width > 1
    return "per_class" if needs_columns else "per_target"


def prediction_columns(
    tasks: Sequence[Task], columns: Sequence[str] | None, shape: Shape
) -> dict[str, tuple[int, int | None]]:
    targets = [task.target for task in tasks]
    if shape == "per_class":
        return _per_class(targets, columns)
    if tasks[0].metric.takes == "probabilities" and any(target.width > 1 for target in targets):
        raise UserError(
            f"{tasks[0].metric.name} needs a column for each class, and the submission has "
            "one column for the target. Is the metric right?"
        )
    if columns is None:
        return {target.name: (at, None) for at, target in enumerate(targets)}
    if len(columns) != len(targets):
        raise UserError(
            f"the sample has the columns {listing(columns)} for {len(targets)} target(s): "
            f"{listing(target.name for target in targets)}. Check --target, or data.target."
        )
    by_name = {_simple(column): column for column in columns}
    named = [by_name.get(_simple(target.name)) for target in targets]
    matched = named if None not in named and len(set(named)) == len(named) else columns
    return {str(column): (at, None) for at, column in enumerate(matched)}


def _per_class(
    targets: Sequence[Target], columns: Sequence[str] | None
) -> dict[str, tuple[int, int | None]]:
    filled: dict[str, tuple[int, int | None]] = {}
    for at, target in enumerate(targets):
        prefix = f"{target.name}_" if len(targets) > 1 else ""
        free = [
            c for c in columns or [prefix + label for label in target.classes] if c not in filled
        ]
        found = class_columns(free, target.name, target.classes)
        if not found:
            raise UserError(
                f"the sample's columns {listing(free)} do not match the target {target.name!r}"
                + (f", whose classes are {listing(target.classes)}." if target.classes else ".")
            )
        filled |= {column: (at, code) for column, code in found.items()}
    return filled
