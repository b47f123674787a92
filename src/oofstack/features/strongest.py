"""Thinning out a wide table, for learners that pay for every column."""

import pandas as pd

from oofstack.features.columns import Count, is_number
from oofstack.features.screening import scout
from oofstack.training.step import Columns, Context, Step


class Strongest(Step):
    """Drops all but the numbers that a small model of the fold's fit rows uses most."""

    screens = True
    takes_categories = True
    libraries = ("lightgbm",)

    def __init__(self, count: Count = 60) -> None:
        self.count = count

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        found = scout(frame, context)
        # What earlier steps made after the scout was fitted, they have screened themselves.
        numbers = [n for n in found.sample if n in frame and is_number(frame[n])]
        kept = {*[name for name in found.ranking if name in numbers][: self.count], *context.hidden}
        self.dropped = (
            [name for name in numbers if name not in kept] if numbers[self.count :] else []
        )

    def transform(self, frame: pd.DataFrame) -> Columns:
        return dict.fromkeys(self.dropped)
