"""Recognising an original data set: another table with train's columns and target."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.common.formatting import figure
from oofstack.data import labels
from oofstack.data.copies import own_rows_in
from oofstack.data.reading import Table, read_table
from oofstack.data.schema import Schema
from oofstack.problem.task import Task
from oofstack.settings.sections import Settings

LEAST_SHARE_OF_COLUMNS = 0.7
TIMES_THE_RANGE = 4
MOST_TIMES_TRAIN = 20
ALWAYS_READ_BYTES = 20_000_000


def outside_table(file: Path, columns: Sequence[str], targets: Sequence[str]) -> Table:
    """Its labelled rows, with columns spelt as train's."""
    like = Table("", pd.DataFrame(columns=[*columns, *targets]))
    table = read_table(file).renamed_like(like)
    for target in targets:
        require_choice(target, list(table.cells), "column", table.name)
    return labels.labelled_rows(table, targets)


def find_originals(
    folder: Path,
    files: Sequence[str],
    settings: Settings,
    rows: tuple[pd.DataFrame, pd.DataFrame],
    tasks: Sequence[Task],
    ys: Sequence[Array],
    schema: Schema,
) -> dict[str, str | None]:
    """Those files that look like one, each with the reason not to use it, if there is one.

    `rows` are train's and test's.
    """
    train, test = (frame.drop(columns=settings.hidden, errors="ignore") for frame in rows)
    largest = MOST_TIMES_TRAIN * (folder / settings.data.train).stat().st_size + ALWAYS_READ_BYTES
    found: dict[str, str | None] = {}
    for file in files:
        if file in settings.data.files or (folder / file).stat().st_size > largest:
            continue
        try:
            table = outside_table(folder / file, list(train), settings.data.target)
        except UserError:
            continue
        shared = table.cells.columns.intersection(train.columns)
        if table.cells.empty or len(shared) < LEAST_SHARE_OF_COLUMNS * train.shape[1]:
            continue
        try:
            targets = zip(tasks, ys, strict=True)
            unlike = [_unlike(t, labels.encode(table, t.target, schema), y) for t, y in targets]
            typed = schema.apply(table, list(train), say=lambda notes: None)
            found[file] = next(filter(None, unlike), None) or own_rows_in(typed, train, test)
        except UserError as error:
            found[file] = str(error).rstrip(".")
        if settings.folds.time is not None:
            found[file] = found[file] or "the folds go forward in time"
    return found


def _unlike(task: Task, theirs: Array, ours: Array) -> str | None:
    """A target in another unit, or with a code such as -999 for no value, would spoil any model."""
    if task.target.has_probabilities:
        return None
    with np.errstate(all="ignore"):
        scaled, usual = task.to_model_scale(theirs), task.to_model_scale(ours)
    is_within = (abs(scaled - np.median(usual)) <= TIMES_THE_RANGE * np.ptp(usual)).all()
    if is_within and TIMES_THE_RANGE * scaled.std() >= usual.std():
        return None
    ranges = (f"{figure(each.min())} to {figure(each.max())}" for each in (theirs, ours))
    return f"its {task.target.name!r} runs from {', and that of train from '.join(ranges)}"
