"""One column's reading, from all the files that have it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.data import kinds, levels
from oofstack.data.columns import Column, Reading, read_column
from oofstack.data.conventions import Conventions
from oofstack.data.reading import Table
from oofstack.settings.sections import ColumnType

MOST_UNSEEN_WORDS = 3


def settle(
    tables: Sequence[Table], name: str, declared: ColumnType | None, known: Conventions
) -> tuple[Reading, list[Column]]:
    kind = declared or kinds.likely_kind(tables, name)
    if kind == "text":
        return _as_text(tables, name, known)
    reading = Reading(kind)
    columns = []
    for table in tables:
        columns.append(read_column(table, name, reading, known))
        reading = columns[-1].reading
    if not declared:
        _require_agreement(columns)
        are_exceptions = kinds.words_are_exceptions(columns)
        evidence = [kinds.codes_among(c) if are_exceptions else c.words for c in columns]
        if any(len(cells) for cells in evidence):
            why = "spelt like codes" if are_exceptions else f"with no {kind}"
            reading, columns = _as_text(tables, name, known)
            at = next(at for at, cells in enumerate(evidence) if len(cells))
            columns[at].remark(evidence[at], f"{why}, so it is read as text")
            return reading, columns
    # Test may show what train leaves open.
    columns = [read_column(c.table, name, reading, known) if c.doubt else c for c in columns]
    for column in columns:
        if column.doubt:
            raise UserError(column.doubt)
    if words := [column.words for column in columns if len(column.words)]:
        reading = replace(reading, levels=sorted(pd.concat(words).unique())[: levels.MOST_LEVELS])
    return reading, columns


def _as_text(
    tables: Sequence[Table], name: str, known: Conventions
) -> tuple[Reading, list[Column]]:
    columns = [read_column(table, name, Reading("text"), known) for table in tables]
    found = [levels.levels_of(column.values) for column in columns]
    if found[0] is None:
        return Reading("text"), columns
    seen = set(found[0])
    for at, own in enumerate(found[1:], 1):
        # A file that has both spellings means two things by them.
        if own and not seen.issuperset(own) and levels.are_distinct(own):
            columns[at] = read_column(tables[at], name, Reading("text", levels=found[0]), known)
        seen.update(columns[at].values.dropna().unique())
    return Reading(
        "text", levels=sorted(seen) if len(seen) <= levels.MOST_LEVELS else None
    ), columns


def _require_agreement(columns: Sequence[Column]) -> None:
    """Values in one file and words in the other are a fault, and no category."""
    wordy = [column for column in columns if len(column.words)]
    if len(wordy) == 1 < len(columns) and fill_the_file(wordy[0].words, wordy[0]):
        values = pd.concat([column.values for column in columns])
        if values.nunique() >= kinds.LEAST_DISTINCT:
            raise not_of_kind(wordy[0], wordy[0].words, "as this column is in the other file")


def fill_the_file(words: pd.Series, column: Column) -> bool:
    return len(words) > max(len(column.values) / 2, MOST_UNSEEN_WORDS)


def not_of_kind(column: Column, words: pd.Series, reason: str) -> UserError:
    place = column.table.place_of(column.name, words.iloc[0])
    return UserError(f"{place}: {words.iloc[0]!r} is no {column.reading.kind}, {reason}.")
