"""`post:` steps, which map predictions to predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.learners.blenders import Weighted
from oofstack.problem.task import Task
from oofstack.settings.family import Family
from oofstack.settings.fields import Many, Text, as_list
from oofstack.settings.plugins import UsersFunction
from oofstack.training.alignment import aligned
from oofstack.training.component import Component
from oofstack.training.learner import Fold, Part


class PostStep(Component):
    """Predictions are (rows, width), for one target."""

    def learn(self, task: Task, predictions: Array, y: Array) -> None:
        """For steps that need labels. There may be no rows."""

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        raise NotImplementedError


@dataclass
class Clip(PostStep):
    """Between `low` and `high`."""

    low: float = -np.inf
    high: float = np.inf

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise UserError(f"`low` must be below `high`, not {self.low} and {self.high}.")

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        return predictions.clip(self.low, self.high)


@dataclass
class Round(PostStep):
    """To a multiple of `to`, or with `to: seen` to the nearest value of the training target."""

    to: float | Literal["seen"] = 1

    def __post_init__(self) -> None:
        if not isinstance(self.to, str) and not 0 < self.to < np.inf:
            raise UserError(f"`to` must be above 0, not {self.to}.")

    def learn(self, task: Task, predictions: Array, y: Array) -> None:
        if isinstance(self.to, str):
            self.seen = np.unique(y).astype(float)

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        if not isinstance(self.to, str):
            return np.round(predictions / self.to) * self.to
        halfway = (self.seen[1:] + self.seen[:-1]) / 2
        return self.seen[np.searchsorted(halfway, predictions)] if len(self.seen) else predictions


@dataclass
class Calibrate(PostStep):
    """A slope and an offset on the logits (Platt scaling), or on the values."""

    def learn(self, task: Task, predictions: Array, y: Array) -> None:
        self.task = task
        self.line = Weighted(pull=0.1) if len(y) else None
        if self.line:
            part = Part(pd.DataFrame(task.to_model_scale(predictions)), task.to_model_scale(y))
            self.line.fit(Fold(task.target, part, loss=task.metric.loss, inputs={"input": 1}))

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        if not self.line:
            return predictions
        given = pd.DataFrame(self.task.to_model_scale(predictions))
        return self.task.scale.inverse(self.line.predict(given))


@dataclass
class AverageWithin(PostStep):
    """The mean over the rows that share one or more columns' values."""

    key: Many[Text]

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        names = list(map(str, as_list(self.key)))
        for name in names:
            require_choice(name, list(rows), "column", "average_within.key")
        groups = pd.DataFrame(predictions).groupby([rows[name] for name in names])
        means = groups.transform("mean").to_numpy()
        return np.where(np.isnan(means), predictions, means)


class UserPost(UsersFunction, PostStep):
    """`function(predictions, rows)`. Predictions are a vector unless there are several classes."""

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        given = predictions[:, 0] if predictions.shape[1] == 1 else predictions
        returned = self.function(given.copy(), rows.copy(), **self.options)
        result = np.asarray(aligned(returned, rows), float)
        if result.shape not in (given.shape, predictions.shape) or not np.isfinite(result).all():
            raise UserError("it must return one finite number for each prediction.")
        return result.reshape(predictions.shape)


POST_STEPS = Family(
    "post step",
    PostStep,
    {
        "clip": "oofstack.ensemble.post_steps.Clip",
        "round": "oofstack.ensemble.post_steps.Round",
        "calibrate": "oofstack.ensemble.post_steps.Calibrate",
        "average_within": "oofstack.ensemble.post_steps.AverageWithin",
    },
    UserPost,
)
