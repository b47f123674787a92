"""One column of one file, under the reading that earlier files gave it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.data import conventions, dates, levels, numbers
from oofstack.data.conventions import Conventions
from oofstack.data.notes import Remark
from oofstack.data.reading import Table
from oofstack.settings.sections import ColumnType


@dataclass(frozen=True)
class Reading:
    """All that is needed to read a column's cells again, however few there are."""

    kind: ColumnType
    decimals: dict[str, str] = field(default_factory=dict)
    """The decimal mark, by the separator of the file in which it was seen."""
    dayfirst: dict[str, bool] = field(default_factory=dict)
    """Whether the day comes first, by what stands between day and month."""
    first_year: int | None = None
    """Two-digit years lie in the hundred years from this one."""
    levels: list[str] | None = None
    """The values of a category, or the words among numbers or dates."""
    words: str | None = None
    """The name of the column that keeps those words."""


@dataclass
class Column:
    table: Table
    name: str
    values: pd.Series
    reading: Reading
    """With what this file added to it."""
    remarks: list[Remark] = field(default_factory=list)
    doubt: str | None = None
    """Why the values cannot be trusted. It matters only if the column is of this kind."""

    def __post_init__(self) -> None:
        self.words = pd.Series(dtype=str)
        """The cells that hold something, and are no number or date."""
        if self.reading.kind != "text" and self.values.hasnans:
            cells = self.table.cells[self.name][self.values.isna()].dropna().astype(str)
            cells = cells[cells != ""]
            missing = numbers.is_missing(cells)
            self.words = cells[~missing]
            self.remark(cells[missing], "read as missing")

    def remark(self, cells: pd.Series, what: str, with_value: bool = False) -> None:
        """`cells` are a part of the column's text."""
        if len(cells):
            value = f" as {self.values.loc[cells.index[:1]].iloc[0]}" if with_value else ""
            self.remarks.append(Remark(self.name, len(cells), f"{cells.iloc[0]!r}{value}", what))

    def remark_on(self, spellings: pd.Series, what: str) -> None:
        if len(spellings):
            text = self.table.text(self.name)
            self.remark(text[text.isin(spellings)], what, with_value=True)


def read_column(table: Table, name: str, reading: Reading, known: Conventions) -> Column:
    if reading.kind == "number":
        return _numbers(table, name, reading, known)
    if reading.kind == "date":
        return _dates(table, name, reading, known)
    return _text(table, name, reading)


def _numbers(table: Table, name: str, reading: Reading, known: Conventions) -> Column:
    cells = table.cells[name]
    if types.is_numeric_dtype(cells):
        values = cells if cells.dtype == np.int64 else cells.astype(float)
        return Column(table, name, values, replace(reading, decimals={",": "."} | reading.decimals))
    numerals = numbers.Numerals(table.text(name))
    mark = conventions.decimal_mark(numerals, table, reading.decimals, known)
    if mark:
        reading = replace(reading, decimals={table.separator: mark} | reading.decimals)
    column = Column(table, name, numerals.values(mark), reading)
    if mark is None and len(doubtful := numerals.doubtful()):
        column.doubt = _two_ways(table, name, doubtful.iloc[0], "decimal", ". or ,")
    if not numerals.is_plain(mark):
        odd = numerals.only_under(numbers.OTHER_MARK[mark or "."]) if mark else cells.iloc[:0]
        column.remark_on(odd, "read with another decimal mark than the rest")
        read = numerals.text[column.values.notna() & ~numerals.text.isin(odd)]
        column.remark(read[~read.str.fullmatch(numbers.PLAIN)], "read as numbers", with_value=True)
        if mark == ",":
            column.remark_on(numerals.doubtful("."), "read as thousands")
    return column


def _dates(table: Table, name: str, reading: Reading, known: Conventions) -> Column:
    if types.is_datetime64_any_dtype(table.cells[name]):
        return Column(table, name, dates.real_dates(table.cells[name]), reading)
    datings = dates.Datings(table.text(name))
    dayfirst = conventions.day_comes_first(datings, table, reading.dayfirst, known)
    orders = dict(reading.dayfirst)
    if (
        datings.mark
        and dayfirst is not None
        and orders.setdefault(datings.mark, dayfirst) != dayfirst
    ):
        del orders[datings.mark]  # Train and test differ, so neither speaks for new rows.
    first_year = reading.first_year or datings.first_year()
    reading = replace(reading, dayfirst=orders, first_year=first_year)
    column = Column(table, name, datings.values(dayfirst, first_year), reading)
    if dayfirst is not None:
        odd = datings.only_under(not dayfirst)
        column.remark_on(odd, "read with day and month in another order than the rest")
    elif len(doubtful := datings.doubtful()):
        column.doubt = _two_ways(table, name, doubtful.iloc[0], "dayfirst", "true or false")
        shown = [*datings.only_under(True)[:1], *datings.only_under(False)[:1]]
        column.doubt += "".join(f"\n{table.place_of(name, cell)} has {cell!r}." for cell in shown)
    if first_year:
        years = f"with two-digit years read as {first_year} to {first_year + 99}"
        column.remark_on(datings.with_short_years(), years)
    column.remark_on(datings.with_unknown_zones(), "read without their unknown time zone")
    return column


def _text(table: Table, name: str, reading: Reading) -> Column:
    text = table.text(name)
    if types.is_float_dtype(table.cells[name]):
        text = text.str.removesuffix(".0")
    column = Column(table, name, text.where(text != ""), reading)
    if reading.levels and (meant := levels.respellings(text.unique(), reading.levels)):
        respelt = text[text.isin(meant)]
        column.values = column.values.mask(text.isin(meant), respelt.map(meant))
        column.remark(respelt, "matched to a known level", with_value=True)
    return column


def _two_ways(table: Table, name: str, cell: str, key: str, choices: str) -> str:
    return (
        f"{table.place_of(name, cell)}: {cell!r} can be read in two ways. "
        f"Give --{key}, or data.{key} in params.yaml: {choices}"
    )
