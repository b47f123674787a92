"""How to read 1,234 and 01/02/2024: by the column, by earlier files, or by the rest of the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from oofstack.data.dates import FIELDS, Datings
from oofstack.data.numbers import OTHER_MARK, Numerals
from oofstack.data.reading import Table


@dataclass(frozen=True)
class Conventions:
    decimal: str | None = None
    dayfirst: bool | None = None
    """These two are the user's settings."""
    marks: Mapping[str, str] = field(default_factory=dict)
    """Every decimal mark that a column had in training, by its file's separator."""


def decimal_mark(
    column: Numerals, table: Table, earlier: Mapping[str, str], known: Conventions
) -> str | None:
    """None where nothing shows it, or where the evidence conflicts."""

    def if_harmless(mark: str | None) -> str | None:
        """A guess may find a fraction, and never thousands."""
        return mark if mark and column.doubtful(OTHER_MARK[mark]).empty else None

    stored = earlier.get(table.separator)
    if column.marks:
        is_contested = len(column.marks) > 1 or (
            stored and column.marks[0] != stored == table.decimal
        )
        return known.decimal if is_contested else column.marks[0]
    if stored:
        is_as_before = (table.decimal or stored) in stored + known.marks.get(table.separator, "")
        return stored if is_as_before else if_harmless(table.decimal) or known.decimal
    if table.decimal:
        return table.decimal
    if table.separator != ",":
        guesses = [*earlier.values(), *(mark for mark in ".," if column.shows(mark, least=1))]
        return known.decimal or next(filter(if_harmless, guesses), None)
    if "," in earlier.values():
        return if_harmless(".") or known.decimal
    return known.decimal or "."


def day_comes_first(
    column: Datings, table: Table, earlier: Mapping[str, bool], known: Conventions
) -> bool | None:
    """None where nothing shows it, or where the evidence conflicts."""
    if column.mark is None:
        return None
    stored = earlier.get(column.mark)
    day, month = (len(column.only_under(dayfirst)) for dayfirst in (True, False))
    if min(day, month) <= 1 and max(day, month) > 1 + min(day, month):
        return day > month
    if day + month == 1 and stored in (None, day > month):
        return day > month
    if day or month:
        return known.dayfirst
    dotted = True if column.mark == "." else None
    for order in (stored, dotted, *earlier.values(), known.dayfirst):
        if order is not None:
            return order
    return _order_of_other_columns(table)


def _order_of_other_columns(table: Table) -> bool | None:
    head = table.cells.iloc[:300].select_dtypes("str")
    columns = [Datings(table.text(name)) for name in head if head[name].str.match(FIELDS).any()]
    shown = {order for order in (True, False) for each in columns if len(each.only_under(order))}
    return shown.pop() if len(shown) == 1 else None
