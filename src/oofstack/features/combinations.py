"""Screened features from two columns: arithmetic, and a number against its group's mean."""

from itertools import combinations

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.features.columns import room, with_columns
from oofstack.features.keys import Keys, Lookup
from oofstack.features.pipeline import LARGEST
from oofstack.features.screening import scout
from oofstack.training.step import Context, Step

OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
SOME_SIGNAL = 1.0


def _combined(frame: pd.DataFrame, left: str, sign: str, right: str) -> Array:
    with np.errstate(all="ignore"):
        values = OPERATIONS[sign](frame[left].to_numpy(float), frame[right].to_numpy(float))
    return np.where(np.abs(values) < LARGEST, values, np.nan).astype(np.float32)


class Arithmetic(Step):
    """Sums, differences, products and ratios among the most important numbers."""

    sees_target = True
    libraries = ("lightgbm",)

    def __init__(self, count: int = 20, among: int = 10) -> None:
        self.count, self.among = count, among

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        found, scored = scout(frame, context), []
        numbers = found.numbers(self.among)
        alone = {name: found.number_strength(found.sample[name].to_numpy()) for name in numbers}
        for left, right in combinations(numbers, 2):
            # Operations on one pair tend to say the same thing, so only the best competes.
            strength, sign = max(
                (found.number_strength(_combined(found.sample, left, sign, right)), sign)
                for sign in OPERATIONS
            )
            scored.append((strength - max(alone[left], alone[right], 0), left, sign, right))
        best = sorted(scored, reverse=True)[: room(frame, self.count)]
        self.formulas = [formula for gain, *formula in best if gain > SOME_SIGNAL]

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        new = {" ".join(formula): _combined(frame, *formula) for formula in self.formulas}
        return with_columns(frame, new)


class GroupBy(Step):
    """How far a number lies from its mean among the rows that share a key."""

    sees_target = True
    libraries = ("lightgbm",)

    def __init__(self, count: int = 6, among: int = 6) -> None:
        self.count, self.among = count, among

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        found, scored = scout(frame, context), []
        sample, numbers = found.sample, found.numbers(self.among)
        groupers = [
            name for name in found.ranking[:30] if 2 < sample[name].nunique() < len(sample) / 10
        ]
        for number in numbers:
            values = sample[number].to_numpy(float)
            alone = max(found.number_strength(values), 0)
            for key in (name for name in groupers[: self.among] if name != number):
                keys = found.keys([key])
                strength = found.number_strength(values - _group_means(keys, values)(keys))
                scored.append((strength - alone, number, key))
        keys_of, self.means = Keys(frame), []
        for gain, number, key in sorted(scored, reverse=True)[: room(frame, self.count)]:
            if gain > SOME_SIGNAL:
                means = _group_means(keys_of([key]), frame[number].to_numpy(float))
                self.means.append((number, key, means))

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        keys = Keys(frame)
        new = {
            f"{number} less its mean by {key}": frame[number].to_numpy(np.float32)
            - means(keys([key]))
            for number, key, means in self.means
        }
        return with_columns(frame, new)


def _group_means(keys: Array, values: Array) -> Lookup:
    means = pd.Series(values).groupby(keys, sort=False).mean()
    return Lookup(means.index.to_numpy(), means.to_numpy(), np.nan)
