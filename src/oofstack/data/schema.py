"""Each column's reading, settled once for train and test, and applied to any later file."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.data import levels, settling
from oofstack.data.columns import Column, Reading, read_column
from oofstack.data.conventions import Conventions
from oofstack.data.notes import summary, to_stderr
from oofstack.data.reading import Table
from oofstack.settings.sections import ColumnType

WORDS = " (words)"
Say = Callable[[Iterable[str]], None]


@dataclass
class Schema:
    types: dict[str, ColumnType] = field(default_factory=dict)
    decimal: str | None = None
    dayfirst: bool | None = None
    """These three are the user's settings."""
    notes: list[str] = field(default_factory=list)
    readings: dict[str, Reading] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    """Every decimal mark that a column had, by its file's separator."""

    def record(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        return asdict(self)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Schema":
        readings = {name: Reading(**reading) for name, reading in record["readings"].items()}
        return cls(**{**record, "readings": readings})

    @property
    def word_columns(self) -> dict[str, str]:
        """The columns that keep the words among numbers or dates, each with its source."""
        return {reading.words: name for name, reading in self.readings.items() if reading.words}

    @property
    def _known(self) -> Conventions:
        return Conventions(self.decimal, self.dayfirst, self.marks)

    def settle(
        self, tables: Sequence[Table], hidden: Collection[str] = (), taken: Collection[str] = ()
    ) -> list[pd.DataFrame]:
        """Type these tables' columns together, and remember how.

        A `hidden` column gets no column of words, which models would see. Nor does such a column
        get one of the `taken` names.
        """
        names = dict.fromkeys(name for table in tables for name in table.cells)
        used = {*names, *taken}
        typed: list[list[Column]] = [[] for _ in tables]
        self._remember_mark(tables[0].separator, tables[0].decimal or "")
        for name in names:
            having = [at for at, table in enumerate(tables) if name in table.cells]
            columns = self._settle([tables[at] for at in having], name, self.types.get(name))
            if len(columns[0].words) and name not in hidden and name not in self.types:
                words = _unused(name + WORDS, used)
                used.add(words)
                self.readings[name] = replace(self.readings[name], words=words)
            for at, column in zip(having, columns, strict=True):
                typed[at].append(column)
        frames = [self._frame(columns) for columns in typed]
        for table, columns in zip(tables, typed, strict=True):
            self.notes += _summary(table, columns)
        return frames

    def settle_numbers(self, table: Table, name: str) -> None:
        """For a target, whose values `convert` then gives."""
        self.notes += _summary(table, self._settle([table], name, "number"))

    def apply(self, table: Table, columns: Sequence[str], say: Say = to_stderr) -> pd.DataFrame:
        """New rows as they were read in training, with those of the columns that they have."""
        names = [name for name in columns if name in table.cells and name in self.readings]
        # Text such as a version, 2.1, says nothing of the file's decimal mark.
        amounts = [name for name in names if self.readings[name].kind == "number"]
        numeric = table.only([*amounts, *(n for n in self.word_columns if n in table.cells)])
        sources = dict.fromkeys(amounts, numeric)
        typed = [self._read(sources.get(name, table), name, self.readings[name]) for name in names]
        for column in typed:
            _check_unseen(column, self.readings[column.name])
        frame = self._frame(typed)
        say([*table.notes, *_summary(table, typed)])
        return frame[[name for name in columns if name in frame]]

    def convert(self, table: Table, name: str, kind: ColumnType) -> pd.Series:
        """One column, with a missing value for each cell that is not of the kind."""
        stored = self.readings.get(name)
        reading = stored if stored and stored.kind == kind else Reading(kind)
        return self._read(table, name, reading).values

    def _read(self, table: Table, name: str, reading: Reading) -> Column:
        column = read_column(table, name, reading, self._known)
        if column.doubt:
            raise UserError(column.doubt)
        return column

    def _settle(self, tables: Sequence[Table], name: str, kind: ColumnType | None) -> list[Column]:
        self.readings[name], columns = settling.settle(tables, name, kind, self._known)
        for separator, mark in self.readings[name].decimals.items():
            self._remember_mark(separator, mark)
        return columns

    def _remember_mark(self, separator: str, mark: str) -> None:
        self.marks[separator] = "".join(sorted({*self.marks.get(separator, ""), *mark}))

    def _frame(self, columns: Sequence[Column]) -> pd.DataFrame:
        frame = {}
        for column in columns:
            frame[column.name] = column.values
            reading = self.readings[column.name]
            if reading.words:
                column.remark(column.words, f"with no {reading.kind}, kept in {reading.words!r}")
                frame[reading.words] = _words(column, reading.words, reading.levels or [])
            else:
                column.remark(column.words, f"with no {reading.kind}, read as missing")
        return pd.DataFrame(frame, copy=False).reset_index(drop=True)


def _unused(name: str, used: Collection[str]) -> str:
    return _unused(f"{name}_", used) if name in used else name


def _summary(table: Table, columns: Sequence[Column]) -> list[str]:
    return summary(table.name, (remark for column in columns for remark in column.remarks))


def _words(column: Column, name: str, known: Sequence[str]) -> pd.Series:
    words = column.words.replace(levels.respellings(column.words.unique(), known))
    words = words.reindex(column.values.index)
    if name not in column.table.cells:
        return words
    # Rows that were typed before, such as `Workspace.test`, have their words here already.
    given = column.table.text(name)
    return words.fillna(given.where((given != "") & column.values.isna()))


def _check_unseen(column: Column, reading: Reading) -> None:
    if reading.kind == "text":
        if reading.levels is not None:
            cells = column.values.dropna()
            column.remark(cells[~cells.isin(reading.levels)], "with a level unseen in training")
        return
    unseen = column.words[~column.words.isin(reading.levels or [])]
    if settling.fill_the_file(unseen, column):
        raise settling.not_of_kind(column, unseen, "as this column was in training")
    if reading.words:
        column.remark(unseen, f"with no {reading.kind}, and a word unseen in training")


def schema_beside(table: Table, like: Schema, shared: Collection[str]) -> Schema:
    """For another table of the competition. The `shared` columns get the type that train's have."""
    types = {name: like.readings[name].kind for name in table.cells if name in shared}
    orders = {order for each in like.readings.values() for order in each.dayfirst.values()}
    marks = like.marks.get(table.separator, "")
    return Schema(
        types,
        marks if len(marks) == 1 else like.decimal,
        orders.pop() if len(orders) == 1 else like.dayfirst,
    )


def typed_alone(table: Table, like: Schema, say: Say = to_stderr) -> pd.DataFrame:
    schema = schema_beside(table, like, like.readings)
    frame = schema.settle([table], taken=like.word_columns)[0]
    say([*table.notes, *schema.notes])
    return frame
