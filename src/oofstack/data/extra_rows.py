"""Rows below a header that are no data: empty rows, the header again, units and totals."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from oofstack.data.notes import skipped
from oofstack.data.numbers import MISSING

NUMBER = re.compile(r"[-+]?[\d.,]+")
TOTAL = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)
NO_UNITS = {*MISSING, "unknown", "unk", "tbd", "pending", "error", "not available"}


@dataclass
class Grid:
    header: list[str]
    cells: pd.DataFrame
    notes: list[str]
    units: list[str] = field(default_factory=list)
    gaps: list[int] = field(default_factory=list)


def without_extra_rows(name: str, header: list[str], cells: pd.DataFrame, separator: str) -> Grid:
    """`cells` has numbered rows and columns."""
    empty = _rows_like(cells, [""] * len(header))
    repeated = _rows_like(cells, header).difference(empty)
    notes = skipped(name, len(empty), "empty row")
    notes += skipped(name, len(repeated), "repeated header", separator.join(header))
    if notes:
        cells = cells.drop(empty.union(repeated))
    units = []
    if _starts_with_units(cells):
        units = list(cells.iloc[0])
        notes += skipped(name, 1, "row of units", separator.join(units))
        cells = cells.iloc[1:]
    if _ends_with_total(cells):
        notes += skipped(name, 1, "row of totals", separator.join(cells.iloc[-1]))
        cells = cells.iloc[:-1]
    gaps = np.searchsorted(cells.index, empty).tolist() if len(empty) else []
    used = [at for at, title in enumerate(header) if title or (cells[at] != "").any()]
    return Grid(
        [header[at] for at in used],
        cells[used].reset_index(drop=True),
        notes,
        [units[at] for at in used if units],
        gaps,
    )


def _rows_like(cells: pd.DataFrame, row: list[str]) -> pd.Index:
    matching = cells.index[cells[0] == row[0]]
    for at, value in enumerate(row):
        if matching.empty:
            break
        matching = matching[cells[at].iloc[matching] == value]
    return matching


def _starts_with_units(cells: pd.DataFrame) -> bool:
    """A first row with words above the numbers, in which nothing is like the cells below it."""
    first, *below = cells.iloc[:20].to_numpy().tolist() or [[]]
    numeric = [at for at in range(len(first)) if all(NUMBER.fullmatch(row[at]) for row in below)]
    above = [first[at] for at in numeric]
    has_units = any(cell.lower() not in NO_UNITS for cell in above) or set(first) <= {"", "-"}
    if len(below) <= 5 or len(above) <= 1 or not has_units or any(map(NUMBER.match, above)):
        return False
    return not any(
        _is_like_the_rest(cells[at]) for at, cell in enumerate(first) if cell.lower() not in MISSING
    )


def _is_like_the_rest(column: pd.Series) -> bool:
    """Whether the first cell occurs again, is a bound such as <5, or is built like the others."""
    if (column == column.iloc[0]).sum() > 1 or re.match(r"[<>~]=? ?\d", column.iloc[0]):
        return True
    head = column.iloc[:200]
    shapes = head.str.replace(r"\d+", "9", regex=True).str.replace(r"[a-zA-Z]+", "a", regex=True)
    return bool(head.nunique() > len(head) / 2 and (shapes[1:] == shapes.iloc[0]).mean() > 0.2)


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
    last = values.iloc[-1]
    above = values.iloc[:-1]
    is_sum = (above.sum() - last).abs() < 1e-6 * last.abs()
    return bool((is_sum & (last > above.max())).any())
