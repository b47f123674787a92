"""A pair of predictions made elsewhere: a teammate's, or a public notebook's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, listing
from oofstack.data import ids
from oofstack.data.notes import to_stderr
from oofstack.data.reading import Table, from_frame, read_table
from oofstack.data.schema import Schema
from oofstack.data.submission import class_columns
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import Target, Task, by_target

FOLD = "fold"
UNNAMED = "Unnamed: "
LABELS_COMPARED = 5000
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
    to_stderr([*oof.notes, *test.notes])
    oof = _without_labels(_aligned(oof, train_ids, covered), problem)
    test = _aligned(test, test_ids, np.arange(len(test_ids)))
    if verified := FOLD in oof.cells:
        theirs = oof.text(FOLD).to_numpy()
        ours = problem.folds.first_fold[covered]
        if not len(set(zip(theirs, ours, strict=True))) == len(set(theirs)) == len(set(ours)):
            raise UserError(
                f"{oof.name} was made on other folds. Share yours with `oofstack folds`, "
                "or remove its `fold` column to take it unverified."
            )
    test = test.only([n for n in test.cells if test.has_values(n)])
    values = [_values(table, problem.tasks) for table in (oof, test)]
    return Pair(problem.spread(values[0]), values[1]), verified


def _read(path: Path) -> Table:
    if path.suffix in (".parquet", ".pq"):  # The reader would drop an unnamed index.
        with blaming(path.name):
            return as_table(path.name, pd.read_parquet(path))
    if path.suffix != ".npy":
        return read_table(path)
    try:
        return as_table(path.name, np.load(path, allow_pickle=False))
    except (ValueError, EOFError) as error:
        raise UserError(f"{path.name} holds no array of numbers.") from error


def as_table(name: str, values: Array | pd.Series | pd.DataFrame) -> Table:
    if isinstance(values, pd.Series):
        values = values.to_frame("#0")
    if not isinstance(values, pd.DataFrame):
        values = pd.DataFrame(np.asarray(values).reshape(len(values), -1)).add_prefix("#")
    return from_frame(name, values.rename_axis(values.index.name or UNNAMED + "index"))


def _aligned(table: Table, own: pd.Series, needed: Array) -> Table:
    """The needed rows, without their keys: by id, else by an unnamed index, else by position."""
    key = next((n for n in table.cells if n.lower() in (str(own.name).lower(), "id")), None)
    unnamed = [name for name in table.cells if name.startswith(UNNAMED)]
    if key is not None and (own.name != ids.ROW_NUMBER or key == ids.ROW_NUMBER):
        rows = _rows_by_id(table, key, own.iloc[needed])
    elif len(table.cells) in (len(own), len(needed)):
        held = own if len(table.cells) == len(own) else own.iloc[needed]
        index = next(filter(None, [key, *unnamed]), None)
        rows = _rows_by_index(table, index, held) if index else np.arange(len(held))
        rows = rows[needed] if len(held) == len(own) else rows
    else:
        raise UserError(f"{table.name} has {len(table.cells):,} rows, and {len(own):,} are needed.")
    kept = [name for name in table.cells if name != key and name not in unnamed]
    return Table(table.name, table.cells[kept].iloc[rows], table.separator)


def _rows_by_id(table: Table, key: str, own: pd.Series) -> Array:
    ids.require_unique(table, key)
    wanted = own.astype(str)
    rows: Array = pd.Index(table.text(key)).get_indexer(wanted)
    if (rows < 0).any():
        raise UserError(f"{table.name} lacks the ids {listing(wanted[rows < 0], 5)}.")
    return rows


def _rows_by_index(table: Table, index: str, own: pd.Series) -> Array:
    """pandas saves its index with no name. It holds the ids, or the rows' first positions."""
    labels = ids.exact_ids(table, index)
    are_numbers = labels.dtype == np.int64 and labels.is_unique
    from_zero = are_numbers and labels.min() == 0 and labels.max() == len(labels) - 1
    if not from_zero and set(labels.astype(str)) == set(own.astype(str)):
        return _rows_by_id(table, index, own)
    if not are_numbers:
        raise UserError(
            f"{table.name}: its unnamed index holds neither the ids nor one number for each row, "
            f"so its rows cannot be matched. Save it with the column {own.name!r}."
        )
    return np.argsort(labels.to_numpy())


def _without_labels(oof: Table, problem: Problem) -> Table:
    """Notebooks often save the true labels beside their guesses, under any name."""
    # Where there is a column too many, labels that were rounded count too.
    wanted = sum(task.target.width for task in problem.tasks)
    tolerance = 0.01 if len(set(oof.cells) - {FOLD}) > wanted else 1e-5
    head = Table(oof.name, oof.cells.iloc[:LABELS_COMPARED])
    copies = [
        name
        for name in oof.cells
        for task, y in zip(problem.tasks, problem.ys, strict=True)
        if _are_labels(head.text(name), task.target, y[problem.folds.covered], tolerance)
    ]
    if not set(oof.cells) - {*copies, FOLD}:
        raise UserError(f"{oof.name} holds the true labels, and no predictions.")
    return oof.only([name for name in oof.cells if name not in copies])


def _are_labels(cells: pd.Series, target: Target, y: Array, tolerance: float) -> bool:
    y = y[: len(cells)]
    if target.classes and (np.array(target.classes)[target.codes(y)] == cells).all():
        return True
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    return bool(np.allclose(numbers, y, rtol=0, atol=tolerance * y.std()))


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
            row, column = np.argwhere(cells)[0].tolist()
            value = table.text(names[column]).iloc[row]
            raise UserError(f"{table.place(names[column], row)}: {value!r} {fault}.")
    parts = zip(tasks, by_target(tasks, values), strict=True)
    return np.hstack([task.bounded(part) for task, part in parts])


def _prediction_columns(table: Table, tasks: Sequence[Task]) -> list[str]:
    names = [name for name in table.cells if name.partition("_repeat_")[0] != FOLD]
    target = tasks[0].target
    ours = [column for task in tasks for column in task.target.columns]
    # Beside another column, one with the target's name may hold rounded or transformed labels.
    if set(ours) <= set(names) and (len(ours) > 1 or len(names) == 1):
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
    raise UserError(
        f"{table.name} has the columns {listing(names)}. "
        f"It needs the predictions alone, as {listing(ours)}."
    )
