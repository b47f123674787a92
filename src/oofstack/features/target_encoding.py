"""The target's mean for each value of a column, a pair or a triple."""

from itertools import combinations
from typing import Annotated

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.keys import Keys
from oofstack.features.columns import Combinations, Count, is_text, named, room
from oofstack.features.lookups import TargetColumns, title
from oofstack.features.screening import CLEAR_SIGNAL, Scout, scout
from oofstack.settings.fields import Between, as_list
from oofstack.training.step import Columns, Context, Step


class TargetEncode(Step):
    """The target's mean by value. Without `columns` it screens columns, pairs and triples."""

    sees = "labels"
    screens = True
    has_prior = True
    takes_categories = True

    def __init__(
        self,
        columns: Combinations = None,
        pairs: Count = 20,
        triples: Count = 5,
        smoothing: Annotated[float, Between(0, 10**9)] = 10.0,
    ) -> None:
        self.columns = columns
        self.pairs = pairs
        self.triples = triples
        self.smoothing = smoothing
        self.libraries = ("lightgbm",) if columns is None else ()  # Only screening needs it.

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        labels = context.require_labels()
        self.wanted = TargetColumns(labels)
        # One prior for every inner split, or a rare key's value would tell which split a row is in.
        self.prior = self.wanted(labels.y).mean(axis=0)
        chosen = self.choose(frame, context)
        keys = self.keys(frame)
        self.known = [(names, pd.unique(keys(names))) for names in chosen]
        self.learn(np.empty((0, len(chosen)), np.int32), pd.Series(labels.y[:0]))

    def choose(self, frame: pd.DataFrame, context: Context) -> list[list[str]]:
        if self.columns is not None:
            return [named(frame, names) for names in as_list(self.columns)]
        chosen = self._screen(scout(frame, context), frame)
        return chosen[: max(2, room(frame, 100) // len(self.prior))]

    def keys(self, frame: pd.DataFrame) -> Keys:
        return Keys(frame)

    def encode(self, frame: pd.DataFrame) -> Array:
        """Each row's place among the known keys of each combination, or -1."""
        keys = self.keys(frame)
        places = np.empty((len(frame), len(self.known)), np.int32, order="F")
        for at, (names, known) in enumerate(self.known):
            places[:, at] = pd.Index(known).get_indexer(keys(names))
        return places

    def learn(self, rows: Array, y: pd.Series) -> None:
        deviations = np.ascontiguousarray((self.wanted(y) - self.prior).T)
        self.means = []
        for at, (_, known) in enumerate(self.known):
            places = rows[:, at]
            size = len(known) + 1  # The last is for unknown keys.
            sums = np.array([np.bincount(places, column, size) for column in deviations])
            counts = np.bincount(places, minlength=size) + self.smoothing + 1e-9
            self.means.append((self.prior + (sums / counts).T).astype(np.float32))

    def transform(self, rows: Array) -> Columns:
        new: dict[str, Array] = {}
        for at, (names, _) in enumerate(self.known):
            new |= self.wanted.named(f"target by {title(names)}", self.means[at][rows[:, at]])
        return new

    def _screen(self, found: Scout, frame: pd.DataFrame) -> list[list[str]]:
        """Keys whose rows err alike, the strongest first within each size."""
        ranking = found.ranking[:200]
        rows = len(found.sample)
        levels = {name: found.sample[name].nunique() for name in ranking}
        alone = {name: found.key_strength([name]) for name in ranking if levels[name] > 2}
        singles = [
            [name]
            for name in sorted(alone, key=lambda name: -alone[name])
            if alone[name] > CLEAR_SIGNAL or (is_text(frame[name]) and levels[name] > 8)
        ]
        coarse = [name for name in ranking if levels[name] <= rows / 4]
        pairs = _strongest(found, [list(pair) for pair in combinations(coarse[:12], 2)], self.pairs)
        trios = {frozenset([*pair, name]) for pair in pairs[:4] for name in coarse[:8]}
        triples = sorted(sorted(trio) for trio in trios if len(trio) == 3)
        whole_row = (
            [list(found.ranking)] if len(ranking) > 3 and _repeats(frame, found.ranking) else []
        )
        return [*whole_row, *singles[:30], *pairs, *_strongest(found, triples, self.triples)]


def _strongest(found: Scout, candidates: list[list[str]], most: int) -> list[list[str]]:
    if not most:
        return []
    scored = sorted(((found.key_strength(names), names) for names in candidates), reverse=True)
    return [names for strength, names in scored[:most] if strength > CLEAR_SIGNAL]


def _repeats(frame: pd.DataFrame, names: list[str]) -> bool:
    return bool(pd.Series(Keys(frame)(names)).duplicated().mean() > 0.002)
