"""Columns of a side table that are the labels, or totals of them, under another name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array

LEAST_ROWS = 20
MOST_CLASSES = 50


def copies_of_labels(columns: pd.DataFrame, ys: Sequence[Array]) -> list[str]:
    return [name for name in columns if any(_is_copy(columns[name], pd.Series(y)) for y in ys)]


def totals_of_labels(columns: pd.DataFrame, keys: Array, ys: Sequence[Array]) -> list[str]:
    """Those that are the sum or the mean of train's own labels for each key, however rounded."""
    numbers = columns.select_dtypes("number").groupby(keys).first()
    totals = [pd.Series(y).groupby(keys).agg(how) for y in ys for how in ("sum", "mean")]
    return [name for name in numbers if any(_is_rounded(numbers[name], each) for each in totals)]


def _is_rounded(column: pd.Series, total: pd.Series) -> bool:
    total = total[column.notna()]
    column = column.dropna()
    digits = next((n for n in range(6) if np.allclose(column, column.round(n), 0, 1e-9)), 6)
    slack = 0.51 * 10.0**-digits
    is_telling = (column - column.median()).abs() > slack
    if is_telling.sum() < LEAST_ROWS / 2 or not total.std() > slack:
        return False
    is_equal = (column - total).abs() <= slack + 1e-6 * total.abs()
    return bool(min(is_equal.mean(), is_equal[is_telling].mean()) > 0.9)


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
