"""Numbers that act as codes, recognised by what they do for the fit."""

import pandas as pd

from oofstack.features.columns import is_number, room
from oofstack.features.counts import IntegerCategories
from oofstack.features.screening import CLEAR_SIGNAL, scout
from oofstack.training.step import Context

MOST_COLUMNS = 30


class Codes(IntegerCategories):
    """Adds, as a category, each number whose rows err alike where they have the same value."""

    screens = True
    libraries = ("lightgbm",)

    def __init__(self, every: bool = False) -> None:
        self.every = every

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        found = scout(frame, context)
        sample = found.sample
        strengths = {
            name: found.key_strength([name])
            for name in found.ranking[:200]
            if is_number(sample[name]) and 2 < sample[name].nunique() < len(sample) / 2
        }
        telling = [name for name in strengths if self.every or strengths[name] > CLEAR_SIGNAL]
        self.names = sorted(telling, key=lambda name: -strengths[name])[: room(frame, MOST_COLUMNS)]
