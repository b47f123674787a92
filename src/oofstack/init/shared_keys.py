"""Which columns of two tables hold the same key, going by their names and their values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from oofstack.data.ids import ID_NAME
from oofstack.data.schema import WORDS
from oofstack.relations.keys import folded, spelt
from oofstack.relations.lookups import Joined
from oofstack.relations.reading import bare, is_text

PROBES = 1000
LEAST_DISTINCT = 8
CONTAINED = 0.8
VAGUE = ("id", "name", "code", "key", "index", "unnamed0")
REASONS = (
    "by their values",
    "by similar names and their values",
    "by name",
    "by the table's name and their values",
)
"""From the weakest evidence to the strongest."""


@dataclass
class KeyValues:
    """One column's distinct values, in a form that any spelling of them shares."""

    name: str
    """Without the name of a table that it was looked up in."""
    column: pl.Series

    @cached_property
    def distinct(self) -> pl.Series:
        values = self.column.unique().drop_nulls()
        if is_text(values):
            values = folded(spelt(values))
            if values.str.contains(r"^\d{1,18}$").sum() > CONTAINED * len(values):
                return values.cast(pl.Int64, strict=False).drop_nulls()
        elif values.dtype.is_numeric():
            whole = values.cast(pl.Int64, strict=False).drop_nulls()
            return whole if (values % 1 == 0).all() else whole.clear()
        return values

    @cached_property
    def probes(self) -> pl.Series:
        """The same on every run, though the distinct values come in any order."""
        return self.distinct.gather(self.distinct.hash().arg_sort().head(PROBES)).unique()

    @property
    def words(self) -> list[str]:
        return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", self.name)]

    @property
    def bare(self) -> str:
        return bare(self.name)

    @property
    def is_id(self) -> bool:
        return bool(ID_NAME.search(self.name))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) >= 0.98 * len(self.column)

    @cached_property
    def is_dense(self) -> bool:
        """Such integers lie in any other run of integers by chance."""
        if not self.distinct.dtype.is_integer():
            return False
        values = self.distinct.to_numpy()
        return bool(len(values) > 0.1 * (float(values.max()) - float(values.min())))

    def share_in(self, other: "KeyValues") -> float:
        if self.distinct.dtype != other.distinct.dtype or not len(self.distinct):
            return 0.0
        found = other.distinct.filter(other.distinct.is_in(self.probes.implode()))
        return found.n_unique() / len(self.probes)


@dataclass(frozen=True)
class KeyPair:
    ours: str
    theirs: str
    evidence: int
    """A place in REASONS."""
    share: float
    """Of our values that they have."""


@dataclass
class KeyFinder:
    names: dict[str, Collection[str]]
    """Every side table's columns, by the table's name."""
    known: dict[tuple[int, str], KeyValues] = field(default_factory=dict)

    def values(self, table: Joined, name: str) -> KeyValues:
        column = table.values(name)
        if (id(column), name) not in self.known:
            own = name if table.sources[name][1] is None else name.partition(".")[2]
            self.known[id(column), name] = KeyValues(own, column)
        return self.known[id(column), name]

    def pairs(self, ours: Joined, theirs: Joined, title: str) -> list[KeyPair]:
        """`title` is their table's name. Each column keeps only its best-founded pairs."""
        found = [
            KeyPair(a, b, evidence, self.values(ours, a).share_in(self.values(theirs, b)))
            for b in theirs.sources
            for a in ours.sources
            if not a.endswith(WORDS)
            and (evidence := self._evidence(self.values(ours, a), self.values(theirs, b), title))
            >= 0
        ]
        # Every table has an `id`, and a `name`.
        telling = [
            pair
            for pair in found
            if pair.evidence != 2 or self.values(theirs, pair.theirs).bare not in VAGUE
        ]
        if any(self.values(ours, pair.ours).is_id or pair.evidence != 2 for pair in telling):
            found = telling
        return [
            pair
            for pair in found
            if not any(
                other.evidence > pair.evidence
                and (
                    other.ours == pair.ours or (other.theirs == pair.theirs and pair.evidence != 1)
                )
                for other in found
            )
        ]

    def _evidence(self, ours: KeyValues, theirs: KeyValues, title: str) -> int:
        """Below 0 where they are not one key."""
        if ours.bare == theirs.bare:
            return 2 if max(ours.share_in(theirs), theirs.share_in(ours)) > 0.02 else -1
        singular = re.sub(r"(?:ie|e)?s$|y$|[\W_]", "", title.lower())
        if len(singular) > 2 and singular in ours.bare and theirs.bare in VAGUE:
            return 3 if ours.share_in(theirs) > 0.3 else -1
        could_be = ours.is_unique or theirs.is_unique or (ours.is_id and theirs.is_id)
        if not could_be or min(len(ours.distinct), len(theirs.distinct)) < 3:
            return -1
        less, more = sorted([ours.share_in(theirs), theirs.share_in(ours)])
        if more >= CONTAINED and _are_alike(ours, theirs):
            return 1
        if more < CONTAINED or min(len(ours.distinct), len(theirs.distinct)) < LEAST_DISTINCT:
            return -1
        if ours.distinct.dtype.is_temporal():  # Only a calendar's day is a key, and not a time.
            return (
                0
                if theirs.is_unique and not ours.is_unique and ours.share_in(theirs) > 0.95
                else -1
            )
        if not (ours.is_dense and theirs.is_dense):
            return 0 if less > 0.02 else -1
        is_claimed = any(
            theirs.name in columns or name.lower().rstrip("s") in theirs.bare
            for name, columns in self.names.items()
            if name != title
        )
        fills_ours = ours.share_in(theirs) > 0.3 and theirs.share_in(ours) > 0.95
        is_child_key = ours.is_unique and not theirs.is_unique and fills_ours and not is_claimed
        return 0 if ours.is_id and theirs.is_id and (less > 0.95 or is_child_key) else -1


def _are_alike(ours: KeyValues, theirs: KeyValues) -> bool:
    """As `home_team_id` and `team_id` are, or `cust_no` and `CustomerID`."""
    first, second = (
        [word for word in each.words if len(word) > 2 and word not in (*VAGUE, "num", "number")]
        for each in (ours, theirs)
    )
    shorter, longer = sorted([first, second], key=len)
    return bool(shorter) and all(
        any(word.startswith(other) or other.startswith(word) for other in longer)
        for word in shorter
    )
