"""Screened features from two columns: arithmetic, and a number against its group's mean."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.keys import Keys
from oofstack.features.columns import Count, room
from oofstack.features.compact import LARGEST
from oofstack.features.lookups import Lookup
from oofstack.features.screening import scout
from oofstack.training.step import Columns, Context, Step

OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
SOME_SIGNAL = 1.0


def _combined(numbers: Mapping[str, Array], left: str, sign: str, right: str) -> Array:
    with np.errstate(all="ignore"):
        values = OPERATIONS[sign](numbers[left], numbers[right])
    return np.where(np.abs(values) < LARGEST, values, np.nan).astype(np.float32)


class Arithmetic(Step):
    """Sums, differences, products and ratios among the most important numbers."""

    screens = True
    takes_categories = True
    libraries = ("lightgbm",)

    def __init__(self, count: Count = 20, among: Count = 10) -> None:
        self.count = count
        self.among = among

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        found = scout(frame, context)
        scored = []
        numbers = {name: found.sample[name].to_numpy(float) for name in found.numbers(self.among)}
        alone = {name: found.number_strength(found.sample[name].to_numpy()) for name in numbers}
        for left, right in combinations(numbers, 2):
            # Operations on one pair tend to say the same thing, so only the best competes.
            strength, sign = max(
                (found.number_strength(_combined(numbers, left, sign, right)), sign)
                for sign in OPERATIONS
            )
            scored.append((strength - max(alone[left], alone[right], 0), left, sign, right))
        best = sorted(scored, reverse=True)[: room(frame, self.count)]
        self.formulas = [formula for gain, *formula in best if gain > SOME_SIGNAL]

    def transform(self, frame: pd.DataFrame) -> Columns:
        used = {name for left, _, right in self.formulas for name in (left, right)}
        numbers = {name: frame[name].to_numpy(float) for name in used}
        return {" ".join(formula): _combined(numbers, *formula) for formula in self.formulas}


class GroupBy(Step):
    """How far a number lies from its mean among the rows that share a key."""

    screens = True
    takes_categories = True
    libraries = ("lightgbm",)

    def __init__(self, count: Count = 6, among: Count = 6) -> None:
        self.count = count
        self.among = among

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        found = scout(frame, context)
        scored = []
        sample = found.sample
        numbers = found.numbers(self.among)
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
        keys_of = Keys(frame)
        self.means = []
        for gain, number, key in sorted(scored, reverse=True)[: room(frame, self.count)]:
            if gain > SOME_SIGNAL:
                means = _group_means(keys_of([key]), frame[number].to_numpy(float))
                self.means.append((number, key, means))

    def transform(self, frame: pd.DataFrame) -> Columns:
        keys = Keys(frame)
        return {
            f"{number} less its mean by {key}": frame[number].to_numpy(np.float32)
            - means(keys([key]))
            for number, key, means in self.means
        }


def _group_means(keys: Array, values: Array) -> Lookup:
    known = ~np.isnan(values)
    codes, distinct = pd.factorize(keys[known])
    return Lookup(distinct, np.bincount(codes, values[known]) / np.bincount(codes), np.nan)
