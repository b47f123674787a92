"""The layout of delimited text: its separator, its header, and which rows and columns are used."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oofstack.common.errors import UserError
from oofstack.data.limits import check_columns
from oofstack.data.numbers import MISSING

SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 2**21
HEAD_ROWS = 200
MOST_TITLE_ROWS = 20
NUMBER = re.compile(r"[-+]?[\d.,]+")
TOTAL = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)


class Row(NamedTuple):
    cells: list[str]
    last_line: int


def parse_delimited(name: str, text: str) -> tuple[list[str], pd.DataFrame, str]:
    """The header, the stripped cells below it, and the separator."""
    head = re.sub("\r\n?", "\n", text[:HEAD_CHARACTERS])
    if "\0" in head:
        raise UserError(f"{name} is not text. Save it as UTF-8 CSV.")
    readings = {separator: _head_rows(head, separator) for separator in SEPARATORS}
    separator = max(readings, key=lambda each: _regularity(readings[each]))
    if not readings[separator]:
        raise UserError(f"{name} is empty.")
    (header, lines_above), *below = _without_titles(readings[separator])
    if not below:
        raise UserError(f"{name} has no rows.")
    width, _ = _usual_width(below)
    check_columns(name, width)
    if any(header[width:]):
        raise UserError(f"{name}: its header has {len(header)} cells, and its rows have {width}.")

    body = re.split("\r\n?|\n", text, maxsplit=lines_above)[-1].rstrip("\x1a")
    padded_quote = f'(?<={re.escape(separator)}) +(?="[^"]|""(?:{re.escape(separator)}|\\s))'
    if re.search(padded_quote, head):
        body = re.sub(padded_quote, "", body)
    cells = _body_cells(name, body, separator, width, lines_above)
    if len(header) == width - 1 and (cells[width - 1] != "").all():
        header = ["", *header]  # R leaves the row names' column out of the header.
    header = (header + [""] * width)[:width]
    cells = _without_rows(_without_rows(cells, [""] * width), header)
    cells = cells.iloc[int(_starts_with_units(cells)) : len(cells) - _ends_with_total(cells)]
    used = [at for at in range(width) if header[at] or (cells[at] != "").any()]
    return [header[at] for at in used], cells[used].reset_index(drop=True), separator


def _head_rows(head: str, separator: str) -> list[Row]:
    """The first rows that hold anything."""
    csv.field_size_limit(HEAD_CHARACTERS)
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = (Row([cell.strip() for cell in row], reader.line_num) for row in reader)
    filled = (row for row in rows if any(row.cells) and not row.cells[0].startswith("sep="))
    return list(islice(filled, HEAD_ROWS))


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """With the number of rows that have it. Of two as common, the wider."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _regularity(rows: list[Row]) -> tuple[bool, int, int]:
    """The right separator gives the most rows of one width."""
    width, count = _usual_width(rows)
    return width > 1 and count >= min(len(rows) / 2, 10), count, width


def _without_titles(rows: list[Row]) -> list[Row]:
    """Titles and notes above a table fill few of its cells."""
    filled, (width, _) = [sum(map(bool, row.cells)) for row in rows], _usual_width(rows)
    usual = sorted(filled)[len(filled) * 3 // 4]
    for at, count in enumerate(filled[:MOST_TITLE_ROWS]):
        unnamed_first = not rows[at].cells[0] and count == usual - 1
        nearly_full = count >= max(3, 0.7 * usual) and len(rows[at].cells) >= width - 1
        if count >= usual or unnamed_first or nearly_full:
            return rows[at:]
    return rows


def _body_cells(name: str, body: str, separator: str, width: int, lines_above: int) -> pd.DataFrame:
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if not row.text.strip(f'{separator} \t"'):
            return "skip"
        ragged.append(row)
        return "error"

    def line_of(text: str) -> int:
        return lines_above + body.count("\n", 0, max(body.find(text), 0)) + 1

    names = list(map(str, range(width)))
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).columns
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        raise UserError(
            f"{name}, line {line_of(ragged[0].text)}: {ragged[0].actual_columns} cells where the "
            f"other rows have {width}: {ragged[0].text[:80]!r}"
        ) from error
    last = columns[-1][-1].as_py()
    if "\n" in last.strip() and not body[-100:].rstrip().endswith('"'):
        raise UserError(f"{name}, line {line_of(last[:200])}: a quotation mark is never closed.")
    for at, column in enumerate(columns):  # One by one, so that the table is never held twice.
        columns[at] = pc.utf8_trim_whitespace(column)
    return pa.table(columns, names).to_pandas().set_axis(range(width), axis=1)


def _without_rows(cells: pd.DataFrame, unwanted: list[str]) -> pd.DataFrame:
    """Blank rows, or the header again where files were joined."""
    matching = cells.index[cells[0] == unwanted[0]]
    for at, value in enumerate(unwanted):
        if matching.empty:
            return cells
        matching = matching[cells[at].iloc[matching] == value]
    return cells.drop(matching).reset_index(drop=True)


def _starts_with_units(cells: pd.DataFrame) -> bool:
    """A first row with words and no digit above the numbers, or with nothing but dashes."""
    first, *below = cells.iloc[:20].to_numpy().tolist() or [[]]
    numeric = [at for at in range(len(first)) if all(NUMBER.fullmatch(row[at]) for row in below)]
    above = [first[at] for at in numeric]
    has_units = any(cell.lower() not in MISSING for cell in above) or set(first) <= {"", "-"}
    return len(below) > 5 and len(above) > 1 and has_units and not any(map(NUMBER.match, above))


def _ends_with_total(cells: pd.DataFrame) -> bool:
    """A last row that begins with a word such as Total, below numbers or beside a column's sum.

    The word alone would not do: `average` is also an ordinary category.
    """
    if len(cells) < 3:
        return False
    at, word = next((at, cell) for at, cell in enumerate(cells.iloc[-1]) if cell)
    if not TOTAL.fullmatch(word) or (cells[at] == word).sum() > 1:
        return False
    if cells[at].iloc[:-1].tail(20).str.fullmatch(NUMBER.pattern).all():
        return True
    values = cells.apply(pd.to_numeric, errors="coerce")
    last, above = values.iloc[-1], values.iloc[:-1]
    is_sum = (above.sum() - last).abs() < 1e-6 * last.abs()
    return bool((is_sum & (last > above.max())).any())
