"""What a model that looks at no column would score."""

import numpy as np

from oofstack.common.arrays import Array
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task

MOST_LABELS = 20


def constant_oof(problem: Problem) -> Array:
    """Each class's share, or the target's centre, laid out like P."""
    constants: list[float] = []
    for task, y in zip(problem.tasks, problem.ys, strict=True):
        if task.target.has_probabilities:
            constants += task.target.shares[-task.target.width :]
        else:
            values = task.to_model_scale(y)
            centre = np.median(values) if task.metric.loss == "absolute" else values.mean()
            constants.append(float(task.scale.inverse(np.asarray(centre))))
    return np.tile(constants, (problem.folds.rows, 1))


def constant_score(problem: Problem) -> float:
    if problem.metric.takes != "labels":
        return problem.score(constant_oof(problem))
    parts = zip(problem.tasks, problem.ys, strict=True)
    weights = problem.weights_of(problem.scored)
    return float(
        np.mean([_best_label_score(task, y[problem.scored], weights) for task, y in parts])
    )


def _best_label_score(task: Task, y: Array, weights: Array | None) -> float:
    """Not always the commonest label's: under F1 it is the positive one's."""
    common = np.argsort(task.target.shares)[-MOST_LABELS:]
    scores = [task.measure(y, np.full(len(y), code), weights) for code in common]
    return max(scores, key=lambda score: task.metric.sign * score)
