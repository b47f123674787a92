"""What steps on side tables share: their options, and the checks on how rows match."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing
from oofstack.data.notes import to_stderr
from oofstack.data.schema import WORDS, Schema
from oofstack.features.columns import named
from oofstack.relations.declared import Key, key_columns
from oofstack.relations.times import moments
from oofstack.settings.fields import Many, Text, as_list
from oofstack.training.step import Columns, Context, Match, Step
from oofstack.training.vanishing import is_rarer_in_test

if TYPE_CHECKING:  # Polars is imported only by the stages that read a side table.
    from oofstack.relations.lookups import Joined


def _side_table(path: Path, like: Schema) -> Any:
    from oofstack.relations.reading import read_side_table

    return read_side_table(path, like)


class OnlyInTrainError(UserError):
    """A table has rows for train that it lacks for test."""


@dataclass(eq=False, kw_only=True)
class TableStep(Step):
    table: Many[Text] = field()  # type: ignore[assignment]
    key: Key
    time: Many[Text] | None = None
    before: Many[Text] | None = None
    without: Many[Text] | None = None
    name: Text | None = None

    libraries = ("polars",)
    costly = True
    takes_categories = True
    read = staticmethod(_side_table)

    def __post_init__(self) -> None:
        self.parts = texts(self.table)
        self.tables = self.parts
        self.pairs = key_columns(self.key)
        self.matchers: dict[int, Any] = {}
        self.waiting: dict[str, Any] | None = None
        if not self.parts or not self.pairs:
            raise UserError("give a `table:` and a `key:`.")
        if self.before and not self.time:
            raise UserError("`before:` needs `time:`, the table's own column.")

    def columns_for(self, frame: pd.DataFrame) -> tuple[dict[str, Any], Array]:
        """Every column, and which rows found a match."""
        raise NotImplementedError

    def first_columns(self, frame: pd.DataFrame, train_rows: int) -> tuple[dict[str, Any], Array]:
        """The same, for the rows that it is fitted on."""
        return self.columns_for(frame)

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        made, matched = self.first_columns(frame, context.train_rows)
        train, test = np.split(matched, [context.train_rows])
        where = f"{listing(self.parts)}, by {listing(self.pairs.values())},"
        if not train.any():
            earlier = " from before its time" * bool(self.before)
            example = listing(frame[list(self.pairs)].iloc[0])
            raise UserError(f"{where} has no row for any training row{earlier}, such as {example}.")
        if is_rarer_in_test(train, test):
            raise OnlyInTrainError(
                f"{where} matches {train.mean():.0%} of train's rows and {test.mean():.0%} of "
                "test's, so the CV score would not hold."
            )
        self.waiting = self._worth_keeping(made, len(train))
        self.kept = list(self.waiting)
        shares = float(train.mean()), float(test.mean()) if len(test) else None
        self.match = Match(" + ".join(self.parts), list(self.pairs), *shares)

    def _worth_keeping(self, made: dict[str, Any], train_rows: int) -> dict[str, Any]:
        """Without those that only train has, such as labels."""
        gone = [name for name, column in made.items() if is_only_in_train(column, train_rows)]
        if gone:
            to_stderr([f"left out {listing(gone, 3)}: blank or 0 far more often in test"])
        return {name: column for name, column in made.items() if name not in gone}

    def transform(self, frame: pd.DataFrame) -> Columns:
        made, self.waiting = self.waiting, None  # The rows that it was fitted on come first.
        if made is None:
            made, matched = self.columns_for(frame)
            if self.match and self.match.train > 0.5 and len(frame) > 5 and not matched.any():
                to_stderr([f"{listing(self.parts)} has no match for any of {len(frame):,} rows"])
        if absent := [name for name in self.kept if name not in made]:
            raise UserError(f"{listing(self.parts)} no longer has what {absent[0]!r} is made of.")
        return {name: made[name] for name in self.kept}

    def _ours(self, frame: pd.DataFrame) -> "Joined":
        from oofstack.relations.lookups import Joined
        from oofstack.relations.reading import compact

        names = named(frame, list(self.pairs))
        words = [name + WORDS for name in names if name + WORDS in frame]
        return Joined.of("key", compact(frame[[*names, *words]]))

    def _theirs(self, files: list[str]) -> "Joined":
        from oofstack.relations.lookups import Joined
        from oofstack.relations.reading import stacked

        return Joined.of(files[0], stacked(files, [self.provided[file] for file in files]))

    def _matcher(self, number: int = -1) -> Any:
        from oofstack.relations.keys import Matcher

        return self.matchers.setdefault(number, Matcher())

    def _own_times(self, frame: pd.DataFrame, are_dates: bool) -> Any:
        own = moments(frame, named(frame, self.before))
        if own.are_dates != are_dates:
            raise UserError(
                f"of {listing(texts(self.before))} and {self.parts[0]}'s "
                f"{listing(texts(self.time))}, only one holds dates."
            )
        return own


def is_only_in_train(column: Any, train_rows: int, least_difference: float = 0.2) -> bool:
    values = pd.Series(column)
    is_filled = (values.notna() & (values != 0)).to_numpy()
    return is_rarer_in_test(is_filled[:train_rows], is_filled[train_rows:], least_difference)


def texts(names: Iterable[Any] | str | None) -> list[str]:
    return list(map(str, as_list(names)))
