"""From predictions to what is submitted: thresholds, class weights, cut points and snapping."""

from dataclasses import dataclass

import numpy as np

from oofstack.common.arrays import Array, all_classes, sample_rows
from oofstack.problem.folds import Structure
from oofstack.problem.noise import Estimate, jackknife
from oofstack.problem.task import Task

MOST_CELLS = 100_000
LEAST_ROWS = 40
# A fitted rule must beat the plain one, out of fold, by one standard error. It takes two where
# the plain rule is the best there is for well-calibrated probabilities.
PLAIN_IS_OPTIMAL = ("accuracy", "f1_micro", "balanced_accuracy")


@dataclass(frozen=True)
class Rule:
    """The plain rule, which has nothing to fit."""

    task: Task

    def __call__(self, predictions: Array) -> Array:
        return self.task.decide(predictions)

    def __str__(self) -> str:
        return "plain"

    def merit(self, y: Array, predictions: Array) -> float:
        return self.task.metric.sign * self.task.measure(y, self(predictions))


@dataclass(frozen=True)
class CutPoints(Rule):
    """One cut is a binary target's threshold."""

    cuts: Array

    def __call__(self, predictions: Array) -> Array:
        return np.searchsorted(self.cuts, predictions[:, 0])

    def __str__(self) -> str:
        name = "threshold" if len(self.cuts) == 1 else "cut points"
        return f"{name} {', '.join(f'{cut:.4g}' for cut in self.cuts)}"


@dataclass(frozen=True)
class ClassWeights(Rule):
    weights: Array

    def __call__(self, predictions: Array) -> Array:
        return np.asarray((all_classes(predictions) * self.weights).argmax(axis=1))

    def __str__(self) -> str:
        return f"class weights {', '.join(f'{weight:.3g}' for weight in self.weights[:12])}"


@dataclass(frozen=True)
class Snapping(Rule):
    """Absolute errors are least at a median, and the median of repeated values is one of them."""

    seen: Array
    cuts: Array

    def __call__(self, predictions: Array) -> Array:
        values = predictions[:, 0]
        is_inside = (self.seen[0] < values) & (values < self.seen[-1])
        return np.where(is_inside, self.seen[np.searchsorted(self.cuts, values)], values)

    def __str__(self) -> str:
        return "values snapped to those seen in train"


def fit_rule(task: Task, y: Array, predictions: Array, structure: Structure) -> Rule:
    if (task.metric.takes != "labels" and not _may_snap(task, y)) or len(y) < LEAST_ROWS:
        return Rule(task)
    rows = _sample(task, y)
    y = y[rows]
    predictions = predictions[rows]
    structure = structure.take(rows)
    plain = task.decide(predictions)
    fitted = plain.copy()
    for fit, held_out in structure.blocks(y, 4).splits():
        fitted[held_out] = _tuned(task, y[fit], predictions[fit])(predictions[held_out])
    first, second = (_estimate(task, y, labels, structure) for labels in (fitted, plain))
    gain = first.gain_over(second, task.metric.sign)
    margin = 2 if task.metric.name in PLAIN_IS_OPTIMAL else 1
    return _tuned(task, y, predictions) if gain.value > margin * gain.error else Rule(task)


def likely_rule(task: Task, y: Array, predictions: Array) -> Rule:
    """A quick stand-in for `fit_rule`, by which models can be compared."""
    if task.metric.takes != "labels" or task.metric.name in PLAIN_IS_OPTIMAL or len(y) < LEAST_ROWS:
        return Rule(task)
    rows = _sample(task, y)
    return _tuned(task, y[rows], predictions[rows])


def _may_snap(task: Task, y: Array) -> bool:
    is_absolute = task.target.kind == "regression" and task.metric.loss == "absolute"
    return is_absolute and len(np.unique(y)) < len(y) / 3


def _sample(task: Task, y: Array) -> Array:
    return sample_rows(len(y), max(MOST_CELLS // task.target.width, 5000))


def _estimate(task: Task, y: Array, labels: Array, structure: Structure) -> Estimate:
    return jackknife(lambda rows: task.measure(y[rows], labels[rows]), structure, len(y))


def _tuned(task: Task, y: Array, predictions: Array) -> Rule:
    tune = {
        "binary": _threshold,
        "ordinal": _cut_points,
        "multiclass": _class_weights,
        "regression": _snapping,
    }
    return tune[task.target.kind](task, y, predictions)


def _smoothed_best(rules: list[Rule], y: Array, predictions: Array) -> Rule:
    """The score jumps about from one setting to the next, so neighbours are averaged."""
    merits = np.pad([rule.merit(y, predictions) for rule in rules], 2, "edge")
    return rules[int(np.convolve(merits, [1, 2, 3, 2, 1], "valid").argmax())]


def _threshold(task: Task, y: Array, predictions: Array) -> Rule:
    low, high = np.quantile(predictions, [0.001, 0.999]).clip(1e-6, 1 - 1e-6)
    odds = np.geomspace(low / (1 - low), high / (1 - high), 60)
    return _smoothed_best([CutPoints(task, cut[None]) for cut in odds / (1 + odds)], y, predictions)


def _cut_points(task: Task, y: Array, predictions: Array) -> Rule:
    """Regression shrinks towards the mean, and kappa peaks with the target's spread restored."""
    shrinkage = predictions.std() / (y.std() or 1)
    return CutPoints(task, predictions.mean() + (task.target.halfway - y.mean()) * shrinkage)


def _class_weights(task: Task, y: Array, predictions: Array) -> Rule:
    """Rare classes are favoured by a single fitted power of their share."""
    shares = np.asarray(task.target.shares) / max(task.target.shares)
    rules: list[Rule] = [ClassWeights(task, shares**-power) for power in np.linspace(-0.3, 1.3, 17)]
    return _smoothed_best(rules, y, predictions)


def _snapping(task: Task, y: Array, predictions: Array) -> Rule:
    """Of two neighbouring values, the commoner gets more of the way between them."""
    seen, counts = np.unique(y.astype(float), return_counts=True)
    reach = (counts[:-1] + 2) / (counts[:-1] + counts[1:] + 4)
    return Snapping(task, seen, seen[:-1] + reach * np.diff(seen))
