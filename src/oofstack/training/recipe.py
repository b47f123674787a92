"""A model's entry in params.yaml, resolved to the objects that train it."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from oofstack.common.arrays import Array
from oofstack.problem.task import Scale, Task
from oofstack.training.learner import Learner
from oofstack.training.rows import Frames, Rows
from oofstack.training.step import Step


@dataclass(frozen=True)
class Start:
    """Another model's predictions: cross-fitted ones for the fit rows, and any for new rows."""

    fit_rows: Array
    predict: Callable[[Frames], Array]


@dataclass(frozen=True)
class TrainingSide:
    """What `fit:` steps see and change. It holds no label of a held-out row."""

    task: Task
    rows: Rows
    held_out: Frames
    test: Frames
    scale: Scale
    seed: int
    threads: int
    start: Start | None = None


FitStep = Callable[[TrainingSide], TrainingSide]


@dataclass(frozen=True)
class Recipe:
    name: str
    learner: Callable[..., Learner]
    features: str
    params: Mapping[str, Any] = field(default_factory=dict)
    fold_steps: Sequence[Step] = ()
    """Feature steps that are fitted inside each fold."""
    fit_steps: Sequence[FitStep] = ()
    hidden: frozenset[str] = frozenset()
    seeds: int = 1
    refit: bool = False
    device: str = "cpu"
    inputs: Mapping[str, float] = field(default_factory=dict)

    def new_learner(self) -> Learner:
        return self.learner(**self.params)

    def import_libraries(self) -> None:
        for component in (self.new_learner(), *self.fold_steps):
            for library in component.libraries:
                importlib.import_module(library)
