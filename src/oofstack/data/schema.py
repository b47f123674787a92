"""Each column's type, settled once for train and test, and applied to any later file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.arrays import sample_rows
from oofstack.common.errors import UserError
from oofstack.data import dates, numbers
from oofstack.data.reading import Table
from oofstack.settings.sections import ColumnType

EXACT_IN_FLOAT = 2**53
MOST_STRAY_SHARE = 0.05
MOST_STRAY_SPELLINGS = 3
LEAST_DISTINCT = 10


@dataclass
class Schema:
    types: dict[str, ColumnType] = field(default_factory=dict)
    decimal: str | None = None
    dayfirst: bool | None = None
    """These two are used only where a file itself does not show which."""
    notes: list[str] = field(default_factory=list)

    def record(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        return asdict(self)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Schema":
        return cls(**record)

    def settle(self, tables: Sequence[Table]) -> list[pd.DataFrame]:
        """Type these tables' columns together, and remember the types."""
        typed: list[dict[str, pd.Series]] = [{} for _ in tables]
        for name in dict.fromkeys(name for table in tables for name in table.cells):
            having = [at for at, table in enumerate(tables) if name in table.cells]
            columns = self._settle_column(name, [tables[at] for at in having])
            for at, column in zip(having, columns, strict=True):
                typed[at][name] = column
        self.decimal = self.decimal or tables[0].decimal
        return [pd.DataFrame(columns, copy=False).reset_index(drop=True) for columns in typed]

    def apply(self, table: Table, columns: Sequence[str]) -> pd.DataFrame:
        """New rows under the settled types, with those of the columns that they have."""
        typed = {}
        for name in (name for name in columns if name in table.cells):
            typed[name] = self.convert(table, name, self.types[name])
            stray = _stray(table, name, typed[name])
            if len(stray) > max(len(table.cells) / 2, MOST_STRAY_SPELLINGS):
                raise _not_a(self.types[name], table, name, stray)
        return pd.DataFrame(typed, copy=False).reset_index(drop=True)

    def convert(self, table: Table, name: str, kind: ColumnType) -> pd.Series:
        column = table.cells[name]
        if kind == "number" and types.is_numeric_dtype(column):
            return column if column.dtype == np.int64 else column.astype(float)
        if kind == "date" and types.is_datetime64_any_dtype(column):
            return pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
        text = table.text(name)
        try:
            if kind == "number":
                usual = "." if table.separator == "," else None
                return numbers.to_numbers(text, table.decimal or self.decimal or usual)
            if kind == "date":
                return dates.to_dates(text, self.dayfirst)
        except numbers.AmbiguousError as error:
            key, values = (
                ("decimal", ". or ,") if kind == "number" else ("dayfirst", "true or false")
            )
            raise UserError(
                f"{table.place(name, int(np.argmax(text == str(error))))}: {str(error)!r} can be "
                f"read in two ways. Give --{key}, or data.{key} in params.yaml: {values}"
            ) from None
        return text.where(text != "")

    def _settle_column(self, name: str, tables: Sequence[Table]) -> list[pd.Series]:
        declared = name in self.types
        kind = self.types[name] if declared else _likely_type(tables, name)
        if kind == "date" and self.dayfirst is None:
            spellings = pd.concat([table.text(name) for table in tables]).drop_duplicates()
            self.dayfirst = dates.day_comes_first(spellings)
        columns = [self.convert(table, name, kind) for table in tables]
        if kind != "text" and not self._holds(kind, name, tables, columns, declared):
            kind, columns = "text", [self.convert(table, name, "text") for table in tables]
        self.types[name] = kind
        return columns

    def _holds(
        self,
        kind: ColumnType,
        name: str,
        tables: Sequence[Table],
        columns: Sequence[pd.Series],
        declared: bool,
    ) -> bool:
        """A few stray words among many numbers or dates are missing values. More make it text."""
        names = [name] * len(tables)
        strays = list(map(_stray, tables, names, columns))
        if all(own.empty for own in strays):
            return declared or not any(map(_would_round, tables, names, columns))
        stray, whole = pd.concat(strays), pd.concat(columns)
        varied = whole.nunique() >= LEAST_DISTINCT
        few = (
            len(stray) <= MOST_STRAY_SHARE * len(whole) and stray.nunique() <= MOST_STRAY_SPELLINGS
        )
        if declared or (varied and few):
            self.notes.append(
                f"{name!r}: {len(stray):,} cells such as {stray.iloc[0]!r} are no {kind}, "
                "and count as missing"
            )
            return True
        for table, own in zip(tables, strays, strict=True):
            if varied and len(own) == len(stray) > len(table.cells) / 2 and len(tables) > 1:
                raise _not_a(kind, table, name, own)
        return False


def _likely_type(tables: Sequence[Table], name: str) -> ColumnType:
    """From a sample of the first file that has anything in the column."""
    for table in tables:
        column = table.cells[name]
        if types.is_numeric_dtype(column):
            return "number"
        if types.is_datetime64_any_dtype(column):
            return "date"
        if column.iloc[:200].str.fullmatch(r"-?\d+(\.\d+)?").all():
            return "number"
        values = column[~numbers.is_missing(column)]
        if values.empty:
            continue
        values = values.iloc[sample_rows(len(values), 300)]
        if dates.looks_like_dates(values).mean() > 0.8:
            return "date"
        return "number" if numbers.number_share(values) > 0.8 else "text"
    return "text"


def _stray(table: Table, name: str, typed: pd.Series) -> pd.Series:
    """The cells that held something, and became missing."""
    if not typed.hasnans:
        return typed.iloc[:0].astype(str)
    lost = table.cells[name][typed.isna()].astype(str).fillna("")
    return lost[~numbers.is_missing(lost)]


def _would_round(table: Table, name: str, typed: pd.Series) -> bool:
    """Whether the column holds long integers, which are codes that a float would merge."""
    if not types.is_numeric_dtype(typed) or not typed.abs().max() >= EXACT_IN_FLOAT:
        return False
    return bool(table.text(name)[typed.notna()].str.fullmatch(r"-?\d+").all())


def _not_a(kind: ColumnType, table: Table, name: str, stray: pd.Series) -> UserError:
    place = table.place(name, table.cells.index.get_loc(stray.index[0]))
    return UserError(
        f"{place}: {stray.iloc[0]!r} is no {kind}, as this column is in the other file."
    )


def typed_alone(table: Table, like: Schema) -> pd.DataFrame:
    """Another table of the competition. Columns that train has too get the same type."""
    shared: Mapping[str, ColumnType] = {n: like.types[n] for n in table.cells if n in like.types}
    return Schema(dict(shared), like.decimal, like.dayfirst).settle([table])[0]
