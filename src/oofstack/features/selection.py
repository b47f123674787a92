"""Leaving columns out."""

import pandas as pd

from oofstack.data.schema import WORDS
from oofstack.features.columns import named
from oofstack.settings.fields import Many, Text
from oofstack.training.step import Columns, Context, Step


class Drop(Step):
    """Removes the columns."""

    takes_categories = True

    def __init__(self, columns: Many[Text]) -> None:
        self.columns = columns

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.dropped = _with_words(frame, self.columns)

    def transform(self, frame: pd.DataFrame) -> Columns:
        return dict.fromkeys(self.dropped)


class Keep(Drop):
    """Removes all but the columns."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        kept = {*_with_words(frame, self.columns), *context.hidden}
        self.dropped = [name for name in frame if name not in kept]


def _with_words(frame: pd.DataFrame, columns: Many[Text]) -> list[str]:
    """A column that was read as numbers and words is still one column to the user."""
    names = named(frame, columns)
    return [*names, *(name + WORDS for name in names if name + WORDS in frame)]
