"""The contract of a `fit:` step, which changes a fold's training side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from oofstack.common.arrays import Array
from oofstack.problem.folds import Structure
from oofstack.problem.task import Scale, Task
from oofstack.training.component import Component
from oofstack.training.fold_model import Bag
from oofstack.training.history import Baseline
from oofstack.training.rows import Frames, Rows
from oofstack.training.step import FrameChange

Unseen = Sequence[tuple[Frames, Structure]]
"""Rows, without their labels, that are held out for scoring or for stopping."""


@dataclass(frozen=True)
class TrainingSide:
    """What `fit:` steps see and change. It holds no label of a held-out row."""

    task: Task
    rows: Rows
    unseen: Unseen
    test: Frames
    scale: Scale
    seed: int
    threads: int
    features: str
    """The key of the model's own feature set in each `Frames`."""
    steps: Sequence[FrameChange] = ()
    """Changes to the model's columns, to be made before the feature set's in-fold steps."""
    start: tuple[Array, Bag] | None = None
    """A model to start from: its cross-fitted predictions for `rows`, and the model."""
    sources: Mapping[str, tuple[Array, Bag]] = field(default_factory=dict)
    """The same, by name, for models whose predictions become columns."""
    relative: Baseline | None = None
    """What a forecast's target is taken relative to."""


class FitStep(Component):
    """Its declared tables are provided as `OutsideRows`, and its models as their `Recipe`."""

    gives_offset: bool = False
    """Later steps may not change the rows, and for classes the learner must take an offset."""

    def change(self, side: TrainingSide) -> TrainingSide:
        raise NotImplementedError
