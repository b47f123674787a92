"""Ids that are built from columns, as `{store}_{date}` builds `12_2024-03-01`."""

import re
from dataclasses import replace
from string import Formatter

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.data.reading import Table


def _fields(form: str) -> list[tuple[str, str, str]]:
    """The text before each column, the column, and how many pieces its values have."""
    try:
        fields = [(text, name, pieces or "1") for text, name, pieces, _ in Formatter().parse(form)]
    except ValueError:
        fields = []
    if len(fields) < 2 or not all(
        name and re.fullmatch(r"[1-9]\d?|\*", n) for _, name, n in fields
    ):
        raise UserError(f"data.id_form: write it like '{{store}}_{{date}}', not {form!r}.")
    return [(text, str(name), pieces) for text, name, pieces in fields]


def completed(table: Table, id_name: str | None, form: str | None) -> Table:
    """With the id if it has its parts, or with the parts if it has only the id."""
    if form is None or id_name is None:
        return table
    fields = _fields(form)
    if id_name not in table.cells:
        parts = [text + table.text(name) for text, name, _ in fields]
        return replace(table, cells=table.cells.assign(**{id_name: parts[0].str.cat(parts[1:])}))
    if all(name in table.cells for _, name, _ in fields):
        return table
    mark = re.escape(fields[1][0])
    patterns = (
        re.escape(text)
        + ("(.+)" if n == "*" else f"([^{mark}]*(?:{mark}[^{mark}]*){{{int(n) - 1}}})")
        for text, _, n in fields
    )
    split = table.text(id_name).str.extract(f"^{''.join(patterns)}$")
    if (odd := split[0].isna()).any():
        row = int(odd.argmax())
        raise UserError(
            f"{table.place(id_name, row)}: {table.text(id_name).iloc[row]!r} is not like {form!r}."
        )
    split.columns = [name for _, name, _ in fields]
    return replace(
        table, cells=pd.concat([table.cells.drop(columns=split, errors="ignore"), split], axis=1)
    )
