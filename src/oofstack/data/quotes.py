"""Telling a quoted cell of several lines from rows that a stray quotation mark swallowed."""

import csv
import io
from collections.abc import Iterator

from oofstack.common.errors import UserError


def _lines(body: str) -> Iterator[str]:
    return io.StringIO(body, newline=None)


def line_by_line(body: str, separator: str, width: int) -> tuple[list[list[str]], list[int]] | None:
    """If every line is a whole row: the rows, and the lines whose quotation marks do not pair."""
    rows = []
    unpaired = []
    for number, line in enumerate(_lines(body), 1):
        if not line.strip():
            continue
        try:
            cells = next(csv.reader([line], delimiter=separator, strict=True))
        except csv.Error:
            cells = line.split(separator)
            unpaired.append(number)
        if len(cells) != width:
            return None
        rows.append([cell.strip() for cell in cells])
    return (rows, unpaired) if unpaired and width > 1 else None


def require_closed(name: str, body: str, separator: str, lines_above: int) -> None:
    """A cell of several lines must end at its closing quotation mark."""
    reader = csv.reader(_lines(body), delimiter=separator, strict=True)
    while True:
        first = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > first:
                raise UserError(
                    f"{name}, line {lines_above + first}: a quotation mark is never closed. "
                    "Remove it, or quote the whole cell and double the marks in it."
                ) from None
