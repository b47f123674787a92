"""Small array helpers. Predictions are always (rows, width), the positive class alone if binary."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
SMALLEST_PROBABILITY = 1e-6


def all_classes(probabilities: Array) -> Array:
    """A column for every class, the negative one of a binary target included."""
    if probabilities.shape[1] > 1:
        return probabilities
    return np.hstack([1 - probabilities, probabilities])


def to_margins(probabilities: Array) -> Array:
    """Logits for one column, log-probabilities for several."""
    safe = probabilities.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    margins: Array = np.log(safe / (1 - safe) if safe.shape[-1] == 1 else safe)
    return margins


def to_probabilities(margins: Array) -> Array:
    if margins.shape[1] == 1:
        return np.asarray(1 / (1 + np.exp(-margins.clip(-40, 40))))
    raised = np.exp(margins - margins.max(axis=1, keepdims=True))
    return normalised(raised)


def normalised(scores: Array) -> Array:
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))


def indicators(y: Array, width: int) -> Array:
    """The target laid out like its predictions: one-hot for several classes, else one column."""
    return (y[:, None] == np.arange(width) if width > 1 else y[:, None]).astype(np.float32)


def sample_rows(rows: int, most: int, seed: int = 0) -> Array:
    """Sorted positions of at most `most` rows."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
