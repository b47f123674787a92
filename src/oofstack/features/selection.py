"""Leaving columns out."""

from typing import Any

import pandas as pd

from oofstack.features.columns import named
from oofstack.training.step import Context, Step


class Drop(Step):
    def __init__(self, columns: Any) -> None:
        self.columns = columns

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        self.dropped = named(frame, self.columns)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.drop(columns=self.dropped)


class Keep(Drop):
    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        kept = {*named(frame, self.columns), *context.hidden}
        self.dropped = [name for name in frame if name not in kept]
