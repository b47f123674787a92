"""Target means and counts of every value, pair and triple whose keys repeat."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.keys import Keys
from oofstack.features.columns import Count, is_number, room
from oofstack.features.lookups import title
from oofstack.features.screening import CLEAR_SIGNAL, Scout, scout
from oofstack.features.target_encoding import TargetEncode
from oofstack.settings.fields import Between
from oofstack.training.step import Columns, Context

LEAST_REPEATS = 0.25
"""The share of rows whose key another row must have too."""
MOST_SINGLES = 40
AMONG = {2: 14, 3: 9}
"""For pairs and for triples, how many of the most important columns they are drawn from."""


@dataclass(frozen=True)
class Digits:
    """A number rounded down at a decimal place, or else only its digit at that place."""

    column: str
    place: int
    alone: bool

    def __str__(self) -> str:
        return f"{self.column} {'digit at' if self.alone else 'rounded to'} {10.0**self.place:g}"

    def __call__(self, frame: pd.DataFrame) -> Array:
        # As float32, 0.7 is a little less than seven tenths.
        units = np.floor(frame[self.column].to_numpy(float) / 10.0**self.place * (1 + 1e-7))
        return np.asarray(units % 10 if self.alone else units)


class EveryKey(TargetEncode):
    """`target_encode` keeps the keys with a clear signal. Many weak ones can add up to more."""

    def __init__(
        self, count: Count = 60, smoothing: Annotated[float, Between(0, 10**9)] = 3.0
    ) -> None:
        super().__init__(smoothing=smoothing)
        self.count = count
        self.digits: list[Digits] = []

    def keys(self, frame: pd.DataFrame) -> Keys:
        return Keys(frame.assign(**{str(each): each(frame) for each in self.digits}))

    def choose(self, frame: pd.DataFrame, context: Context) -> list[list[str]]:
        found = scout(frame, context)
        names = found.ranking[:MOST_SINGLES]
        self.digits = [each for name in names for each in _telling_digits(found, name)]
        keys = self.keys(found.sample)

        def strength(names: list[str]) -> float | None:
            codes = pd.factorize(keys(names))[0]
            sizes = np.bincount(codes)
            is_key = len(sizes) > 2 and sizes[sizes > 1].sum() > LEAST_REPEATS * len(codes)
            return abs(found.agreement(codes)) if is_key else None

        singles = {name: strength([name]) for name in [*names, *map(str, self.digits)]}
        coarse = [n for n in singles if singles[n] is not None or keys.frame[n].nunique() == 2]
        # Codes matter little to a model that takes them for amounts, and much as keys.
        coarse.sort(key=lambda name: (singles[name] or 0) < 2 * CLEAR_SIGNAL)
        sets = [list(each) for size in AMONG for each in combinations(coarse[: AMONG[size]], size)]
        scored = [(np.inf, [name]) for name in singles if singles[name] is not None]
        scored += [(value, each) for each in sets if (value := strength(each)) is not None]
        scored.sort(key=lambda item: -item[0])
        most = room(frame, 2 * self.count) // (len(self.prior) + 1)
        return [each for _, each in scored[: max(most, 1)]]

    def learn(self, rows: Array, y: pd.Series) -> None:
        super().learn(rows, y)
        self.shares = [
            (np.bincount(places, minlength=len(known) + 1) / max(len(rows), 1)).astype(np.float32)
            for places, (_, known) in zip(rows.T, self.known, strict=True)
        ]

    def transform(self, rows: Array) -> Columns:
        shares = {
            f"share of {title(names)}": shares[places]
            for (names, _), shares, places in zip(self.known, self.shares, rows.T, strict=True)
        }
        return {**super().transform(rows), **shares}


def _telling_digits(found: Scout, name: str) -> Iterator[Digits]:
    """Its most telling rounding, and its most telling digit, if they explain the scout's errors."""
    column = found.sample[name]
    if not is_number(column) or column.nunique() < 50:
        return
    low, high = column.astype(float).quantile([0.1, 0.9])
    first = int(np.floor(np.log10((high - low) or 1)))
    for alone, depths in ((False, (1, 2, 3)), (True, (2, 3, 4, 5))):
        strength, best = max(
            (
                (found.agreement(pd.factorize(each(found.sample), use_na_sentinel=False)[0]), each)
                for each in (Digits(name, first - depth, alone) for depth in depths)
            ),
            key=lambda item: item[0],
        )
        if strength > CLEAR_SIGNAL and pd.Series(best(found.sample)).nunique() < column.nunique():
            yield best
