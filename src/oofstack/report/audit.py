"""What is suspicious about the data: shift between train and test, leaks, duplicates, gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, sample_rows
from oofstack.common.keys import Keys
from oofstack.features.columns import is_number, is_text
from oofstack.features.compact import ForLearner
from oofstack.features.lookups import MOST_CLASSES
from oofstack.learners.catboost import CatBoost
from oofstack.problem import scores
from oofstack.problem.problem import Problem
from oofstack.problem.task import Target
from oofstack.training.learner import Fold, Part
from oofstack.training.step import Context

MOST_ROWS = 8000
MOST_CELLS = 1_000_000
LEAST_ROWS = 20
SHIFT_AUC = 0.58
LEAK_AUC = 0.94
LEAK_R2 = 0.9
BINS = 32


@dataclass(frozen=True)
class Shift:
    auc: float
    flagged: bool
    columns: dict[str, float]


@dataclass(frozen=True)
class Predictor:
    """One column alone against one target."""

    column: str
    target: str
    measure: str
    strength: float
    flagged: bool


def _sample(frame: pd.DataFrame, rows: int) -> Array:
    return sample_rows(rows, min(MOST_ROWS, max(MOST_CELLS // max(frame.shape[1], 1), 500)))


def _for_learner(frame: pd.DataFrame) -> pd.DataFrame:
    return ForLearner().fit(frame, Context(frozenset(), len(frame)))


def find_shift(train: pd.DataFrame, test: pd.DataFrame) -> Shift:
    """How well a model tells test rows from training rows."""
    parts = [frame.iloc[_sample(frame, len(frame))] for frame in (train, test)]
    x = _for_learner(pd.concat(parts, ignore_index=True))
    is_test = np.repeat([0, 1], list(map(len, parts)))
    fewer = min(map(len, parts))
    if fewer < LEAST_ROWS or not x.shape[1]:
        return Shift(float("nan"), False, {})
    fit, held_out = np.array_split(np.random.default_rng(0).permutation(len(x)), 2)
    # Of the boosters, CatBoost alone does not spend a second on importing scikit-learn.
    model = CatBoost(learning_rate=0.3, depth=3, border_count=63)
    model.fit(Fold(Target("", "binary", ("train", "test")), Part(x, is_test).take(fit), rounds=30))
    auc = scores.auc(is_test[held_out], model.predict(x.iloc[held_out]))
    by_chance = 0.5 + 3 * np.sqrt(sum(2 / len(part) for part in parts) / 12)
    gains = pd.Series(model.importance()).sort_values(ascending=False)
    shares = (gains / (gains.sum() or 1)).head(10)
    return Shift(auc, bool(auc > max(SHIFT_AUC, by_chance)), shares[shares > 0.01].to_dict())


def find_predictors(train: pd.DataFrame, problem: Problem) -> list[Predictor]:
    """Each column's strength alone, the strongest first."""
    rows = _sample(train, len(train))
    x = _for_learner(train.iloc[rows])
    found = []
    halves = np.random.default_rng(0).permutation(len(rows)) % 2
    codes = {name: _binned(x[name]) for name in x}
    for task, y in list(zip(problem.tasks, problem.ys, strict=True))[:10]:
        wanted = indicators(y[rows], task.target.width)
        wanted = wanted[:, np.argsort(-wanted.var(axis=0))[:MOST_CLASSES]]
        is_classes = task.target.has_probabilities
        if not is_classes:
            wanted = pd.DataFrame(wanted).rank().to_numpy()
        enough = not is_classes or min(wanted.sum(), (1 - wanted).sum()) >= 15
        measure, score, limit = (
            ("AUC", scores.auc, LEAK_AUC) if is_classes else ("rank R²", scores.r2, LEAK_R2)
        )
        for name, code in codes.items():
            strength = float(
                np.mean([score(part, _crossed_means(code, part, halves)) for part in wanted.T])
            )
            found.append(
                Predictor(name, task.target.name, measure, strength, enough and strength >= limit)
            )
    return sorted((e for e in found if np.isfinite(e.strength)), key=lambda each: -each.strength)


def _binned(column: pd.Series) -> Array:
    if is_number(column) and column.nunique() > BINS:
        bins = int(np.clip(len(column) // 20, 4, BINS))
        column = np.ceil(column.rank(pct=True) * bins)
    return np.asarray(pd.factorize(column, use_na_sentinel=False)[0])


def _crossed_means(codes: Array, y: Array, halves: Array) -> Array:
    """Each row's guess is the mean of its bin in the other half."""
    size = 2 * (codes.max() + 1)
    centre = y.mean()
    sums, counts = (
        np.bincount(2 * codes + halves, weights, size) for weights in (y - centre, None)
    )
    other = 2 * codes + 1 - halves
    return np.asarray(centre + sums[other] / (counts[other] + 0.1))


def duplicates(train: pd.DataFrame, test: pd.DataFrame, y: Array) -> dict[str, int]:
    keys, test_keys = (pd.Series(Keys(frame)(list(train))) for frame in (train, test))
    repeated = keys.duplicated(keep=False).to_numpy()
    labels = pd.Series(y[repeated]).groupby(keys[repeated].to_numpy()).transform("nunique")
    return {
        "Training rows with an identical twin": int(repeated.sum()),
        "Of those, with a twin whose target differs": int((labels > 1).sum()),
        "Test rows identical to a training row": int(test_keys.isin(keys).sum()),
    }


def gaps(train: pd.DataFrame, test: pd.DataFrame) -> list[dict[str, Any]]:
    """Columns with missing values, or with levels in test that train never has; the worst first."""
    rows = []
    for name in train:
        unseen = 0.0
        if is_text(train[name]):
            counts = test[name].value_counts()
            known = pd.Index(train[name].unique()).get_indexer(counts.index) >= 0
            unseen = counts[~known].sum() / len(test)
        shares = {
            "train": train[name].isna().mean(),
            "test": test[name].isna().mean(),
            "unseen": unseen,
        }
        if any(shares.values()):
            rows.append((max(shares.values()), {"column": name, **shares}))
    return [row for _, row in sorted(rows, key=lambda item: -item[0])]
