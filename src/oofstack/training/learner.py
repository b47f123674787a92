"""The contract between the fold loop and a learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import require_choice
from oofstack.problem.folds import Structure
from oofstack.problem.metrics import Loss
from oofstack.problem.task import Target
from oofstack.training.component import Component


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
    repeat: int = 0
    """Which of the entry's `seeds` this is, from 0."""
    threads: int = 1
    device: str = "cpu"
    inputs: Mapping[str, float] = field(default_factory=dict)
    """For a meta-model, its inputs with their hand weights. Their columns come first in `x`."""


class Learner(Component):
    """Base class of every learner. Only `fit` and `predict` need writing."""

    defaults: ClassVar[dict[str, Any]] = {}
    space: ClassVar[dict[str, Any]] = {}
    """What tuning searches: `{low, high, log}` or a list of choices, by parameter."""
    stops_early: ClassVar[bool] = False
    """It fills `curve` from `fold.stop`, and predicts with its first `rounds` rounds."""
    stops_on_held_out: ClassVar[bool] = False
    """A promise that `fold.stop` goes into `curve` and decides nothing but when training ends.

    `fold.stop` may then be the held-out rows, since the other folds choose the round. Otherwise it
    is an eighth of the fit rows.
    """
    takes_offset: ClassVar[bool] = False

    params: Mapping[str, Any] = {}
    curve: Sequence[float] = ()
    """The loss on the stopping rows after each round."""
    rounds: int | None = None
    """Set by the loop before `predict`. None means all of them."""
    threads: int = 1
    """Set by the loop before `predict`."""

    def __init__(self, **params: Any) -> None:
        self.params = self.defaults | self.named(params)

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

    def named(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters under one name each, so that they can be merged with others."""
        return dict(params)

    def check(self, params: Mapping[str, Any], device: str, where: str) -> None:
        """Refuse, before anything trains, what this learner cannot take. `where` names the key."""
        unusual = [name for name in params if name not in self.defaults]
        allowed = self.parameter_names() if unusual else None
        for name in unusual if allowed is not None else ():
            require_choice(name, [*self.defaults, *(allowed or ())], "parameter", where)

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
