"""A file, in whatever format, as a table of cells."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from oofstack.common.errors import UserError, require_choice
from oofstack.data import archives, numbers
from oofstack.data.delimited import parse_delimited
from oofstack.data.limits import check_columns


@dataclass(frozen=True)
class Table:
    """A file's cells: stripped text, or for Parquet the types that it stored."""

    name: str
    cells: pd.DataFrame
    separator: str = ","

    def text(self, column: str) -> pd.Series:
        require_choice(column, self.cells.columns, "column", self.name)
        return self.cells[column].astype(str).fillna("")

    def has_values(self, column: str) -> bool:
        """Whether the column is there, with more in it than one spelling of "missing"."""
        if column not in self.cells:
            return False
        cells = self.cells[column]
        first = "" if pd.isna(cells.iloc[0]) else str(cells.iloc[0])
        return first.lower() not in numbers.MISSING or bool(cells.nunique(dropna=False) > 1)

    def only(self, columns: list[str]) -> "Table":
        return Table(self.name, self.cells[columns], self.separator)

    def place(self, column: str, row: int) -> str:
        return f"{self.name}, column {column!r}, row {self.cells.index[row] + 1}"

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if this file shows it."""
        text = self.cells.iloc[:300, :300].select_dtypes("str").to_numpy().ravel()
        return numbers.decimal_mark(pd.Series(pd.unique(text), dtype=str))

    def renamed_like(self, other: "Table") -> "Table":
        """Columns whose names differ from the other table's only in case take its spelling."""
        theirs = {name.lower(): name for name in other.cells if name not in self.cells}
        ours = [name for name in self.cells if name not in other.cells]
        names = {name: theirs.pop(name.lower()) for name in ours if name.lower() in theirs}
        return Table(self.name, self.cells.rename(columns=names), self.separator)


def read_table(path: Path) -> Table:
    from bs4.dammit import UnicodeDammit  # Most stages import this module and read no file.

    if not path.is_file():
        raise UserError(f"{path} is missing.")
    content = archives.read_bytes(path)
    if content.startswith(b"version https://git-lfs"):
        raise UserError(f"{path.name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise UserError(f"{path.name} is a workbook or an archive. Save it as CSV.")
    try:
        if content.startswith(b"PAR1"):
            table = from_frame(path.name, pd.read_parquet(io.BytesIO(content)))
        else:
            text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
            del content
            header, cells, separator = parse_delimited(path.name, text)
            table = Table(
                path.name, cells.set_axis(_column_names(path.name, header), axis=1), separator
            )
    except (pa.ArrowException, csv.Error, OSError) as error:
        raise UserError(f"{path.name} cannot be read as a table: {error}") from error
    if table.cells.empty:
        raise UserError(f"{path.name} has no rows.")
    return table


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame.columns = _column_names(name, [str(column) for column in frame.columns])
    words = frame.select_dtypes(exclude=["number", "datetime", "datetimetz"])
    return Table(
        name, frame.assign(**{c: words[c].astype(str).fillna("").str.strip() for c in words})
    )


def _column_names(name: str, header: list[str]) -> list[str]:
    names = [" ".join(cell.splitlines()) or f"Unnamed: {at}" for at, cell in enumerate(header)]
    check_columns(name, len(names))
    if twice := [column for column, count in Counter(names).items() if count > 1]:
        raise UserError(f"{name}: the header has {twice[0]!r} more than once.")
    return names
