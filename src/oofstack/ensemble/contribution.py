"""A weighted blend of predictions, by which to judge what one of them adds."""

from collections.abc import Mapping

import numpy as np

from oofstack.common.arrays import Array, sample_rows
from oofstack.ensemble.meta import INPUTS, meta_frames
from oofstack.learners.blenders import Weighted
from oofstack.problem.problem import Problem
from oofstack.training.learner import Fold, Part

MOST_ROWS = 50_000


def blend(problem: Problem, oofs: Mapping[str, Array], fit: Array, rows: Array) -> Array:
    """Predictions for `rows` from weights fitted on the rows `fit`, laid out like P."""
    fits, applied = (
        meta_frames(problem.tasks, {name: oof[part] for name, oof in oofs.items()}, None)
        for part in (fit, rows)
    )
    parts = []
    for task, y, known, new in zip(problem.tasks, problem.ys, fits, applied, strict=True):
        part = Part(known[INPUTS], task.to_model_scale(y[fit]))
        blender = Weighted()
        blender.fit(Fold(task.target, part, loss=task.metric.loss, inputs=dict.fromkeys(oofs, 1.0)))
        parts.append(task.bounded(task.scale.inverse(blender.predict(new[INPUTS]))))
    blended = np.full((problem.folds.rows, sum(part.shape[1] for part in parts)), np.nan)
    blended[rows] = np.hstack(parts)
    return blended


def cross_validated_blend(problem: Problem, oofs: Mapping[str, Array]) -> Array:
    """Rows with nothing earlier to learn from get the plain mean."""
    blended = np.asarray(np.mean(list(oofs.values()), axis=0))
    for fit, rows in problem.scoring.splits:
        if len(fit):
            blended[rows] = blend(problem, oofs, fit[sample_rows(len(fit), MOST_ROWS)], rows)[rows]
    return blended
