"""Whether a column holds numbers, dates or text, by the evidence of all its cells."""

from collections.abc import Sequence

import pandas as pd
from pandas.api import types

from oofstack.common.arrays import sample_rows
from oofstack.data import dates, levels, numbers
from oofstack.data.columns import Column
from oofstack.data.reading import Table
from oofstack.settings.sections import ColumnType

LEAST_DISTINCT = 10
MAY_BE_A_VALUE = "(?i)[0-9\uff10-\uff19]|true|false|inf"
FEW_WORDS = 5
VALUES_PER_WORD = 5


def likely_kind(tables: Sequence[Table], name: str) -> ColumnType:
    """The kind worth trying, from a sample of the first file that has anything in the column."""
    for table in tables:
        column = table.cells[name]
        if types.is_numeric_dtype(column):
            return "number"
        if types.is_datetime64_any_dtype(column):
            return "date"
        if column.iloc[:200].str.fullmatch(r"-?\d+(\.\d+)?").all():
            return "number"
        values = column[~numbers.is_missing(column.fillna(""))]
        if values.empty:
            continue
        sample = values.iloc[sample_rows(len(values), 300)]
        if not sample.str.contains(MAY_BE_A_VALUE).any():
            return "text"
        counts = sample.value_counts()
        spellings = counts.index.to_series()
        if _are_most(counts, dates.looks_like_dates(spellings)):
            return "date"
        return "number" if _are_most(counts, numbers.looks_like_numbers(spellings)) else "text"
    return "text"


def _are_most(counts: pd.Series, chosen: pd.Series) -> bool:
    """Of the cells or of their spellings: one word may fill most of a column of numbers."""
    return bool(chosen.mean() > 0.5 or counts[chosen].sum() > counts.sum() / 2)


def _is_odd_cell(count: int, among: int) -> bool:
    return count == 1 and among >= LEAST_DISTINCT


def words_are_exceptions(columns: Sequence[Column]) -> bool:
    """Whether the words fill few cells, or have few spellings among many values."""
    if all(column.words.empty for column in columns):
        return True
    words = pd.concat([column.words for column in columns])
    if columns[0].reading.kind == "date":
        words = words[~words.str.contains(dates.OPEN_END)]
    count = len(words)
    values = pd.concat([column.values for column in columns])
    filled = values.count() + count
    if count <= numbers.ODD_SHARE * filled or _is_odd_cell(count, filled):
        return True
    distinct = values.nunique()
    spellings = words.nunique()
    return bool(
        distinct >= LEAST_DISTINCT and spellings <= max(FEW_WORDS, distinct / VALUES_PER_WORD)
    )


def codes_among(column: Column) -> pd.Series:
    """The cells that show a column of numbers to hold codes, which reading them would merge.

    Spellings that are merged all the same are remarked on.
    """
    if column.reading.kind != "number":
        return column.words.iloc[:0]
    values = column.values
    text = column.table.cells[column.name]
    if max(values.max(), -values.min()) >= numbers.EXACT_IN_FLOAT:
        cells = column.table.text(column.name)[values.notna()]
        long = cells[values.dropna().abs() >= numbers.EXACT_IN_FLOAT]
        if cells.str.fullmatch(r"-?\d+").all() and not _is_odd_cell(len(long), len(cells)):
            return long
    if types.is_numeric_dtype(text):
        return column.words.iloc[:0]
    twins = levels.padded_twins(text, types.is_integer_dtype(values))
    if twins.empty:
        return twins
    # Amounts have fractions such as .05 and .00, or a sign. Sections and versions do not.
    are_amounts = text.str.contains(r"\.0\d|^-\d").any()
    dotted = twins.str.contains(".", regex=False)
    repeated = twins.duplicated(keep=False) | (len(text) < LEAST_DISTINCT)
    codes = twins[~dotted | (repeated & (not are_amounts))]
    if len(codes) and not _is_odd_cell(len(codes), len(text)):
        return codes
    column.remark(twins, "read as the same number as a shorter spelling", with_value=True)
    return twins.iloc[:0]
