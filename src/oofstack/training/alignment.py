"""Putting what a step returned on the rows that it belongs to, or refusing it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.errors import UserError
from oofstack.training.step import Step

Made = dict[str, Any]
"""Columns by name, each a Series indexed from 0 or an array of floats."""


def aligned(values: Any, frame: pd.DataFrame) -> Any:
    """A Series or DataFrame in the order of the rows of `frame`. Others as they are."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if len(values) != len(frame):
        raise UserError(f"it was given {len(frame):,} rows and returned {len(values):,}.")
    # A grouped operation puts its keys in front of the rows' own index.
    labels = values.index.get_level_values(-1)
    wanted = pd.Index(frame[labels.name]) if labels.name in frame else frame.index
    if labels.equals(wanted):
        return values.set_axis(frame.index)
    if labels.is_unique and wanted.is_unique and (rows := labels.get_indexer(wanted)).min() >= 0:
        return values.iloc[rows].set_axis(frame.index)
    raise UserError(
        "its result's index does not say which row each value belongs to. Keep the rows' index, "
        "or return `.to_numpy()` if the values are in the rows' order."
    )


def transformed(step: Step, rows: Any, frame: pd.DataFrame) -> tuple[Made, list[str]]:
    """`rows` is what the step's `encode` made of `frame`."""
    result = step.transform(rows)
    if step.replaces and isinstance(rows, pd.DataFrame) and rows.index.equals(frame.index):
        now = {name: rows[name] for name in rows.columns.intersection(frame.columns)[:5]}
        _require_same_order(now, frame, changed_columns(now, frame), None)  # Sorted in place?
    return _as_columns(result, frame)


def _as_columns(result: Any, frame: pd.DataFrame) -> tuple[Made, list[str]]:
    """A step's columns for the rows of `frame`, as Series or float arrays, and those it drops."""
    if isinstance(result, pd.Series):
        result = result.to_frame()
    if isinstance(result, pd.DataFrame):
        require_distinct_names(result)
        result = aligned(result, frame)
    elif not isinstance(result, Mapping):
        raise UserError(f"it must return a DataFrame or a dict, not {type(result).__name__}.")
    given = {str(name): values for name, values in result.items()}
    made = {name: _column(values, frame) for name, values in given.items() if values is not None}
    dropped = [name for name in given if name not in made]
    return made, dropped


def require_distinct_names(result: pd.DataFrame) -> None:
    if result.columns.has_duplicates:
        raise UserError(f"it returned {result.columns[result.columns.duplicated()][0]!r} twice.")


def _column(values: Any, frame: pd.DataFrame) -> Any:
    if (
        isinstance(values, np.ndarray)
        and values.dtype.kind == "f"
        and values.shape == (len(frame),)
    ):
        return values  # A Series for each would cost a small table more than the step did.
    if np.ndim(values) and len(values) != len(frame):
        raise UserError(f"it was given {len(frame):,} rows and returned {len(values):,}.")
    return tidied(pd.Series(aligned(values, frame), frame.index, copy=False))


def tidied(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype != object:
        return column
    # Blanks and `apply` leave numbers and dates as objects, which would become categories.
    kind = types.infer_dtype(column)
    if kind in ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return column.where(column.notna()).astype(float)
    return pd.to_datetime(column) if kind == "date" else column.infer_objects()


def changed_columns(made: Made, given: pd.DataFrame) -> list[str]:
    return [n for n in made if n not in given or not given[n].equals(pd.Series(made[n]))]


def require_sound_replacements(made: Made, given: pd.DataFrame, id_name: str | None) -> list[str]:
    """For a step that may replace columns. Returns those that are new or changed."""
    changed = changed_columns(made, given)
    _require_same_order(made, given, changed, id_name)
    _require_something_left(made, given, changed)
    return changed


def _require_same_order(
    made: Made, given: pd.DataFrame, changed: list[str], id_name: str | None
) -> None:
    """Sorting or merging and then resetting the index would part the rows from their labels."""
    moved = [n for n in changed if n in given and _is_shuffled(pd.Series(made[n]), given[n])]
    if id_name in moved or len(moved) > 1:
        raise UserError("it changed the order of the rows. Keep their index, or their order.")


def _require_something_left(made: Made, given: pd.DataFrame, changed: list[str]) -> None:
    for name in changed:
        if name in given and pd.isna(made[name]).all() and given[name].notna().any():
            raise UserError(
                f"it made the column {name!r} blank in every row. If it needs the target, "
                "give it `sees: labels`."
            )


def _is_shuffled(new: pd.Series, old: pd.Series) -> bool:
    ours, theirs = (pd.util.hash_pandas_object(each, index=False).to_numpy() for each in (new, old))
    return bool((ours != theirs).any() and (np.sort(ours) == np.sort(theirs)).all())
