"""Recognising an original data set: another table with train's columns and target."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError, require_choice
from oofstack.common.keys import Keys
from oofstack.data import labels
from oofstack.data.reading import Table, read_table
from oofstack.data.schema import Schema
from oofstack.problem.task import Task
from oofstack.settings.sections import Settings

LEAST_SHARE_OF_COLUMNS = 0.7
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
            for task in tasks:
                labels.encode(table, task.target, schema)
            typed = schema.apply(table, list(train), say=lambda notes: None)
            found[file] = _objection(typed, train, test)
        except UserError as error:
            found[file] = str(error).rstrip(".")
        if settings.folds.time is not None:
            found[file] = found[file] or "the folds go forward in time"
    return found


def _objection(table: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """A copy of train, even a cleaned one, would give held-out labels away."""
    names = [name for name in train if name in table]
    of_table, of_train, of_test = Keys(table), Keys(train), Keys(test)
    noise = 0.02 + 2 / min(len(train), len(test)) ** 0.5

    def share(keys: Keys, among: Keys, columns: list[str]) -> float:
        return float(np.mean(pd.Series(keys(columns)).isin(among(columns))))

    if share(of_test, of_table, names) > share(of_test, of_train, names) + 0.2:
        return "it has the labels of test's own rows"
    for columns in _parts(names):
        if share(of_train, of_table, columns) > share(of_test, of_table, columns) + noise:
            return "it has train's own rows, and would give their labels away"
    return None


def _parts(names: list[str]) -> Iterator[list[str]]:
    half = (len(names) + 1) // 2
    yield from (names, names[:half], names[-half:], names[::2], names[1::2] or names)
    yield from ([name] for name in names[:100])
