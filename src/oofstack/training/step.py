"""The contract between the engine and a feature step."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.problem.folds import Blocks
from oofstack.problem.task import Target
from oofstack.training.component import Component


@dataclass(frozen=True)
class Labels:
    """What a step inside a fold may know: the target of the fit rows, and how to cross-fit it."""

    target: Target
    y: Array
    blocks: Blocks
    seed: int
    threads: int
    shared: dict[str, Any] = field(default_factory=dict)
    """Work that one step leaves for the next ones in the same fold."""


@dataclass(frozen=True)
class Context:
    hidden: frozenset[str]
    """Columns that travel with the rows and never reach a model."""
    train_rows: int
    """The frame's first rows are training rows; the rest are test rows."""
    id: str | None = None
    labels: Labels | None = None

    def require_labels(self) -> Labels:
        assert self.labels is not None, "a step that sees the target runs inside a fold"
        return self.labels


class Step(Component):
    sees_target: bool = False

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        """Learn from these rows, and return them with the step applied."""
        self.learn(frame, context)
        return self.apply(frame)

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        """For steps that treat the rows they learn from like any others."""

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError
