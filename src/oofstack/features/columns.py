"""Choosing a step's columns."""

from collections.abc import Callable
from typing import Annotated, Any

import pandas as pd
from pandas.api import types

from oofstack.common.arrays import sample_rows
from oofstack.common.errors import require_choice
from oofstack.settings.fields import Between, Many, Text, as_list
from oofstack.training.step import Context, Step

MOST_NEW_CELLS = 24_000_000
"""What one automatic step may add, so that memory stays bounded however long the table is."""


Names = Many[Text] | None
Combinations = Many[Many[Text]] | None
Count = Annotated[int, Between(0, 10**6)]


class ColumnStep(Step):
    """A step that works on the columns it is given, or else finds suitable ones."""

    takes_categories = True

    def __init__(self, columns: Names = None) -> None:
        self.columns: Any = columns

    def choose(
        self, frame: pd.DataFrame, context: Context, suits: Callable[[pd.Series], bool]
    ) -> list[str]:
        if self.columns is None:
            return [name for name in visible(frame, context) if suits(frame[name])]
        return named(frame, self.columns)


def named(frame: pd.DataFrame, columns: Any) -> list[str]:
    names = [str(name) for name in as_list(columns)]
    for name in names:
        require_choice(name, frame.columns, "column", "columns")
    return names


def visible(frame: pd.DataFrame, context: Context) -> list[str]:
    return [name for name in frame if name not in context.hidden]


def room(frame: pd.DataFrame, most: int) -> int:
    """How many columns a step may add."""
    return min(most, max(4, MOST_NEW_CELLS // len(frame)))


def is_number(column: pd.Series) -> bool:
    return bool(types.is_numeric_dtype(column))


def is_date(column: pd.Series) -> bool:
    return bool(types.is_datetime64_any_dtype(column))


def is_text(column: pd.Series) -> bool:
    return not (is_number(column) or is_date(column) or types.is_timedelta64_dtype(column))


def days(times: pd.Series) -> pd.Series:
    """A duration in days, or a date as the days since 2000."""
    if is_date(times):
        times = times.dt.tz_localize(None) - pd.Timestamp("2000-01-01")
    return times / pd.Timedelta(days=1)


def glimpse(column: pd.Series, rows: int = 20_000) -> pd.Series:
    """Enough filled values to tell what kind of column this is."""
    return column.iloc[sample_rows(len(column), rows)].dropna()


def is_prose(column: pd.Series) -> bool:
    if not is_text(column):
        return False
    values = glimpse(column, 2000).astype(str).drop_duplicates()
    return len(values) > 30 and bool(values.str.count(r"\s+").mean() >= 4)
