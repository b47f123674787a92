"""The target's mean for each value of a column, a pair or a triple, cross-fitted."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.features.columns import is_text, named, room, with_columns
from oofstack.features.keys import Keys, Lookup, target_columns, title
from oofstack.features.screening import Scout, scout
from oofstack.problem.folds import Blocks
from oofstack.settings.plugins import as_list
from oofstack.training.step import Context, Step

CLEAR_SIGNAL = 2.5


class TargetEncode(Step):
    sees_target = True

    def __init__(
        self, columns: Any = None, pairs: int = 20, triples: int = 5, smoothing: float = 10.0
    ) -> None:
        self.columns, self.pairs, self.triples, self.smoothing = columns, pairs, triples, smoothing
        self.libraries = ("lightgbm",) if columns is None else ()  # Only screening needs it.

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        labels = context.require_labels()
        self.suffixes, wanted = target_columns(labels)
        if self.columns is None:
            chosen = self._screen(scout(frame, context), frame)
            chosen = chosen[: max(2, room(frame, 100) // len(self.suffixes))]
        else:
            chosen = [named(frame, names) for names in as_list(self.columns)]
        keys, new, self.lookups = Keys(frame), dict[str, Array](), []
        for names in chosen:
            codes, distinct = pd.factorize(keys(names))
            crossed, means = self._means(codes, wanted, labels.blocks)
            self.lookups.append((names, Lookup(distinct, means, wanted.mean(axis=0))))
            new |= self._named(names, crossed)
        return with_columns(frame, new)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        keys, new = Keys(frame), dict[str, Array]()
        for names, lookup in self.lookups:
            new |= self._named(names, lookup(keys(names)))
        return with_columns(frame, new)

    def _named(self, names: list[str], values: Array) -> dict[str, Array]:
        return {
            f"target by {title(names)}{end}": values[:, at] for at, end in enumerate(self.suffixes)
        }

    def _means(self, codes: Array, wanted: Array, blocks: Blocks) -> tuple[Array, Array]:
        """Each row's mean from the blocks that it may learn from, and each key's mean from all."""
        cells, shape = codes * blocks.count + blocks.of_row, (codes.max() + 1, blocks.count)

        def totals(weights: Array | None) -> tuple[Array, Array]:
            own = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
            whole = own.sum(axis=1)
            known = own.cumsum(axis=1) if blocks.in_time_order else whole[:, None]
            return (known - own).ravel()[cells], whole

        (others, everyone), crossed, means = totals(None), [], []
        for column in wanted.T:
            prior = column.mean()
            sums, whole = totals(column - prior)
            crossed.append(prior + sums / (others + self.smoothing + 1e-9))
            means.append(prior + whole / (everyone + self.smoothing))
        return np.array(crossed, np.float32).T, np.array(means).T

    def _screen(self, found: Scout, frame: pd.DataFrame) -> list[list[str]]:
        """Keys whose rows err alike, the strongest first within each size."""
        ranking, rows = found.ranking[:200], len(found.sample)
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
