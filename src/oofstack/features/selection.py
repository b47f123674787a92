"""Leaving columns out."""

import pandas as pd

from oofstack.features.columns import named
from oofstack.settings.fields import Many, Text
from oofstack.training.step import Columns, Context, Step


class Drop(Step):
    """Removes the columns."""

    takes_categories = True

    def __init__(self, columns: Many[Text]) -> None:
        self.columns = columns

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.dropped = named(frame, self.columns)

    def transform(self, frame: pd.DataFrame) -> Columns:
        return dict.fromkeys(self.dropped)


class Keep(Drop):
    """Removes all but the columns."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        kept = {*named(frame, self.columns), *context.hidden}
        self.dropped = [name for name in frame if name not in kept]
