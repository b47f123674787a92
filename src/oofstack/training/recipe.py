"""A model's entry in params.yaml, resolved to the objects that train it."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from oofstack.problem.timeline import Timeline
from oofstack.training.fit_step import FitStep
from oofstack.training.learner import Learner
from oofstack.training.step import FrameChange
from oofstack.training.step_runner import StepRunner


@dataclass(frozen=True)
class Recipe:
    name: str
    learner: Callable[..., Learner]
    features: str
    params: Mapping[str, Any] = field(default_factory=dict)
    fold_steps: Sequence[FrameChange] = ()
    """The part of the feature set that is fitted inside each fold."""
    fit_steps: Sequence[FitStep] = ()
    hidden: frozenset[str] = frozenset()
    id: str | None = None
    data_columns: Sequence[str] = ()
    seeds: int = 1
    refit: bool = False
    device: str = "cpu"
    inputs: Mapping[str, float] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    """Those that its steps declare."""
    provided: Mapping[str, Any] = field(default_factory=dict)
    """The tables that its learner declares."""
    suspects: Sequence[str] | None = None
    """The columns that users' steps made before the folds. None turns their comparison off."""
    timeline: Timeline | None = None

    @property
    def uses_gpu(self) -> bool:
        runners = (step for step in self.fold_steps if isinstance(step, StepRunner))
        return "cuda" in (self.device, *(runner.device(self.device) for runner in runners))

    def new_learner(self) -> Learner:
        learner = self.learner(**self.params).own_class_state()
        learner.provided = self.provided
        return learner

    def import_libraries(self) -> None:
        for library in (*self.new_learner().libraries, *self.libraries):
            importlib.import_module(library)
