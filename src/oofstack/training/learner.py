"""The contract between the fold loop and a learner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.problem.folds import Structure
from oofstack.problem.metrics import CLASSES, Loss
from oofstack.problem.task import Target
from oofstack.problem.timeline import Timeline
from oofstack.settings.sections import Kind
from oofstack.training.component import Component


@dataclass(frozen=True)
class Part:
    """Rows that a learner may look at."""

    x: pd.DataFrame
    """(rows, columns): numbers, with NaN for blanks, and pandas categories."""
    y: Array
    """(rows,): class codes from 0, or values on the scale that models train on."""
    weight: Array | None = None
    """(rows,), or None where all rows count alike."""
    offset: Array | None = None
    """Margins to start from, (rows, width). The loop adds them to the learner's predictions."""
    unit: Array | None = None
    """(rows, 1): what the loop multiplies the learner's predictions by, before that."""

    def take(self, rows: Array) -> "Part":
        """The rows at these positions."""
        weight = None if self.weight is None else self.weight[rows]
        offset = None if self.offset is None else self.offset[rows]
        unit = None if self.unit is None else self.unit[rows]
        return Part(self.x.iloc[rows], self.y[rows], weight, offset, unit)


@dataclass(frozen=True)
class Fold:
    """All that a learner is told about one fit."""

    target: Target
    """Its `kind`, its `classes` in the order of their codes, and the predictions' `width`."""
    fit: Part
    """The rows to learn from."""
    stop: Part | None = None
    """Rows to record a validation curve on, for a learner that sets `stops_early`."""
    rounds: int | None = None
    """How long to train when there are no stopping rows, as in a refit."""
    loss: Loss = "squared"
    """What a regression should minimise."""
    structure: Structure = Structure()
    """The groups and times of the fit rows, for inner splits."""
    seed: int = 0
    """Another for each fold, and for each of the entry's `seeds`."""
    repeat: int = 0
    """Which of the entry's `seeds` this is, from 0."""
    threads: int = 1
    device: str = "cpu"
    inputs: Mapping[str, float] = field(default_factory=dict)
    """For a meta-model, its inputs with their hand weights. Their columns come first in `x`."""
    data_columns: Sequence[str] = ()
    """The train file's columns in order, without the id, the targets and those withheld.

    A parameter that numbers columns means these. If there are none, it means those of `x`.
    """
    timeline: Timeline | None = None
    """For a forecast: its time, series, horizon and seasons."""

    def seed_from(self, given: int | None) -> int:
        """A user's seed is the first of the entry's `seeds`. Without one, the fold's own."""
        return self.seed if given is None else given + self.repeat

    def with_parts(self, change: Callable[[Part], Part]) -> "Fold":
        """A copy with the same change made to the fit rows and the stopping rows."""
        return replace(self, fit=change(self.fit), stop=self.stop and change(self.stop))


class Learner(Component):
    """Base class of every learner. Only `fit` and `predict` need writing.

    The loop makes one for each fold and seed, fits it, and pickles it.
    """

    defaults: ClassVar[dict[str, Any]] = {}
    """Parameters, where the entry's `params` do not give them."""
    space: dict[str, Any] = {}
    """What tuning searches: `{low, high, log}` or a list of choices, by parameter."""
    stops_early: bool = False
    """It fills `curve` from `fold.stop`, and predicts with its first `rounds` rounds."""
    stops_on_held_out: ClassVar[bool] = False
    """A promise that `fold.stop` goes into `curve` and decides nothing but when training ends.

    `fold.stop` may then be the held-out rows, since the other folds choose the round. Otherwise it
    is an eighth of the fit rows.
    """
    takes_offset: ClassVar[bool] = False
    """For classes, it can train on from `fold.fit.offset`, as `start_from` needs."""
    seed_gain: ClassVar[float] = 0.0
    """For `improve`: how much a mean over values of `random_state` helps, where 1 is a lot."""
    repeats_on_gpu: ClassVar[bool] = False
    """It runs on `cuda`, with the same result each time. `improve` then uses a GPU for it."""
    reads_series: ClassVar[bool] = False
    """It reads `fold.timeline`'s columns, so it gets them as stored, with no in-fold step."""
    blends: ClassVar[bool] = False
    """It only weighs other models' predictions, so it cannot be a base model."""
    is_quick: ClassVar[bool] = True
    """For a blender: it may be fitted again for every model whose gain is to be judged."""
    instead_for_numbers: ClassVar[str | None] = None
    """If it is for classes alone, the learner to suggest for a numeric target."""
    complexity: ClassVar[int] = 9
    """Of meta-models that score alike, the one with the least is submitted. A plain mean has 0."""

    params: Mapping[str, Any] = {}
    """The entry's `params`, over `defaults`."""
    curve: Sequence[float] = ()
    """The loss on the stopping rows after each round. Lower is better."""
    rounds: int | None = None
    """Set by the loop before `predict`. None means all of them."""
    threads: int = 1
    """Set by the loop before `predict`."""

    def __init__(self, **params: Any) -> None:
        self.params = self.defaults | self.named(params)

    def fit(self, fold: Fold) -> None:
        """Learn `fold.fit.y`, (rows,), from `fold.fit.x`, (rows, columns), and keep the result."""
        raise NotImplementedError

    def predict(self, x: pd.DataFrame) -> Array:
        """Predictions for `x`, which has the columns of `fold.fit.x`.

        Values are (rows,), on the scale of `fold.fit.y`. Probabilities are (rows, classes), in the
        order of the codes. Of two classes, the second's alone will do, as (rows,).
        """
        raise NotImplementedError

    def importance(self) -> dict[str, float]:
        """How much each column of `x` mattered, by name and on any scale."""
        return {}

    def weights(self) -> dict[str, float]:
        """For a blender, the weight of each of `fold.inputs`, by name."""
        return {}

    def longer(self) -> dict[str, Any]:
        """For `improve`: changes to `self.params` that spend a few times as long for less error."""
        return {}

    def named(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """`params` under one name each, so that they can be merged with others."""
        return dict(params)

    def check(self, params: Mapping[str, Any], device: str, where: str) -> None:
        """Raise a UserError for an entry's `params` or `device`, before any data is read.

        `where` is the key in params.yaml, for the message. A value of None asks about the name.
        """
        unusual = [name for name in self.named(params) if name not in self.defaults]
        allowed = self.parameter_names() if unusual else None
        for name in unusual if allowed is not None else ():
            require_choice(name, [*self.defaults, *(allowed or ())], "parameter", where)

    def check_task(self, kind: Kind, has_start: bool, device: str, where: str) -> None:
        """Raise a UserError if `self.params` do not suit the task, before anything trains.

        `kind` is the target's. `has_start` says whether the entry has a `start_from` step.
        """
        if self.instead_for_numbers and kind not in CLASSES:
            raise UserError(
                f"{where}: `{type(self).__name__.lower()}` is for classes. "
                f"Use `{self.instead_for_numbers}` for a numeric target."
            )

    def parameter_names(self) -> Sequence[str] | None:
        """Every parameter allowed, or None for any. Asked only about names beyond `defaults`."""
        return None


class Constant(Learner):
    """The only sensible model where the fit rows have one target value, or no column varies."""

    def fit(self, fold: Fold) -> None:
        y = fold.fit.y
        classes = len(fold.target.classes)
        if fold.target.has_probabilities:
            self.value = (np.bincount(y, minlength=classes) + 0.5) / (len(y) + 0.5 * classes)
        else:
            self.value = np.array([np.median(y) if fold.loss == "absolute" else y.mean()])

    def predict(self, x: pd.DataFrame) -> Array:
        return np.tile(self.value, (len(x), 1))
