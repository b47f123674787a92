"""Which generated features are worth having, judged on a fold's fit rows alone.

A small model is fitted to a sample. A candidate is worth having if it explains that model's errors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, sample_rows
from oofstack.common.keys import Keys
from oofstack.features.columns import is_number
from oofstack.features.compact import ForLearner
from oofstack.features.lookups import MOST_CLASSES
from oofstack.learners.lightgbm import LightGBM
from oofstack.training.learner import Fold, Part
from oofstack.training.step import Context

SAMPLE_ROWS = 30_000
SAMPLE_CELLS = 3_000_000
BINS = 16
CLEAR_SIGNAL = 2.5


@dataclass
class Scout:
    sample: pd.DataFrame
    errors: Array
    """(target columns, rows)."""
    ranking: list[str]
    """The columns, most important first."""

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.sample)

    def numbers(self, most: int) -> list[str]:
        sample = self.sample
        return [n for n in self.ranking if is_number(sample[n]) and sample[n].nunique() > 4][:most]

    def agreement(self, codes: Array) -> float:
        """How alike rows with the same code err, in standard deviations from chance."""
        damping = np.bincount(codes) + 5.0
        signal = variance = 0.0
        for errors in self.errors:
            sums = np.bincount(codes, errors)
            squares = np.bincount(codes, errors**2)
            signal += np.sum((sums**2 - squares) / damping)
            variance += 2 * np.sum((squares**2 - np.bincount(codes, (errors**2) ** 2)) / damping**2)
        return float(signal / np.sqrt(variance)) if variance > 1e-12 else 0.0

    def key_strength(self, names: list[str]) -> float:
        return abs(self.agreement(pd.factorize(self.keys(names))[0]))

    def number_strength(self, values: Array) -> float:
        values = np.where(np.isnan(values), -np.inf, values)
        probe = np.sort(values[:: max(1, len(values) // 500)])
        codes = np.zeros(len(values), np.uint8)
        for edge in probe[len(probe) * np.arange(1, BINS) // BINS]:
            codes += values > edge
        return self.agreement(codes.astype(np.intp))


def scout(frame: pd.DataFrame, context: Context) -> Scout:
    """The first step of a fold that asks for it fits it, and later ones share it."""
    labels = context.require_labels()
    found: Scout | None = labels.shared.get("scout")
    if found is None or not set(found.ranking) <= set(frame):
        found = labels.shared["scout"] = _fit_scout(frame, context)
    return found


def _fit_scout(frame: pd.DataFrame, context: Context) -> Scout:
    labels = context.require_labels()
    most = min(SAMPLE_ROWS, SAMPLE_CELLS // max(frame.shape[1], 1))
    rows = sample_rows(len(frame), most, labels.seed)
    sample = frame.iloc[rows]
    y = labels.y[rows]
    width = labels.target.width
    if not labels.target.has_probabilities:
        y = (y - y.mean()) / (y.std() or 1)
    x = ForLearner().fit(sample, context)
    if not x.shape[1]:
        return Scout(sample, np.zeros((1, len(y))), [])
    # As numbers, categories cannot be fitted level by level, so their effect stays in the errors.
    x = x.apply(lambda column: column if is_number(column) else column.cat.codes)
    leaves = int(np.clip(len(y) // 400, 4, 16))
    model = LightGBM(learning_rate=0.25, num_leaves=leaves, colsample_bytree=0.7, max_bin=63)
    rounds = max(5, min(30, 120 // width))
    model.fit(
        Fold(labels.target, Part(x, y), rounds=rounds, seed=labels.seed, threads=labels.threads)
    )
    model.threads = labels.threads
    errors = (indicators(y, width) - model.predict(x).reshape(len(y), width)).T
    errors = errors[np.argsort(-errors.var(axis=1), kind="stable")[:MOST_CLASSES]]
    errors = ((errors - errors.mean(axis=1, keepdims=True)) / (errors.std() or 1)).clip(-5, 5)
    gains = model.importance()
    return Scout(sample, errors, sorted(gains, key=lambda name: -gains[name]))
