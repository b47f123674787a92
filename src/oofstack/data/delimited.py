"""The layout of delimited text: its separator, its header and its cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from oofstack.common.errors import UserError
from oofstack.data import quotes
from oofstack.data.extra_rows import Grid, without_extra_rows
from oofstack.data.limits import check_columns
from oofstack.data.notes import counted, skipped
from oofstack.data.numbers import looks_like_numbers

SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 2**21
HEAD_ROWS = 200
MOST_TITLE_ROWS = 20


class Row(NamedTuple):
    cells: list[str]
    last_line: int


def parse_delimited(name: str, text: str, separators: str) -> tuple[Grid, str]:
    """The header with the stripped cells below it, and which of the separators they have."""
    head = re.sub("\r\n?", "\n", text[:HEAD_CHARACTERS])
    if "\0" in head:
        raise UserError(f"{name} is not text. Save it as UTF-8 CSV.")
    readings = {separator: _head_rows(head, separator) for separator in separators}
    separator = max(readings, key=lambda each: _regularity(readings[each]))
    if not readings[separator]:
        raise UserError(f"{name} is empty.")
    (header, lines_above), *below = _without_titles(readings[separator])
    if not below:
        raise UserError(f"{name} has no rows.")
    # A stray quotation mark makes a row of many lines, and of any width.
    width = _usual_width([row for row in below if "\n" not in "".join(row.cells)])[0] or len(header)
    check_columns(name, width)
    if any(header[width:]):
        raise UserError(f"{name}: its header has {len(header)} cells, and its rows have {width}.")

    body = re.split("\r\n?|\n", text, maxsplit=lines_above)[-1].rstrip("\x1a")
    mark = re.escape(separator)
    if re.search(f'{mark} +"', head):
        # Spaces before a quoted cell go. Quoted cells are matched too, to keep what is in them.
        body = re.sub(f'((?<![^{mark}\\s])(?:"[^"]*")+)|(?<={mark}) +(?=")', r"\1", body)
    cells, notes = _body_cells(name, body, separator, width, lines_above)
    if len(header) == width - 1 and (cells[width - 1] != "").all():
        header = ["", *header]  # R leaves the row names' column out of the header.
    grid = without_extra_rows(name, (header + [""] * width)[:width], cells, separator)
    title = separator.join(readings[separator][0].cells).rstrip(separator)
    titles = len(readings[separator]) - len(below) - 1
    grid.notes[:0] = [*skipped(name, titles, "title line", title), *notes]
    return grid, separator


def _head_rows(head: str, separator: str) -> list[Row]:
    """The first rows that hold anything."""
    csv.field_size_limit(2**31 - 1)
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
    filled = [sum(map(bool, row.cells)) for row in rows]
    (width, _) = _usual_width(rows)
    usual = sorted(filled)[len(filled) * 3 // 4]
    for at, count in enumerate(filled[:MOST_TITLE_ROWS]):
        unnamed_first = not rows[at].cells[0] and count == usual - 1
        nearly_full = count >= max(3, 0.7 * usual) and len(rows[at].cells) >= width - 1
        if count >= usual or unnamed_first or nearly_full:
            return rows[at:]
    return rows


def _body_cells(
    name: str, body: str, separator: str, width: int, lines_above: int
) -> tuple[pd.DataFrame, list[str]]:
    """The stripped cells, and notes. Every line must be accounted for."""
    cells, ragged = _split(body, separator, width)
    lines = body.count("\n" if "\n" in body[:HEAD_CHARACTERS] else "\r")
    spare = lines + (not body.endswith(("\n", "\r"))) - len(cells)
    inside = sum(int(cells[at].str.count("\n").sum()) for at in cells) if spare else 0
    if ragged or inside:
        mended = quotes.line_by_line(body, separator, width)
        by_line = pd.DataFrame(mended[0] if mended else [], dtype=str)
        if mended and (ragged or _were_rows(cells, by_line)):
            unpaired = counted(len(mended[1]), "line")
            note = (
                f"{name}: read {unpaired} with a stray quotation mark as plain text, "
                f"such as line {lines_above + mended[1][0]}"
            )
            return by_line, [note, *skipped(name, len(cells) + spare - len(by_line), "blank line")]
        quotes.require_closed(name, body, separator, lines_above)
    if ragged:
        line = lines_above + body.count("\n", 0, max(body.find(ragged.text), 0)) + 1
        raise UserError(
            f"{name}, line {line}: {ragged.actual_columns} cells where the other rows have "
            f"{width}: {ragged.text[:80]!r}"
        )
    if not body.isascii() or any(sign in body for sign in set(' \t"\v\f') - {separator}):
        for at in cells:  # One by one, so that the table is never held twice.
            cells[at] = cells[at].str.strip()
    return cells, skipped(name, max(spare - inside, 0), "blank line")


def _split(body: str, separator: str, width: int) -> tuple[pd.DataFrame, Any]:
    """The rows of the right width, and the first of any other."""
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.strip(f'{separator} \t"'):
            ragged.append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table.to_pandas().set_axis(range(width), axis=1), ragged[0] if ragged else None


def _were_rows(quoted: pd.DataFrame, by_line: pd.DataFrame) -> bool:
    """Whether the lines inside quotes have numbers where the other rows do, or else are many."""
    gained = len(by_line) - len(quoted)
    numeric = [at for at in quoted if looks_like_numbers(quoted[at].str.strip()).all()]
    if not numeric:
        return gained > 2
    return all(looks_like_numbers(by_line[at]).sum() > len(quoted) + gained / 2 for at in numeric)
