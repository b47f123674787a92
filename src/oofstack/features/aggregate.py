"""Aggregates of a child table."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing
from oofstack.common.files import digest
from oofstack.common.keys import fingerprints
from oofstack.data.notes import to_stderr
from oofstack.features.table_step import TableStep, is_only_in_train, texts
from oofstack.relations.declared import Hop, Summary, Window, key_columns, stem
from oofstack.relations.times import Grain, as_stale_as_test
from oofstack.settings.fields import Between, Many, Text, as_list
from oofstack.training.vanishing import is_rarer_in_test
from oofstack.workers import machine

if TYPE_CHECKING:  # Polars is imported only by the stages that read a side table.
    from oofstack.relations.lookups import Joined

USUAL_COUNT = 300
MOST_AGGREGATES = 5000
MOST_CELLS = 100_000_000
"""Of one step's automatic aggregates."""


@dataclass(eq=False, kw_only=True)
class Aggregate(TableStep):
    """Counts, sums and more of a table's rows for each key, from before a row's own time."""

    join: Many[Hop] | None = None
    windows: Many[Window] | None = None
    grain: Grain | None = None
    until: Text | None = None
    every: Window | None = None
    in_advance: bool = False
    aggregates: Many[Summary] | None = None
    count: Annotated[int, Between(0, MOST_AGGREGATES)] = USUAL_COUNT

    def __post_init__(self) -> None:
        super().__post_init__()
        self.hops = [Hop(**each) for each in as_list(self.join)]
        self.tables = [*self.parts, *(file for hop in self.hops for file in texts(hop.table))]
        self.listed = [Summary(**each) for each in as_list(self.aggregates)]
        self.wanted: dict[str, Summary] | None = None
        self.ignored: dict[str, list[str]] = {}
        """By column, the levels whose rows only train has."""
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
        from oofstack.relations.keys import spelt
        from oofstack.relations.spans import find_spans

        table = self._theirs(self.parts)
        for number, hop in enumerate(self.hops):
            files = texts(hop.table)
            table.look_up(
                self._theirs(files), key_columns(hop.key), stem(files[0]), self._matcher(number)
            )
        table.add_numbers_in_text({*self.pairs.values(), *texts(self.time), *texts(self.without)})
        ours, theirs = self._ours(frame).codes(table, self.pairs, self._matcher())
        for name, levels in self.ignored.items():
            theirs = np.where(spelt(table.column(name)).is_in(levels).fill_null(False), -1, theirs)
        times, now, cutoffs, unit = self._times(table, frame)
        windows = {*as_list(self.windows), *(each.window for each in self.listed if each.window)}
        order, spans = find_spans(ours, theirs, cutoffs, times, {w: w * unit for w in windows})
        if self.wanted is None:
            self.wanted = self._chosen(table, order, len(frame), "days" * (unit != 1))
        rows = ChildRows(table, order, spans, times / unit, now / unit)
        columns = rows.summed_up(list(self.wanted.values()), machine.cores())
        return dict(zip(self.wanted, columns, strict=True)), spans.count(None) > 0

    def first_columns(self, frame: pd.DataFrame, train_rows: int) -> tuple[dict[str, Any], Array]:
        """A kind of row that only train has, such as a cancellation, would be in every total."""
        made, matched = self.columns_for(frame)
        assert self.wanted is not None
        for name, each in self.wanted.items():
            is_level = each.stat == "count" and len(each.where) == 1 and not each.window
            if (
                is_level
                and each not in self.listed
                and not made[name][train_rows:].any()
                and is_only_in_train(made[name], train_rows, 0)
            ):
                ((column, levels),) = each.where.items()
                self.ignored.setdefault(column, []).extend(levels)
        if not self.ignored or is_rarer_in_test(matched[:train_rows], matched[train_rows:]):
            return made, matched
        to_stderr(
            f"{self.parts[0]}: left out the rows where {n!r} is {listing(levels)}, which test lacks"
            for n, levels in self.ignored.items()
        )
        return self.columns_for(frame)

    def _times(self, table: "Joined", frame: pd.DataFrame) -> tuple[Array, Array, Array, float]:
        """The child rows' times, our rows', their cutoffs, and the unit of the windows."""
        if not self.time:
            return np.zeros(table.length), np.ones(len(frame)), np.ones(len(frame)), 1.0
        theirs = table.moments(texts(self.time), self.grain)
        if not self.before:  # Every row counts, and windows go back from the table's end.
            times = np.nan_to_num(theirs.values, nan=np.nanmin(theirs.values, initial=0))
            end = np.full(len(frame), np.nextafter(times.max(), np.inf))
            return times, end, end, theirs.unit
        own = self._own_times(frame, theirs.are_dates)
        cutoffs = np.nextafter(own.values, np.inf) if self.in_advance else own.floored(self.grain)
        if self.every and self.until is not None:
            until = own.parsed(self.until)
            cutoffs = as_stale_as_test(cutoffs, theirs.values, until, self.every * own.unit)
        return theirs.values, own.values, cutoffs, own.unit

    def _chosen(self, table: "Joined", order: Array, rows: int, unit: str) -> dict[str, Summary]:
        from oofstack.relations.proposals import proposals

        for name in texts(self.without):
            table.values(name)
        left_out = {*self.pairs.values(), *texts(self.time), *texts(self.without)}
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
