"""The contract between the fold loop and a learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from oofstack.core.arrays import Array
from oofstack.core.folds import Structure
from oofstack.core.metrics import Loss
from oofstack.core.task import Target


@dataclass(frozen=True)
class Part:
    """Rows that a learner may look at. Columns of `x` are numbers or pandas categories."""

    x: pd.DataFrame
    y: Array
    weight: Array | None = None
    offset: Array | None = None
    """Margins to start from, (rows, width). The loop adds them to the learner's predictions."""

    def take(self, rows: Array) -> "Part":
        weight, offset = (None if a is None else a[rows] for a in (self.weight, self.offset))
        return Part(self.x.iloc[rows], self.y[rows], weight, offset)


@dataclass(frozen=True)
class Fold:
    """All that a learner is told."""

    target: Target
    fit: Part
    stop: Part | None = None
    """Rows to record a validation curve on, for a learner that sets `stops_early`."""
    rounds: int | None = None
    """How long to train when there are no stopping rows, as in a refit."""
    loss: Loss = "squared"
    """What a regression should minimise."""
    structure: Structure = Structure()
    """The groups and times of the fit rows, for inner splits."""
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    inputs: Mapping[str, float] = field(default_factory=dict)
    """For a meta-model, its inputs with their hand weights. Their columns come first in `x`."""


class Learner:
    """Base class of every learner. Only `fit` and `predict` need writing."""

    defaults: ClassVar[dict[str, Any]] = {}
    space: ClassVar[dict[str, Any]] = {}
    """What tuning searches: `{low, high, log}` or a list of choices, by parameter."""
    library: ClassVar[str | None] = None
    """Imported once before the workers start. Its version is part of the model's spec."""
    stops_early: ClassVar[bool] = False
    """It fills `curve` from `fold.stop`, and predicts with its first `rounds` rounds."""
    takes_offset: ClassVar[bool] = False
    takes_gpu: ClassVar[bool] = False

    params: Mapping[str, Any] = {}
    curve: Sequence[float] = ()
    """The loss on the stopping rows after each round."""
    rounds: int | None = None
    """Set by the loop before `predict`. None means all of them."""
    threads: int = 1
    """Set by the loop before `predict`."""

    def __init__(self, **params: Any) -> None:
        self.params = self.defaults | params

    def fit(self, fold: Fold) -> None:
        raise NotImplementedError

    def predict(self, x: pd.DataFrame) -> Array:
        """Probabilities, a column per class or the positive one's alone, or else values."""
        raise NotImplementedError

    def importance(self) -> dict[str, float]:
        """How much each column mattered, on any scale."""
        return {}

    def weights(self) -> dict[str, float]:
        """For a blender, the weight of each input."""
        return {}

    def parameter_names(self) -> Sequence[str] | None:
        """Every parameter allowed, or None for any. Asked only about names beyond `defaults`."""
        return None


class Constant(Learner):
    """The only sensible model where the fit rows have one target value, or no column varies."""

    def fit(self, fold: Fold) -> None:
        y, classes = fold.fit.y, len(fold.target.classes)
        if fold.target.has_probabilities:
            self.value = (np.bincount(y, minlength=classes) + 0.5) / (len(y) + 0.5 * classes)
        else:
            self.value = np.array([np.median(y) if fold.loss == "absolute" else y.mean()])

    def predict(self, x: pd.DataFrame) -> Array:
        return np.tile(self.value, (len(x), 1))
