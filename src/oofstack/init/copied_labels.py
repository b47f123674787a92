"""Columns of a side table that are the labels under another name."""

from collections.abc import Sequence

import pandas as pd

from oofstack.common.arrays import Array

LEAST_ROWS = 20
MOST_CLASSES = 50


def copies_of_labels(columns: pd.DataFrame, ys: Sequence[Array]) -> list[str]:
    return [name for name in columns if any(_is_copy(columns[name], pd.Series(y)) for y in ys)]


def _is_copy(column: pd.Series, y: pd.Series) -> bool:
    """In another unit, or with other words for the classes."""
    y = y[column.notna()]
    column = column.dropna()
    values = y.nunique()
    if len(y) < LEAST_ROWS or values < 2 or column.nunique() < 2:
        return False
    if values <= MOST_CLASSES and column.nunique() <= values:
        misses = len(y) - y.groupby(column).value_counts().groupby(level=0).max().sum()
        return bool(misses <= 0.01 * (len(y) - y.value_counts().max()))
    return column.dtype.kind in "iuf" and bool(abs(column.rank().corr(y.rank())) > 0.9995)
