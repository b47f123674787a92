"""A file, in whatever format, as a table of cells."""

import csv
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from oofstack.common.errors import UserError, require_choice
from oofstack.data import archives, formats, numbers
from oofstack.data.delimited import SEPARATORS, parse_delimited
from oofstack.data.limits import check_columns
from oofstack.data.notes import counted, skipped


@dataclass(frozen=True)
class Table:
    """A file's cells: stripped text, or the numbers and dates that it stored as such."""

    name: str
    cells: pd.DataFrame
    separator: str = ","
    notes: Sequence[str] = ()
    """What was skipped or retyped on the way here."""
    units: Sequence[str] = ()
    """A skipped row below the header."""
    gaps: Sequence[int] = ()
    """For each skipped row of empty cells inside the table, the row that follows it."""

    def text(self, column: str) -> pd.Series:
        if column not in self.cells:
            require_choice(column, self.cells.columns, "column", self.name)
        cells = self.cells[column].astype(str)
        return cells.fillna("") if cells.hasnans else cells

    def has_values(self, column: str) -> bool:
        """Whether the column is there, with more in it than one spelling of "missing"."""
        if column not in self.cells:
            return False
        cells = self.cells[column]
        first = "" if pd.isna(cells.iloc[0]) else str(cells.iloc[0])
        return first.lower() not in numbers.MISSING or bool(cells.nunique(dropna=False) > 1)

    def only(self, columns: list[str]) -> "Table":
        return replace(self, cells=self.cells[columns], units=())

    def place(self, column: str, row: int) -> str:
        return f"{self.name}, column {column!r}, row {self.cells.index[row] + 1}"

    def place_of(self, column: str, cell: str) -> str:
        return self.place(column, int(np.argmax(self.text(column) == cell)))

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that most of this file's columns show."""
        head = self.cells.iloc[:300, :300].select_dtypes("str")
        marked = (
            cells.fillna("")
            for _, cells in head.items()
            if pc.any(pc.match_substring_regex(pa.array(cells), r"\d[.,]\d")).as_py()
        )
        votes = Counter(mark for cells in marked for mark in numbers.Numerals(cells).marks)
        return None if votes["."] == votes[","] else max(".,", key=votes.__getitem__)

    def renamed_like(self, other: "Table") -> "Table":
        """Columns whose names differ from the other table's only in case take its spelling."""
        table = self.headed_like(list(other.cells))
        theirs = {name.lower(): name for name in other.cells if name not in table.cells}
        ours = [name for name in table.cells if name not in other.cells]
        names = {name: theirs.pop(name.lower()) for name in ours if name.lower() in theirs}
        return replace(table, cells=table.cells.rename(columns=names))

    def headed_like(self, names: Collection[str]) -> "Table":
        """Of a header's two rows, the lower one is real if it has more of these names."""
        known = {name.lower() for name in names}
        upper = list(self.cells)
        in_upper = len(known.intersection(map(str.lower, upper)))
        if in_upper == len(upper) or self.cells.empty:
            return self
        lower = list(self.units or map(str, self.cells.iloc[0]))
        if len(known.intersection(map(str.lower, lower))) <= in_upper:
            return self
        cells = self.cells.iloc[0 if self.units else 1 :].reset_index(drop=True)
        notes = [note for note in self.notes if "row of units" not in note]
        notes += skipped(self.name, 1, "line above the header", self.separator.join(upper))
        cells = cells.set_axis(_column_names(self.name, lower), axis=1)
        return Table(self.name, cells, self.separator, notes)

    def with_empty_rows(self) -> "Table":
        """Where rows are known only by their position, a row of empty cells is a row."""
        if not self.gaps:
            return self
        rows = np.insert(np.arange(len(self.cells)), self.gaps, -1)
        cells = self.cells.reindex(rows, fill_value="").reset_index(drop=True)
        notes = [note for note in self.notes if "empty row" not in note]
        notes.append(f"{self.name}: kept {counted(len(self.gaps), 'empty row')}, as there is no id")
        return replace(self, cells=cells, notes=notes, gaps=())


def read_table(path: Path) -> Table:
    if not path.is_file():
        raise UserError(f"{path} is missing.")
    with readable(path):
        # In a list that gives it away, so that the bytes are freed once they are text.
        unpacked = list[Any](archives.read_bytes(path))
        table = from_bytes(path.name, unpacked[0], unpacked.pop(), path.stat().st_size)
    if table.cells.empty:
        raise UserError(f"{path.name} has no rows.")
    return table


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        pa.ArrowException,
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
    ) as error:
        raise UserError(f"{path.name} cannot be read as a table: {error}") from error


def from_bytes(name: str, inner_name: str, content: bytes, packed: int = 0) -> Table:
    """`inner_name` is the file's name once it is unpacked, and `packed` its size before."""
    from bs4.dammit import UnicodeDammit  # Most stages import this module and read no file.

    suffix = PurePosixPath(inner_name).suffix.lower()
    if content.startswith(b"version https://git-lfs"):
        raise UserError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if content.startswith(b"PAR1"):
        return from_frame(name, formats.read_parquet(name, content, packed))
    if content.startswith(b"ARROW1"):
        return from_frame(name, formats.read_feather(name, content, packed))
    if suffix in archives.WORKBOOK_SUFFIXES:
        text, notes = formats.sheet_as_csv(name, content, packed)
        return _from_text(name, text, ",", notes)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise UserError(f"{name} is a workbook or an archive. Give it the suffix of its format.")
    # Beautiful Soup 4.13 makes text of no bytes at all.
    text = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    del content
    if suffix in archives.JSON_SUFFIXES:
        return from_frame(name, formats.read_json(name, text, by_line=suffix != ".json"))
    return _from_text(name, text, SEPARATORS, [])


def _from_text(name: str, text: str, separators: str, notes: list[str]) -> Table:
    grid, separator = parse_delimited(name, text, separators)
    cells = grid.cells.set_axis(_column_names(name, grid.header), axis=1)
    return Table(name, cells, separator, notes + grid.notes, grid.units, grid.gaps)


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    labels = [label for label in frame.index.names if label and label not in frame.columns]
    frame = (frame.reset_index(labels) if labels else frame).reset_index(drop=True)
    frame.columns = _column_names(name, [str(column) for column in frame.columns])
    notes = [
        f"{name}, column {column!r}: {counted(cells.count(), 'duration')} read as seconds"
        for column, cells in frame.items()
        if cells.dtype.kind == "m"
    ]
    columns = {column: _as_cells(cells) for column, cells in frame.items()}
    return Table(name, pd.DataFrame(columns, frame.index, copy=False), notes=notes)


def _as_cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if column.dtype.kind in "iuf" or types.is_datetime64_any_dtype(column):
        return column
    if column.dtype == bool:
        return pd.Series(["False", "True"]).iloc[column.astype(int)].set_axis(column.index)
    stored = column.cat.categories if column.dtype == "category" else column
    if stored.dtype == object:
        column = column.astype(object).map(_spelling, na_action="ignore")
    return column.astype(str).fillna("").str.strip()


def _spelling(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def _column_names(name: str, header: Sequence[str]) -> list[str]:
    names = [" ".join(cell.splitlines()) or f"Unnamed: {at}" for at, cell in enumerate(header)]
    check_columns(name, len(names))
    if twice := [column for column, count in Counter(names).items() if count > 1]:
        raise UserError(f"{name}: the header has {twice[0]!r} more than once.")
    return names
