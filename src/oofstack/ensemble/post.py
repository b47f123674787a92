"""`post:` steps, which map predictions to predictions, on P and p alike."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, require_choice
from oofstack.learners.blenders import Weighted
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task, by_target
from oofstack.settings.plugins import Call, as_list, make_callable_step
from oofstack.training.learner import Fold, Part


class PostStep:
    def learn(self, task: Task, predictions: Array, y: Array) -> None:
        """For steps that need labels. There may be no rows."""

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        raise NotImplementedError


@dataclass
class Clip(PostStep):
    low: float = -np.inf
    high: float = np.inf

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        return predictions.clip(self.low, self.high)


@dataclass
class Round(PostStep):
    """To a multiple of `to`, or with `to: seen` to the nearest value of the training target."""

    to: float | str = 1

    def learn(self, task: Task, predictions: Array, y: Array) -> None:
        if isinstance(self.to, str):
            require_choice(self.to, ["seen"], "value", "round.to")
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
        self.task, self.line = task, Weighted(pull=0.1) if len(y) else None
        if self.line:
            y = y if task.target.has_probabilities else task.scale.forward(y)
            part = Part(pd.DataFrame(task.scale.forward(predictions)), y)
            self.line.fit(Fold(task.target, part, loss=task.metric.loss, inputs={"input": 1}))

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        if not self.line:
            return predictions
        scale = self.task.scale
        return scale.inverse(self.line.predict(pd.DataFrame(scale.forward(predictions))))


@dataclass
class AverageWithin(PostStep):
    key: str | list[str]

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        for name in as_list(self.key):
            require_choice(name, list(rows), "column", "average_within.key")
        keys = [rows[name] for name in as_list(self.key)]
        means = pd.DataFrame(predictions).groupby(keys).transform("mean").to_numpy()
        return np.where(np.isnan(means), predictions, means)


@dataclass
class UserPost(PostStep):
    """`function(predictions, rows)`. Predictions are a vector unless there are several classes."""

    function: Callable[..., Any]
    options: Mapping[str, Any]

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        given = predictions[:, 0] if predictions.shape[1] == 1 else predictions
        result = np.asarray(self.function(given.copy(), rows.copy(), **self.options), float)
        if result.size != predictions.size or not np.isfinite(result).all():
            raise UserError("it must return one finite number for each prediction.")
        return result.reshape(predictions.shape)


POST_STEPS = {
    "clip": "oofstack.ensemble.post.Clip",
    "round": "oofstack.ensemble.post.Round",
    "calibrate": "oofstack.ensemble.post.Calibrate",
    "average_within": "oofstack.ensemble.post.AverageWithin",
}


def make_post_step(call: Call, where: str) -> PostStep:
    return make_callable_step(call, POST_STEPS, UserPost, "post step", where)


@dataclass
class Post:
    """An entry's post steps, fitted for each target, with the score before and after each."""

    tasks: Sequence[Task]
    steps: list[list[PostStep]] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)

    def apply(self, predictions: Array, rows: pd.DataFrame) -> Array:
        for steps in self.steps:
            predictions = _applied(steps, self.tasks, predictions, rows)
        return predictions


def fit_post(
    calls: Sequence[Call],
    where: str,
    problem: Problem,
    pair: Pair,
    read_rows: Callable[[], tuple[pd.DataFrame, pd.DataFrame]],
) -> tuple[Pair, Post]:
    """P goes through a fold at a time.

    Across folds, a step that pools rows would hand a row the predictions of models that were
    trained on its label.
    """
    post, meta, covered = Post(problem.tasks), problem.meta, problem.folds.covered
    for call in calls:
        step, (train, test) = make_post_step(call, where), read_rows()
        before, after = pair.oof[covered], pair.oof[covered]
        with blaming(f"{where}.{call.name}"):
            for fit, rows in meta.folds.splits:
                frame = train.iloc[covered[rows]].reset_index(drop=True)
                after[rows] = _applied(
                    _learnt(step, meta, before, fit), meta.tasks, before[rows], frame
                )
            post.steps.append(_learnt(step, meta, before, np.arange(len(covered))))
            pair = Pair(
                problem.spread(after), _applied(post.steps[-1], meta.tasks, pair.test, test)
            )
        scores = {"before": problem.score(problem.spread(before)), "after": problem.score(pair.oof)}
        post.scores.append({"step": call.name} | scores)
    return pair, post


def _learnt(step: PostStep, problem: Problem, oof: Array, rows: Array) -> list[PostStep]:
    steps = [copy.copy(step) for _ in problem.tasks]
    parts = by_target(problem.tasks, oof[rows])
    for fresh, task, part, y in zip(steps, problem.tasks, parts, problem.ys, strict=True):
        fresh.learn(task, part, y[rows])
    return steps


def _applied(
    steps: Sequence[PostStep], tasks: Sequence[Task], predictions: Array, rows: pd.DataFrame
) -> Array:
    parts = zip(steps, tasks, by_target(tasks, predictions), strict=True)
    return np.hstack([task.bounded(step.apply(part, rows)) for step, task, part in parts])
