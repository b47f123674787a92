"""A pair of predictions made elsewhere: a teammate's, or a public notebook's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing
from oofstack.data import ids
from oofstack.data.reading import Table, from_frame, read_table
from oofstack.data.schema import Schema
from oofstack.data.submission import class_columns
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task, by_target

FOLD = "fold"
NAMES = {"oof": ("oof", "train"), "test": ("test", "sub", "pred")}


def pair_files(folder: Path) -> tuple[Path, Path]:
    files = sorted(path for path in folder.glob("*") if path.is_file() and path.name[0] != ".")
    found: list[Path] = []
    for part, words in NAMES.items():
        named = ([f for f in files if word in f.name.lower() and f not in found] for word in words)
        matches = next(filter(None, named), [])
        if len(matches) != 1:
            raise UserError(f"{folder} needs one file named like {part}.csv, .parquet or .npy.")
        found += matches
    return found[0], found[1]


def read_outside_pair(
    folder: Path, problem: Problem, train_ids: pd.Series, test_ids: pd.Series
) -> tuple[Pair, bool]:
    """The pair, and whether a `fold` column shows it to have been made on our folds."""
    oof_table, test_table = map(_read, pair_files(folder))
    return checked_pair(oof_table, test_table, problem, train_ids, test_ids)


def checked_pair(
    oof: Table, test: Table, problem: Problem, train_ids: pd.Series, test_ids: pd.Series
) -> tuple[Pair, bool]:
    covered = problem.folds.covered
    oof, test = (
        _aligned(oof, train_ids, covered),
        _aligned(test, test_ids, np.arange(len(test_ids))),
    )
    if verified := FOLD in oof.cells:
        theirs, ours = oof.text(FOLD).to_numpy(), problem.folds.first_fold[covered]
        if not len(set(zip(theirs, ours, strict=True))) == len(set(theirs)) == len(set(ours)):
            raise UserError(
                f"{oof.name} was made on other folds. Share yours with `oofstack folds`, "
                "or remove its `fold` column to take it unverified."
            )
    values = [_values(table, problem.tasks) for table in (oof, test)]
    return Pair(problem.spread(values[0]), values[1]), verified


def _read(path: Path) -> Table:
    if path.suffix != ".npy":
        return read_table(path)
    try:
        return as_table(path.name, np.load(path, allow_pickle=False))
    except (ValueError, EOFError) as error:
        raise UserError(f"{path.name} holds no array of numbers.") from error


def as_table(name: str, values: Array | pd.Series | pd.DataFrame) -> Table:
    if isinstance(values, pd.DataFrame):
        return from_frame(name, values)
    frame = pd.DataFrame(np.asarray(values).reshape(len(values), -1))
    return from_frame(name, frame.add_prefix("#"))


def _aligned(table: Table, own: pd.Series, needed: Array) -> Table:
    """The needed rows, by id where the table has ours and else by position, without the id."""
    key = next(
        (name for name in table.cells if name.lower() in (str(own.name).lower(), "id")), None
    )
    if key is not None and (own.name != ids.ROW_NUMBER or key == ids.ROW_NUMBER):
        ids.require_unique(table, key)
        wanted = own.iloc[needed].astype(str)
        rows = pd.Index(table.text(key)).get_indexer(wanted)
        if (rows < 0).any():
            raise UserError(f"{table.name} lacks the ids {listing(wanted[rows < 0], 5)}.")
    elif len(table.cells) in (len(own), len(needed)):
        rows = needed if len(table.cells) == len(own) else np.arange(len(needed))
    else:
        raise UserError(f"{table.name} has {len(table.cells):,} rows, and {len(own):,} are needed.")
    kept = [name for name in table.cells if name != key and not name.startswith("Unnamed: ")]
    return Table(table.name, table.cells[kept].iloc[rows], table.separator)


def _values(table: Table, tasks: Sequence[Task]) -> Array:
    names = _prediction_columns(table, tasks)
    values = np.column_stack([Schema().convert(table, name, "number") for name in names]).astype(
        float
    )
    is_probability = np.repeat(
        [task.target.has_probabilities for task in tasks], [task.target.width for task in tasks]
    )
    problems = {
        "is no finite number": ~np.isfinite(values),
        "is no probability": is_probability & ((values < -1e-6) | (values > 1 + 1e-6)),
    }
    for fault, cells in problems.items():
        if cells.any():
            row, column = np.argwhere(cells)[0]
            value = table.text(names[column]).iloc[row]
            raise UserError(f"{table.place(names[column], row)}: {value!r} {fault}.")
    parts = zip(tasks, by_target(tasks, values), strict=True)
    return np.hstack([task.bounded(part) for task, part in parts])


def _prediction_columns(table: Table, tasks: Sequence[Task]) -> list[str]:
    names, target = (
        [name for name in table.cells if name.partition("_repeat_")[0] != FOLD],
        tasks[0].target,
    )
    ours = [column for task in tasks for column in task.target.columns]
    if len(tasks) == 1 and len(names) > 1 and target.name in names:
        names.remove(target.name)  # The true labels, which notebooks often save beside the guesses.
    if set(ours) <= set(names):
        return ours
    unnamed = all(name.startswith("#") for name in names)
    if len(tasks) == 1 and target.has_probabilities and len(names) >= len(target.classes):
        by_class = class_columns(names, target.name, target.classes)
        in_order = list(by_class) or (
            names if unnamed and len(names) == len(target.classes) else []
        )
        if in_order:
            return in_order[-target.width :]
    if len(names) == len(ours) and (unnamed or len(ours) == 1):
        return names
    raise UserError(f"{table.name} has the columns {listing(names)}. It needs {listing(ours)}.")
