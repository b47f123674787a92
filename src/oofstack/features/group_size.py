"""How many rows a row's group has."""

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.keys import fingerprints
from oofstack.features.columns import named
from oofstack.features.lookups import count_lookup
from oofstack.problem.grouping import group_values
from oofstack.settings.fields import Pattern, Text
from oofstack.training.step import Columns, Context, Step


class GroupSize(Step):
    """The rows of train and test that share a column's value, or its `pattern`'s part."""

    def __init__(self, column: Text, pattern: Pattern | None = None) -> None:
        self.column = str(column)
        self.pattern = pattern

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        named(frame, self.column)
        self.sizes = count_lookup(self.encode(frame)[frame[self.column].notna()])

    def encode(self, frame: pd.DataFrame) -> Array:
        return fingerprints(group_values(frame[self.column], self.pattern))

    def transform(self, rows: Array) -> Columns:
        return {f"size of the group in {self.column}": self.sizes(rows)}
