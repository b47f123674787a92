"""One target with its metric: the shape of its predictions, their scale, and their score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oofstack.common.arrays import Array, all_classes, normalised
from oofstack.problem import scores
from oofstack.problem.metrics import CLASSES, Metric
from oofstack.settings.sections import Kind

MANY_CLASSES = 20


@dataclass(frozen=True)
class Scale:
    """A transform of a numeric target, with its inverse."""

    forward: Callable[[Array], Array] = np.positive
    inverse: Callable[[Array], Array] = np.positive


def _shifted_log(shift: float, values: Array) -> Array:
    return np.log(values + shift)


def _shifted_exp(shift: float, logs: Array) -> Array:
    return np.exp(logs) - shift


SCALES = {
    "none": Scale(),
    "log": Scale(np.log, np.exp),
    "log1p": Scale(np.log1p, np.expm1),
    "sqrt": Scale(np.sqrt, np.square),
    "asinh": Scale(np.arcsinh, np.sinh),
}


@dataclass(frozen=True)
class Target:
    """`y` holds class codes, or numbers for a regression or an ordinal target."""

    name: str
    kind: Kind
    classes: Sequence[str] = ()
    shares: Sequence[float] = ()
    """Each class's part of the training rows."""
    levels: Sequence[float] = ()
    """The number that stands for each class of an ordinal target."""
    nonnegative: bool = False
    shift: float = 1.0
    """What is added before the logarithm is taken, under a metric of relative errors."""

    @property
    def has_probabilities(self) -> bool:
        return self.kind in CLASSES

    @property
    def has_many_classes(self) -> bool:
        """Then each level of a category holds too few rows of a class to estimate its share."""
        return self.width > MANY_CLASSES

    @property
    def columns(self) -> list[str]:
        """This target's columns in a pair."""
        if self.kind == "multiclass":
            return [f"{self.name}_{label}" for label in self.classes]
        return [self.name]

    def columns_of(self, model: str) -> list[str]:
        """The names of a model's predictions, where they are another model's columns."""
        return [f"{model}: {column}" for column in self.columns]

    @property
    def width(self) -> int:
        return len(self.classes) if self.kind == "multiclass" else 1

    @property
    def halfway(self) -> Array:
        """The points between an ordinal target's levels."""
        return np.convolve(self.levels, [0.5, 0.5], "valid")

    def codes(self, y: Array) -> Array:
        """`y` as metrics take it: an ordinal target's numbers become class codes."""
        return np.searchsorted(self.levels, y) if self.kind == "ordinal" else y


@dataclass(frozen=True)
class Task:
    target: Target
    metric: Metric

    @property
    def in_logs(self) -> bool:
        return self.metric.relative and self.target.nonnegative

    @property
    def scale(self) -> Scale:
        """The scale on which models train and are blended."""
        if not self.in_logs or self.target.shift == 1:
            return SCALES["log1p" if self.in_logs else "none"]
        return Scale(
            partial(_shifted_log, self.target.shift), partial(_shifted_exp, self.target.shift)
        )

    def to_model_scale(self, y: Array) -> Array:
        """Class codes stay as they are."""
        return y if self.target.has_probabilities else self.scale.forward(y)

    def bounded(self, predictions: Array) -> Array:
        """Predictions within what the target can be."""
        if self.target.kind == "multiclass":
            return normalised(predictions.clip(1e-15))
        if self.target.kind == "binary":
            return predictions.clip(0, 1)
        return predictions.clip(0) if self.in_logs else predictions

    def decide(self, predictions: Array) -> Array:
        """The plain rule from predictions to what the metric takes."""
        target = self.target
        metric = self.metric
        if target.kind == "regression":
            return predictions[:, 0]
        if target.kind == "ordinal":
            return np.searchsorted(target.halfway, predictions[:, 0])
        if metric.balanced:
            predictions = normalised(all_classes(predictions) / target.shares)[:, -target.width :]
        if metric.takes == "labels":
            return np.asarray(all_classes(predictions).argmax(axis=1))
        if metric.takes == "ranking":
            return np.argsort(-all_classes(predictions), axis=1, kind="stable")[:, : metric.top]
        return predictions[:, 0] if target.kind == "binary" else predictions

    def measure(self, y: Array, decisions: Array, weights: Array | None = None) -> float:
        weighted = () if weights is None else (weights,)
        if weights is not None and not weights.any():
            return float("nan")
        return float(self.metric.function(self.target.codes(y), decisions, *weighted))

    def score(self, y: Array, predictions: Array, weights: Array | None = None) -> float:
        return self.measure(y, self.decide(predictions), weights)

    def row_losses(self, y: Array, predictions: Array) -> Array:
        """A smooth stand-in for the metric, row by row. Lower is better."""
        if self.target.has_probabilities:
            return scores.surprise(y, predictions)
        errors = self.scale.forward(y) - self.scale.forward(predictions[:, 0])
        return np.asarray(np.abs(errors) if self.metric.loss == "absolute" else errors**2)


def by_target(tasks: Sequence[Task], predictions: Array) -> list[Array]:
    """Cut a pair's matrix into each target's own columns."""
    return np.split(predictions, np.cumsum([task.target.width for task in tasks])[:-1], axis=1)
