"""The metrics' formulas, in NumPy: importing scikit-learn's would cost every stage a second.

Classes are codes from 0. Binary probabilities are one vector; others have a column per class.
"""

import numpy as np

from oofstack.common.arrays import Array, all_classes, normalised


def confusion(y: Array, labels: Array) -> Array:
    size = int(max(y.max(), labels.max(), 1)) + 1
    return np.bincount(y * size + labels, minlength=size**2).reshape(size, size).astype(float)


def accuracy(y: Array, labels: Array) -> float:
    return float(np.mean(y == labels))


def balanced_accuracy(y: Array, labels: Array) -> float:
    table = confusion(y, labels)
    sizes = table.sum(axis=1)
    return float(np.mean(table.diagonal()[sizes > 0] / sizes[sizes > 0]))


def f1(y: Array, labels: Array) -> float:
    return float(2 * np.sum(y * labels) / max(y.sum() + labels.sum(), 1))


def _f1_by_class(y: Array, labels: Array) -> tuple[Array, Array]:
    table = confusion(y, labels)
    totals = table.sum(axis=0) + table.sum(axis=1)
    seen = totals > 0
    return 2 * table.diagonal()[seen] / totals[seen], table.sum(axis=1)[seen]


def f1_macro(y: Array, labels: Array) -> float:
    return float(_f1_by_class(y, labels)[0].mean())


def f1_weighted(y: Array, labels: Array) -> float:
    scores, sizes = _f1_by_class(y, labels)
    return float(np.average(scores, weights=sizes))


def mcc(y: Array, labels: Array) -> float:
    table = confusion(y, labels)
    true = table.sum(axis=1)
    guessed = table.sum(axis=0)
    rows = table.sum()
    spread = np.sqrt((rows**2 - true @ true) * (rows**2 - guessed @ guessed))
    return float((table.trace() * rows - true @ guessed) / spread) if spread else 0.0


def qwk(y: Array, labels: Array) -> float:
    by_chance = y.var() + labels.var() + (y.mean() - labels.mean()) ** 2
    return float(1 - np.mean((y - labels) ** 2) / by_chance) if by_chance else 0.0


def hits_by_threshold(y: Array, probability: Array) -> tuple[Array, Array]:
    """True and false positives at each distinct threshold, from the highest down."""
    order = np.argsort(-probability)
    last_of_tie = np.append(np.flatnonzero(np.diff(probability[order])), len(y) - 1)
    true = np.cumsum(y[order])[last_of_tie]
    return true.astype(float), (last_of_tie + 1 - true).astype(float)


def auc(y: Array, probabilities: Array) -> float:
    """One class against the rest, averaged, when there are more than two."""
    if probabilities.ndim == 2:
        return float(np.mean([auc(y == code, probabilities[:, code]) for code in np.unique(y)]))
    true, false = hits_by_threshold(y, probabilities)
    if not true[-1] or not false[-1]:
        return float("nan")
    return float(np.trapezoid(np.append(0, true), np.append(0, false)) / (true[-1] * false[-1]))


def gini(y: Array, guess: Array) -> float:
    """Normalised Gini: 2 AUC - 1 for a binary target, and defined for amounts too."""

    def concentration(ranking: Array) -> float:
        gathered, others = hits_by_threshold(y, ranking)
        area = np.trapezoid(np.append(0, gathered), np.append(0, gathered + others))
        return float(area - y.sum() * len(y) / 2)

    best = concentration(y.astype(float))
    return concentration(guess) / best if best else float("nan")


def average_precision(y: Array, probability: Array) -> float:
    true, false = hits_by_threshold(y, probability)
    if not true[-1]:
        return float("nan")
    return float(np.sum(np.diff(true, prepend=0) * true / (true + false)) / true[-1])


def surprise(y: Array, probabilities: Array) -> Array:
    """Each row's log loss."""
    table = normalised(all_classes(probabilities.reshape(len(y), -1)).clip(1e-15))
    return np.asarray(-np.log(table[np.arange(len(y)), y]))


def logloss(y: Array, probabilities: Array) -> float:
    return float(surprise(y, probabilities).mean())


def balanced_logloss(y: Array, probabilities: Array) -> float:
    return float(np.average(surprise(y, probabilities), weights=1 / np.bincount(y)[y]))


def mean_average_precision(y: Array, ranked: Array) -> float:
    return float(np.mean((ranked == y[:, None]) @ (1 / np.arange(1, ranked.shape[1] + 1))))


def mse(y: Array, values: Array) -> float:
    return float(np.mean((y - values) ** 2))


def rmse(y: Array, values: Array) -> float:
    return float(np.sqrt(mse(y, values)))


def rmsle(y: Array, values: Array) -> float:
    return rmse(np.log1p(y), np.log1p(values))


def r2(y: Array, values: Array) -> float:
    return 1 - mse(y, values) / float(y.var()) if y.var() else float("nan")


def mae(y: Array, values: Array) -> float:
    return float(np.mean(np.abs(y - values)))


def median_absolute_error(y: Array, values: Array) -> float:
    return float(np.median(np.abs(y - values)))


def mape(y: Array, values: Array) -> float:
    return float(np.mean(np.abs(y - values) / np.abs(y)))


def smape(y: Array, values: Array) -> float:
    return float(np.mean(200 * np.abs(y - values) / (np.abs(y) + np.abs(values)).clip(1e-300)))
