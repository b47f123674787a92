"""Columns looked up in a side table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import listing
from oofstack.data.notes import counted, to_stderr
from oofstack.features.columns import named
from oofstack.features.table_step import TableStep, texts
from oofstack.relations.declared import stem
from oofstack.relations.times import moments

if TYPE_CHECKING:  # Polars is imported only by the stages that read a side table.
    pass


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
            names = [f"{prefix}.{name}" for name in texts(self.time)]
            made, matched = self._as_known_then(made, matched, frame, named(made, names))
        left_out = [f"{prefix}.{name}" for name in texts(self.without)]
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
