"""The contract between the engine and a feature step, built-in or the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.problem.folds import Split
from oofstack.problem.task import Target
from oofstack.problem.timeline import Timeline
from oofstack.training.component import Component
from oofstack.training.history import History

Sees = Literal["nothing", "labels", "past"]
type Columns = Mapping[str, Any] | pd.DataFrame


@dataclass(frozen=True)
class Labels:
    """The target of a fold's fit rows."""

    target: Target
    y: Array
    """(rows,): class codes from 0, or values on the scale that models train on."""
    splits: Sequence[Split]
    """Inner splits of those rows, which respect their groups and times."""
    seed: int = 0
    threads: int = 1
    shared: dict[str, Any] = field(default_factory=dict)
    """Work that one step leaves for the next ones in the same fold."""
    history: History | None = None
    """For a forecast."""


@dataclass(frozen=True)
class Context:
    """What `Step.fit` is told about its rows."""

    hidden: frozenset[str]
    """Columns that travel with the rows and never reach a model."""
    train_rows: int
    """The frame's first rows are training rows; any others are test rows."""
    id: str | None = None
    """The id column's name."""
    labels: Labels | None = None
    """Only for a step that sets `screens` or `by_origin`."""
    device: str = "cpu"
    """The model's device if the step declares it, and otherwise the first that it declares."""
    timeline: Timeline | None = None
    """For a forecast."""

    def require_timeline(self) -> Timeline:
        assert self.timeline is not None, "only a step that sets `needs_forecast` is sure of one"
        return self.timeline

    def require_labels(self) -> Labels:
        assert self.labels is not None, "only a step that sets `screens` is given labels here"
        return self.labels


@dataclass(frozen=True)
class Match:
    """What share of the rows found something in a side table."""

    table: str
    key: Sequence[str]
    train: float
    test: float | None


class Step(Component):
    """Base class of every feature step. Only `transform` needs writing.

    Its options in params.yaml are the arguments of `__init__`, and their annotations are checked.
    """

    sees: Sees = "nothing"
    """What its values may depend on.

    `nothing`: no label. It is fitted once, on train and test, unless it follows a step that is not.
    `labels`: other rows' labels. It runs inside each fold, and is cross-fitted there.
    `past`: the labels of earlier rows. The same, and the folds must have a `time`.
    """
    screens: bool = False
    """`fit` may use `context.labels` to choose columns, never for a row's value."""
    by_origin: bool = False
    """It sees the past only through `context.labels.history`, so it needs no cross-fitting."""
    has_prior: bool = False
    """`transform` works before `learn`, for the earliest rows, which would otherwise get blanks."""
    replaces: bool = False
    """A column of its own takes the place of one with that name. Otherwise it gets another name."""
    takes_categories: bool = False
    """Inside a fold, text may come as pandas categories, which is quicker."""
    beside_training_rows: bool = False
    """`transform` looks across rows, so later rows are given to it below the training rows."""
    costly: bool = False
    """It sees nothing, and is fitted once even where it is listed after a step that is not."""
    match: Match | None = None
    """For the report, from a step that was fitted on a side table."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        """Settle all that needs no labels. Called once.

        frame: (rows, columns), indexed from 0: train and test, or a fold's fit rows.
        """

    def encode(self, frame: pd.DataFrame) -> Any:
        """What `learn` and `transform` get in place of the frame, so that it is worked out once.

        Returns a DataFrame, an array or a sparse matrix, with a row for each row of `frame`.
        """
        return frame

    def learn(self, rows: Any, y: pd.Series) -> None:
        """Learn from labels. Called on a copy for each inner split, and then with all fit rows.

        rows: some rows of what `encode` returned. A DataFrame is indexed from 0.
        y: their class codes, or their values on the scale that models train on.
        """

    def transform(self, rows: Any) -> Columns:
        """The step's columns by name, each with a value for every row. None drops that column.

        A Series is aligned by its index. The names are fixed by the rows that it is fitted on.
        """
        raise NotImplementedError

    def deeper(self) -> dict[str, Any]:
        """For `improve`: changes to its options that make a few times as many columns."""
        return {}

    @property
    def runs_in_folds(self) -> bool:
        return self.sees != "nothing" or self.screens or bool(self.models)


class FrameChange:
    """A link in the chain from the rows as read to a learner's columns."""

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        """Learn from these rows, and return them changed."""
        raise NotImplementedError

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError


def fit_chain(chain: Sequence[FrameChange], frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    for change in chain:
        frame = change.fit(frame, context)
    return frame


def apply_chain(chain: Sequence[FrameChange], frame: pd.DataFrame) -> pd.DataFrame:
    for change in chain:
        frame = change.apply(frame)
    return frame
