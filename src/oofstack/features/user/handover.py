"""Handing rows to the user's code, and checking what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from oofstack.common.errors import UserError

Shelf = dict[str, Any]
"""Other tables by file name. Steps share one, and its owner fills it before they run."""
Encoder = Callable[[pd.DataFrame], pd.DataFrame]
"""Gives the new columns for any rows."""


@dataclass(frozen=True)
class Bound:
    """A function with its options and its other tables."""

    function: Callable[..., Any]
    options: Mapping[str, Any]
    tables: Mapping[str, str]
    shelf: Shelf

    def __call__(self, *arguments: Any) -> Any:
        tables = {name: self.shelf[file].copy() for name, file in self.tables.items()}
        return self.function(*arguments, **self.options, **tables)


def as_written(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with plain text in place of categories, as users' code expects."""
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), str)).reset_index(drop=True)


def checked(result: Any, rows: int) -> pd.DataFrame:
    if isinstance(result, pd.Series | dict):
        result = pd.DataFrame(result)
    if not isinstance(result, pd.DataFrame):
        raise UserError(f"it must return a DataFrame, not {type(result).__name__}.")
    if len(result) != rows:
        raise UserError(f"it was given {rows:,} rows and returned {len(result):,}.")
    if result.columns.has_duplicates:
        raise UserError(f"it returned {result.columns[result.columns.duplicated()][0]!r} twice.")
    if result.index.sort_values().equals(pd.RangeIndex(rows)):
        result = result.sort_index()
    return result.infer_objects().rename(columns=str).reset_index(drop=True)


def changed_columns(result: pd.DataFrame, given: pd.DataFrame) -> list[str]:
    return [name for name in result if name not in given or not result[name].equals(given[name])]
