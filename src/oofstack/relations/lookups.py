"""A table with other tables' columns beside it. A column is copied only when it is asked for."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl

from oofstack.common.arrays import Array
from oofstack.common.errors import require_choice
from oofstack.data.schema import WORDS
from oofstack.relations.keys import Matcher, mapped, spelt
from oofstack.relations.reading import is_text
from oofstack.relations.times import Grain, Moments, moments


@dataclass
class Joined:
    label: str
    """What messages call it."""
    length: int
    sources: dict[str, tuple[pl.Series, pl.Series | None]] = field(default_factory=dict)
    """For each column, its values, and for one that is looked up, each row's place among them."""
    disputed: int = 0
    """How many keys had rows that differ, in the tables that were looked up."""

    @classmethod
    def of(cls, label: str, table: pl.DataFrame) -> "Joined":
        return cls(label, len(table), {column.name: (column, None) for column in table})

    def column(self, name: str, rows: Array | None = None) -> pl.Series:
        values, places = self._source(name)
        if places is None:
            return values if rows is None else values.gather(rows)
        return values.gather(places if rows is None else places.gather(rows))

    def values(self, name: str) -> pl.Series:
        """Those that the column draws on, which is enough to tell its kind."""
        return self._source(name)[0]

    def _source(self, name: str) -> tuple[pl.Series, pl.Series | None]:
        require_choice(name, self.sources, "column", self.label)
        return self.sources[name]

    def key(self, name: str) -> pl.Series:
        """Codes such as 1001 and A25 may have been read as a number and a word."""
        if name + WORDS not in self.sources:
            return self.column(name)
        return spelt(self.column(name)).fill_null(spelt(self.column(name + WORDS)))

    def add_numbers_in_text(self, but: Collection[str]) -> None:
        """Levels such as `event 34` often have an order, so they come as numbers too."""
        for name, (values, places) in list(self.sources.items()):
            head = (
                spelt(values.head(1000).drop_nulls())
                if is_text(values) and name not in but
                else pl.Series(dtype=pl.String)
            )
            stems = head.str.extract(r"^(\D+)\d{1,9}$")
            if head.n_unique() > 2 and stems.n_unique() == 1 and not stems.has_nulls():
                levels = values.unique().drop_nulls()
                numbers = spelt(levels).str.extract(r"(\d+)$").cast(pl.Float32)
                self.sources[f"{name} number"] = mapped(values, levels, numbers), places

    def moments(self, names: list[str], grain: Grain | None = None) -> Moments:
        frame = pd.DataFrame({name: self.column(name).to_pandas() for name in names})
        return moments(frame, names, grain)

    def codes(self, other: "Joined", key: dict[str, str], matcher: Matcher) -> tuple[Array, Array]:
        return matcher([self.key(name) for name in key], [other.key(n) for n in key.values()])

    def look_up(self, other: "Joined", key: dict[str, str], prefix: str, matcher: Matcher) -> Array:
        """Add the other's columns, and return which rows found a match.

        Where rows with one key disagree the cell is blank, whatever their order.
        """
        ours, theirs = self.codes(other, key, matcher)
        rows = np.flatnonzero(theirs >= 0)
        found, first, counts = np.unique(theirs[rows], return_index=True, return_counts=True)
        places = pd.Index(found).get_indexer(ours)
        gather = pl.Series(places, dtype=pl.Int32).replace(-1, None)
        disputed = np.zeros(len(found), bool)
        for name in (name for name in other.sources if name not in key.values()):
            values = other.column(name, rows[first])
            if (counts > 1).any():
                both = pl.DataFrame({"key": theirs[rows], "value": other.column(name, rows)})
                known = pl.col("value").drop_nulls()
                agreed = both.group_by("key").agg(known.first(), n=known.n_unique()).sort("key")
                values = agreed.select(pl.when(pl.col("n") == 1).then("value")).to_series()
                disputed |= (agreed["n"] > 1).to_numpy()
            self.sources[f"{prefix}.{name}"] = values, gather
        self.disputed += int(disputed.sum())
        return np.asarray(places >= 0)
