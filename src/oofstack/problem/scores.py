"""The metrics' formulas, in NumPy: importing scikit-learn's would cost every stage a second.

Classes are codes from 0. Binary probabilities are one vector; others have a column per class.
"""

import numpy as np

from oofstack.common.arrays import Array, all_classes, normalised

Weights = Array | None


def _mean(values: Array, weights: Weights) -> float:
    return float(np.average(values, weights=weights))


def _variance(values: Array, weights: Weights) -> float:
    return _mean((values - _mean(values, weights)) ** 2, weights)


def confusion(y: Array, labels: Array, weights: Weights = None) -> Array:
    size = int(max(y.max(), labels.max(), 1)) + 1
    return (
        np.bincount(y * size + labels, weights, minlength=size**2).reshape(size, size).astype(float)
    )


def accuracy(y: Array, labels: Array, weights: Weights = None) -> float:
    return _mean(y == labels, weights)


def balanced_accuracy(y: Array, labels: Array, weights: Weights = None) -> float:
    table = confusion(y, labels, weights)
    sizes = table.sum(axis=1)
    return float(np.mean(table.diagonal()[sizes > 0] / sizes[sizes > 0]))


def f1(y: Array, labels: Array, weights: Weights = None) -> float:
    return 2 * _mean(y * labels, weights) / (_mean(y + labels, weights) or 1)


def _f1_by_class(y: Array, labels: Array, weights: Weights = None) -> tuple[Array, Array]:
    table = confusion(y, labels, weights)
    totals = table.sum(axis=0) + table.sum(axis=1)
    seen = totals > 0
    return 2 * table.diagonal()[seen] / totals[seen], table.sum(axis=1)[seen]


def f1_macro(y: Array, labels: Array, weights: Weights = None) -> float:
    return float(_f1_by_class(y, labels, weights)[0].mean())


def f1_weighted(y: Array, labels: Array, weights: Weights = None) -> float:
    scores, sizes = _f1_by_class(y, labels, weights)
    return float(np.average(scores, weights=sizes))


def mcc(y: Array, labels: Array, weights: Weights = None) -> float:
    table = confusion(y, labels, weights)
    true = table.sum(axis=1)
    guessed = table.sum(axis=0)
    rows = table.sum()
    spread = np.sqrt((rows**2 - true @ true) * (rows**2 - guessed @ guessed))
    return float((table.trace() * rows - true @ guessed) / spread) if spread else 0.0


def qwk(y: Array, labels: Array, weights: Weights = None) -> float:
    by_chance = _variance(y, weights) + _variance(labels, weights) + _mean(y - labels, weights) ** 2
    return 1 - mse(y, labels, weights) / by_chance if by_chance else 0.0


def hits_by_threshold(y: Array, probability: Array, weights: Weights = None) -> tuple[Array, Array]:
    """True and false positives at each distinct threshold, from the highest down."""
    order = np.argsort(-probability)
    last_of_tie = np.append(np.flatnonzero(np.diff(probability[order])), len(y) - 1)
    true = np.cumsum((y if weights is None else y * weights)[order], dtype=float)[last_of_tie]
    rows = last_of_tie + 1 if weights is None else np.cumsum(weights[order])[last_of_tie]
    return true, rows - true


def auc(y: Array, probabilities: Array, weights: Weights = None) -> float:
    """One class against the rest, averaged, when there are more than two."""
    if probabilities.ndim == 2:
        return float(
            np.mean([auc(y == code, probabilities[:, code], weights) for code in np.unique(y)])
        )
    true, false = hits_by_threshold(y, probabilities, weights)
    if not true[-1] or false[-1] < 1e-9 * true[-1]:
        return float("nan")
    return float(np.trapezoid(np.append(0, true), np.append(0, false)) / (true[-1] * false[-1]))


def gini(y: Array, guess: Array, weights: Weights = None) -> float:
    """Normalised Gini: 2 AUC - 1 for a binary target, and defined for amounts too."""

    def concentration(ranking: Array) -> float:
        gathered, others = hits_by_threshold(y, ranking, weights)
        area = np.trapezoid(np.append(0, gathered), np.append(0, gathered + others))
        return float(area - gathered[-1] * (gathered + others)[-1] / 2)

    best = concentration(y.astype(float))
    return concentration(guess) / best if best else float("nan")


def average_precision(y: Array, probability: Array, weights: Weights = None) -> float:
    true, false = hits_by_threshold(y, probability, weights)
    if not true[-1]:
        return float("nan")
    return float(np.sum(np.diff(true, prepend=0) * true / (true + false).clip(1e-300)) / true[-1])


def surprise(y: Array, probabilities: Array) -> Array:
    """Each row's log loss."""
    table = normalised(all_classes(probabilities.reshape(len(y), -1)).clip(1e-15))
    return np.asarray(-np.log(table[np.arange(len(y)), y]))


def logloss(y: Array, probabilities: Array, weights: Weights = None) -> float:
    return _mean(surprise(y, probabilities), weights)


def balanced_logloss(y: Array, probabilities: Array, weights: Weights = None) -> float:
    shares = (1 if weights is None else weights) / np.bincount(y, weights)[y].clip(1e-300)
    return _mean(surprise(y, probabilities), shares)


def mean_average_precision(y: Array, ranked: Array, weights: Weights = None) -> float:
    return _mean((ranked == y[:, None]) @ (1 / np.arange(1, ranked.shape[1] + 1)), weights)


def mse(y: Array, values: Array, weights: Weights = None) -> float:
    return _mean((y - values) ** 2, weights)


def rmse(y: Array, values: Array, weights: Weights = None) -> float:
    return float(np.sqrt(mse(y, values, weights)))


def rmsle(y: Array, values: Array, weights: Weights = None) -> float:
    return rmse(np.log1p(y), np.log1p(values), weights)


def r2(y: Array, values: Array, weights: Weights = None) -> float:
    variance = _variance(y, weights)
    return 1 - mse(y, values, weights) / variance if variance else float("nan")


def mae(y: Array, values: Array, weights: Weights = None) -> float:
    return _mean(np.abs(y - values), weights)


def median_absolute_error(y: Array, values: Array, weights: Weights = None) -> float:
    errors = np.abs(y - values)
    if weights is None:
        return float(np.median(errors))
    return float(np.quantile(errors, 0.5, weights=weights, method="inverted_cdf"))


def mape(y: Array, values: Array, weights: Weights = None) -> float:
    return _mean(np.abs(y - values) / np.abs(y), weights)


def rmspe(y: Array, values: Array, weights: Weights = None) -> float:
    """Rows whose target is 0 do not count, as on Kaggle."""
    counted = (y != 0) * (1.0 if weights is None else weights)
    shares = 1 - values / np.where(y == 0, 1, y)
    return float(np.sqrt(_mean(shares**2, counted))) if counted.any() else float("nan")


def smape(y: Array, values: Array, weights: Weights = None) -> float:
    return _mean(200 * np.abs(y - values) / (np.abs(y) + np.abs(values)).clip(1e-300), weights)
