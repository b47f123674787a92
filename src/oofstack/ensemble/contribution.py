"""A weighted blend of predictions, by which to judge what one of them adds."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.ensemble.meta import INPUTS, candidates_of, meta_frames
from oofstack.learners import find_learner
from oofstack.learners.blenders import Weighted
from oofstack.problem.pair import mean_shares
from oofstack.problem.problem import Problem
from oofstack.settings.sections import Settings
from oofstack.training.learner import Fold, Learner, Part

MOST_ROWS = 50_000


Blender = Callable[[], Learner]


def _columns(problem: Problem, oofs: Mapping[str, Array], rows: Array) -> list[pd.DataFrame]:
    frames = meta_frames(problem.tasks, {name: oof[rows] for name, oof in oofs.items()}, None)
    return [each[INPUTS] for each in frames]


def _fitted(
    problem: Problem, oofs: Mapping[str, Array], fit: Array, blender: Blender
) -> list[Learner]:
    """One for each target."""
    fitted = []
    for task, y, x in zip(problem.tasks, problem.ys, _columns(problem, oofs, fit), strict=True):
        part = Part(x, task.to_model_scale(y[fit]), problem.weights_of(fit))
        fitted.append(blender())
        fitted[-1].fit(
            Fold(task.target, part, loss=task.metric.loss, inputs=dict.fromkeys(oofs, 1.0))
        )
    return fitted


def blend(
    problem: Problem,
    oofs: Mapping[str, Array],
    fit: Array,
    rows: Array,
    blender: Blender = Weighted,
) -> Array:
    """Predictions for `rows` from weights fitted on the rows `fit`, laid out like P."""
    fitted = _fitted(problem, oofs, fit, blender)
    parts = [
        task.bounded(task.scale.inverse(each.predict(x)))
        for task, each, x in zip(problem.tasks, fitted, _columns(problem, oofs, rows), strict=True)
    ]
    blended = np.full((problem.folds.rows, sum(part.shape[1] for part in parts)), np.nan)
    blended[rows] = np.hstack(parts)
    return blended


def cross_validated_blend(
    problem: Problem, oofs: Mapping[str, Array], blender: Blender = Weighted
) -> Array:
    """Rows with nothing earlier to learn from get the plain mean."""
    blended = np.asarray(np.mean(list(oofs.values()), axis=0))
    for fit, rows in problem.scoring.splits:
        if len(fit):
            sample = fit[sample_rows(len(fit), MOST_ROWS)]
            blended[rows] = blend(problem, oofs, sample, rows, blender)[rows]
    return blended


def blend_weights(
    problem: Problem, oofs: Mapping[str, Array], blender: Blender
) -> dict[str, float]:
    rows = problem.folds.covered[sample_rows(len(problem.folds.covered), MOST_ROWS)]
    return mean_shares([each.weights() for each in _fitted(problem, oofs, rows, blender)])


def likely_blender(settings: Settings, submitted: str) -> Blender:
    """That of the submitted meta-model, or else of the first that quickly weighs every model."""
    for name in (submitted, *candidates_of(settings)):
        if (entry := settings.stack.models.get(name)) and not entry.inputs and not entry.features:
            blender = partial(find_learner(str(entry.learner), name), **entry.params)
            if blender().blends and blender().is_quick:
                return blender
    return Weighted
