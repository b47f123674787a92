"""Columns from side tables: a lookup is joined, and a child table is aggregated."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing
from oofstack.common.files import digest
from oofstack.common.keys import fingerprints
from oofstack.data.notes import counted, to_stderr
from oofstack.data.schema import WORDS, Schema
from oofstack.features.columns import named
from oofstack.relations.declared import Hop, Key, Summary, Window, key_columns, stem
from oofstack.relations.times import Grain, as_stale_as_test, moments
from oofstack.settings.fields import Between, Many, Text, as_list
from oofstack.training.step import Columns, Context, Match, Step
from oofstack.training.vanishing import is_rarer_in_test
from oofstack.workers import machine

if TYPE_CHECKING:  # Polars is imported only by the stages that read a side table.
    from oofstack.relations.lookups import Joined

USUAL_COUNT = 300
MOST_AGGREGATES = 5000
MOST_CELLS = 100_000_000
"""Of one step's automatic aggregates."""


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
        self.parts = _texts(self.table)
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

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        made, matched = self.columns_for(frame)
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
        gone = []
        for name, column in made.items():
            values = pd.Series(column)
            is_filled = (values.notna() & (values != 0)).to_numpy()
            if is_rarer_in_test(is_filled[:train_rows], is_filled[train_rows:], 0.2):
                gone.append(name)
        if gone:
            to_stderr([f"left out {listing(gone, 3)}: blank or 0 far more often in test"])
        return {name: column for name, column in made.items() if name not in gone}

    def transform(self, frame: pd.DataFrame) -> Columns:
        made, self.waiting = self.waiting, None  # The rows that it was fitted on come first.
        made = self.columns_for(frame)[0] if made is None else made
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
                f"of {listing(_texts(self.before))} and {self.parts[0]}'s "
                f"{listing(_texts(self.time))}, only one holds dates."
            )
        return own


@dataclass(eq=False, kw_only=True)
class Join(TableStep):
    """The columns of a table that has one row for each key."""

    def columns_for(self, frame: pd.DataFrame) -> tuple[dict[str, Any], Array]:
        ours = self._ours(frame)
        theirs = self._theirs(self.parts)
        own = set(ours.sources)
        prefix = self.name or stem(self.parts[0])
        matched = ours.look_up(theirs, self.pairs, prefix, self._matcher())
        if ours.disputed:
            where = f"{theirs.label}, column {listing(self.pairs.values())}"
            keys = counted(ours.disputed, "key")
            to_stderr([f"{where}: rows disagree for {keys}, whose cells are left blank"])
        columns = {name: ours.column(name).to_pandas() for name in ours.sources if name not in own}
        made = pd.DataFrame(columns, index=range(len(frame)))
        made = made.astype(dict.fromkeys(made.select_dtypes("category"), str))
        if self.before:
            names = [f"{prefix}.{name}" for name in _texts(self.time)]
            made, matched = self._as_known_then(made, matched, frame, named(made, names))
        left_out = [f"{prefix}.{name}" for name in _texts(self.without)]
        return dict(made.drop(columns=named(made, left_out)).items()), matched

    def _as_known_then(
        self, made: pd.DataFrame, matched: Array, frame: pd.DataFrame, time: list[str]
    ) -> tuple[pd.DataFrame, Array]:
        """Without the rows, and the dates, that lie after a row's own time."""
        theirs = moments(made, time)
        now = self._own_times(frame, theirs.are_dates).values
        is_later = theirs.values > now
        for name in made.select_dtypes("datetime") if theirs.are_dates else ():
            made[name] = made[name].mask(moments(made, [name]).values > now)
        return made.mask(pd.Series(is_later), axis=0), matched & ~is_later

    def sources_of(self, column: str) -> list[str]:
        return [column.removeprefix(f"{self.name or stem(self.parts[0])}.")]


@dataclass(eq=False, kw_only=True)
class Aggregate(TableStep):
    """Counts, sums and more of a table's rows for each key, from before a row's own time."""

    join: Many[Hop] | None = None
    windows: Many[Window] | None = None
    grain: Grain | None = None
    until: Text | None = None
    every: Window | None = None
    aggregates: Many[Summary] | None = None
    count: Annotated[int, Between(0, MOST_AGGREGATES)] = USUAL_COUNT

    def __post_init__(self) -> None:
        super().__post_init__()
        self.hops = [Hop(**each) for each in as_list(self.join)]
        self.tables = [*self.parts, *(file for hop in self.hops for file in _texts(hop.table))]
        self.listed = [Summary(**each) for each in as_list(self.aggregates)]
        self.wanted: dict[str, Summary] | None = None
        if len(self.listed) > MOST_AGGREGATES:
            raise UserError(f"at most {MOST_AGGREGATES:,} aggregates can be listed.")
        if (self.until is None) != (self.every is None) or (self.every and not self.before):
            raise UserError("`until:`, `every:` and `before:` are needed together.")
        for each in self.listed:
            if (each.of is None) != ("since" in each.stat) and each.stat != "count":
                raise UserError(
                    f"aggregates: `{each.stat}` {'needs' if each.of is None else 'takes no'} `of:`."
                )
        in_order = any(e.window or e.stat.endswith(("first", "last")) for e in self.listed)
        if (self.windows or in_order) and not self.time:
            raise UserError("windows, `first` and `last` need `time:`, the table's own column.")

    def deeper(self) -> dict[str, Any]:
        windows = sorted(as_list(self.windows))
        if len(windows) > 1:
            windows = [windows[0] / 2, *windows, 2 * windows[-1]]
        return {
            "count": min(4 * self.count, MOST_AGGREGATES),
            **({"windows": windows} if windows else {}),
        }

    def columns_for(self, frame: pd.DataFrame) -> tuple[dict[str, Any], Array]:
        from oofstack.relations.aggregates import ChildRows
        from oofstack.relations.spans import find_spans

        table = self._theirs(self.parts)
        for number, hop in enumerate(self.hops):
            files = _texts(hop.table)
            table.look_up(
                self._theirs(files), key_columns(hop.key), stem(files[0]), self._matcher(number)
            )
        table.add_numbers_in_text({*self.pairs.values(), *_texts(self.time), *_texts(self.without)})
        ours, theirs = self._ours(frame).codes(table, self.pairs, self._matcher())
        times, now, cutoffs, unit = self._times(table, frame)
        windows = {*as_list(self.windows), *(each.window for each in self.listed if each.window)}
        order, spans = find_spans(ours, theirs, cutoffs, times, {w: w * unit for w in windows})
        if self.wanted is None:
            self.wanted = self._chosen(table, order, len(frame), "days" * (unit != 1))
        rows = ChildRows(table, order, spans, times / unit, now / unit)
        columns = rows.summed_up(list(self.wanted.values()), machine.cores())
        return dict(zip(self.wanted, columns, strict=True)), spans.count(None) > 0

    def _times(self, table: "Joined", frame: pd.DataFrame) -> tuple[Array, Array, Array, float]:
        """The child rows' times, our rows', their cutoffs, and the unit of the windows."""
        if not self.time:
            return np.zeros(table.length), np.ones(len(frame)), np.ones(len(frame)), 1.0
        theirs = table.moments(_texts(self.time))
        if not self.before:  # Every row counts, and windows go back from the table's end.
            times = np.nan_to_num(theirs.values, nan=np.nanmin(theirs.values, initial=0))
            end = np.full(len(frame), np.nextafter(times.max(), np.inf))
            return times, end, end, theirs.unit
        own = self._own_times(frame, theirs.are_dates)
        cutoffs = own.floored(self.grain)
        if self.every and self.until is not None:
            until = own.parsed(self.until)
            cutoffs = as_stale_as_test(cutoffs, theirs.values, until, self.every * own.unit)
        return theirs.values, own.values, cutoffs, own.unit

    def _chosen(self, table: "Joined", order: Array, rows: int, unit: str) -> dict[str, Summary]:
        from oofstack.relations.proposals import proposals

        for name in _texts(self.without):
            table.values(name)
        left_out = {*self.pairs.values(), *_texts(self.time), *_texts(self.without)}
        usual = proposals(table, order, left_out, as_list(self.windows), bool(self.time))
        count = min(self.count, max(MOST_CELLS // rows, 20))
        prefix = self.name or f"{stem(self.parts[0])} by {' & '.join(self.pairs)}"
        return {
            f"{prefix}: {each.title(unit)}": each for each in [*self.listed, *islice(usual, count)]
        }

    def _worth_keeping(self, made: dict[str, Any], train_rows: int) -> dict[str, Any]:
        """Nor an automatic one that is constant, or the same as another."""
        assert self.wanted is not None
        seen = set()
        kept = {}
        for name, column in made.items():
            values = fingerprints(pd.Series(column))
            content = digest(values.tobytes())
            if self.wanted[name] in self.listed or (content not in seen and np.ptp(values)):
                kept[name] = column
            seen.add(content)
        kept = super()._worth_keeping(kept, train_rows)
        self.wanted = {name: self.wanted[name] for name in kept}
        return kept

    def sources_of(self, column: str) -> list[str]:
        assert self.wanted is not None
        return [*filter(None, [self.wanted[column].of]), *self.wanted[column].where]


def _texts(names: Iterable[Any] | str | None) -> list[str]:
    return list(map(str, as_list(names)))
