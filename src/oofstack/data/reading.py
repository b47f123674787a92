"""A file's layout: its separator, its header, and which rows and columns hold anything."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from oofstack.core.errors import UserError, require_choice
from oofstack.data import archives, numbers
from oofstack.data.limits import MOST_COLUMNS

SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 2**21
HEAD_ROWS = 200


@dataclass(frozen=True)
class Table:
    """A file's cells: stripped text, or for Parquet the types that it stored."""

    name: str
    cells: pd.DataFrame
    separator: str = ","

    def text(self, column: str) -> pd.Series:
        require_choice(column, list(self.cells), "column", self.name)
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
            table = _parse(path.name, text)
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


def _parse(name: str, text: str) -> Table:
    if not text[:HEAD_CHARACTERS].strip():
        raise UserError(f"{name} is empty.")
    if "\0" in text[:HEAD_CHARACTERS]:
        raise UserError(f"{name} is not text. Save it as UTF-8 CSV.")
    head = re.sub("\r\n?", "\n", text[:HEAD_CHARACTERS])
    separator, rows = max(
        ((separator, _head_rows(head, separator)) for separator in SEPARATORS),
        key=lambda candidate: _tableness([cells for cells, _ in candidate[1]]),
    )
    at = _header_position([cells for cells, _ in rows])
    header, header_ends = rows[at]
    width = Counter(len(cells) for cells, _ in rows[at + 1 :] or rows[at:]).most_common(1)[0][0]
    if width > MOST_COLUMNS:
        raise UserError(f"{name} has {width:,} columns. The limit is {MOST_COLUMNS:,}.")
    body = "".join(re.split("\r\n?|\n", text, maxsplit=header_ends)[header_ends:])
    body = body.rstrip("\x1a")
    if re.search(f'{re.escape(separator)} +"', head):
        body = re.sub(f'(?<={re.escape(separator)}) +(?=")', "", body)
    cells = _body_cells(name, body, separator, width, header_ends)
    if any(header[width:]):
        raise UserError(f"{name}: its header has {len(header)} cells, and its rows have {width}.")
    header = (header + [""] * width)[:width]
    if len(rows[at][0]) < width and (cells[width - 1] != "").any():
        header = ["", *header[:-1]]  # R leaves the row names' column out of the header.
    used = [at for at in range(width) if header[at] or (cells[at] != "").any()]
    names = _column_names(name, [header[at] for at in used])
    return Table(name, cells[used].set_axis(names, axis=1), separator)


def _head_rows(head: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows that hold anything, each with the number of its last line."""
    csv.field_size_limit(HEAD_CHARACTERS)
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = (([cell.strip() for cell in row], reader.line_num) for row in reader)
    filled = (row for row in rows if any(row[0]) and not row[0][0].lower().startswith("sep="))
    return list(islice(filled, HEAD_ROWS))


def _tableness(rows: list[list[str]]) -> tuple[bool, int, int]:
    """The right separator gives rows of one width, with a header as wide."""
    if not rows:
        return False, 0, 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    header = rows[_header_position(rows)]
    named = not any(re.match(r"[-+]?\d+[.,;\t|]", cell) for cell in header)
    return width > 1 and count >= 0.6 * len(rows) and named, count, width


def _header_position(rows: list[list[str]]) -> int:
    """Titles and notes above a table fill few of its cells."""
    filled = [sum(map(bool, row)) for row in rows]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    usual = sorted(filled)[len(filled) * 3 // 4]
    for position, (row, count) in enumerate(zip(rows[:20], filled, strict=False)):
        unnamed_first = not row[0] and count == usual - 1
        if (
            count >= usual
            or unnamed_first
            or (count >= max(3, 0.7 * usual) and len(row) >= width - 1)
        ):
            return position
    return 0


def _body_cells(name: str, body: str, separator: str, width: int, lines_above: int) -> pd.DataFrame:
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.strip(f"{separator} \t"):
            ragged.append(row)
        return "skip"

    if not body or body.isspace():
        raise UserError(f"{name} has no rows.")
    names = list(map(str, range(width)))
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(body.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    if ragged:
        row = min(ragged, key=lambda row: body.find(row.text))
        line = lines_above + body.count("\n", 0, body.find(row.text)) + 1
        raise UserError(
            f"{name}, line {line}: {row.actual_columns} cells where the other rows have {width}: "
            f"{row.text[:80]!r}"
        )
    cells = pd.DataFrame({at: cells.pop(str(at)).str.strip() for at in range(width)})
    blank = cells.index
    for at in range(width):
        blank = blank[cells[at].iloc[blank].to_numpy() == ""] if at else blank[cells[0] == ""]
        if blank.empty:
            return cells
    return cells.drop(blank).reset_index(drop=True)


def _column_names(name: str, header: list[str]) -> list[str]:
    names = [" ".join(cell.splitlines()) or f"Unnamed: {at}" for at, cell in enumerate(header)]
    if len(names) > MOST_COLUMNS:
        raise UserError(f"{name} has {len(names):,} columns. The limit is {MOST_COLUMNS:,}.")
    if twice := [column for column, count in Counter(names).items() if count > 1]:
        raise UserError(f"{name}: the header has {twice[0]!r} more than once.")
    return names
