"""Running an entry's `post:` steps, on P and p alike."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import blaming
from oofstack.ensemble.post_steps import POST_STEPS, PostStep
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task, by_target
from oofstack.settings.fields import Call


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
    """Each fold of P is treated apart, by steps that learnt from the other folds.

    Across folds, a step that pools rows would hand a row the predictions of models that were
    trained on its label.
    """
    post = Post(problem.tasks)
    meta = problem.meta
    covered = problem.folds.covered
    for call in calls:
        step = POST_STEPS.make(call, where)
        train, test = read_rows()
        before = pair.oof[covered]
        after = before.copy()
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
