"""Putting what a step returned on the rows that it belongs to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.errors import UserError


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


def as_columns(result: Any, frame: pd.DataFrame) -> tuple[dict[str, Any], list[str]]:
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
