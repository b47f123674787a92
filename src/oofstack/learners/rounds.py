"""What learners that train round by round share."""

from collections.abc import Callable, Mapping
from typing import Any

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.problem import scores
from oofstack.training.learner import Fold

ROUND_DEFAULTS = {"rounds": 5000, "patience": 40}
LEAST_GAIN = 2e-4
"""A smaller share of the loss does not count as progress."""


def require_counts(params: Mapping[str, Any]) -> None:
    for name, least in {"rounds": 1, "patience": 0}.items():
        value = params[name]
        if type(value) is not int or value < least:
            raise UserError(f"{name} must be a whole number from {least} up, not {value!r}.")


def loss_of(fold: Fold, y: Array, predictions: Array) -> float:
    """The loss on the stopping rows, of predictions shaped (rows, columns)."""
    weights = fold.stop.weight if fold.stop and len(fold.stop.y) == len(y) else None
    if fold.target.has_probabilities:
        return scores.logloss(y, predictions[:, -fold.target.width :], weights)
    return (scores.mae if fold.loss == "absolute" else scores.mse)(y, predictions[:, 0], weights)


def train_rounds(
    fold: Fold,
    params: Mapping[str, Any],
    step: Callable[[], object],
    loss: Callable[[], float],
    least_gain: float = LEAST_GAIN,
) -> list[float]:
    """Step until the loss on the stopping rows has long stopped falling, and return its curve.

    Going on past the low point leaves room for the other folds to choose a later round.
    """
    curve: list[float] = []
    best = 0
    for number in range(fold.rounds or params["rounds"]):
        step()
        if fold.stop is not None:
            curve.append(float(loss()))
            if curve[-1] < curve[best] - least_gain * abs(curve[best]):
                best = number
            if params["patience"] and number - best > params["patience"] + 0.1 * best:
                break
    return curve
