"""What one set of predictions adds to a weighted blend of others."""

from collections.abc import Mapping

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.meta import INPUTS, meta_frames
from oofstack.learners.blenders import Weighted
from oofstack.problem.problem import Problem
from oofstack.training.learner import Fold, Part


def blend(problem: Problem, oofs: Mapping[str, Array], fit: Array, rows: Array) -> Array:
    """Predictions for `rows` from weights fitted on the rows `fit`, laid out like P."""
    fits, applied = (
        meta_frames(problem.tasks, {name: oof[part] for name, oof in oofs.items()}, None)
        for part in (fit, rows)
    )
    parts = []
    for task, y, known, new in zip(problem.tasks, problem.ys, fits, applied, strict=True):
        y = y[fit] if task.target.has_probabilities else task.scale.forward(y[fit])
        blender, inputs = Weighted(), dict.fromkeys(oofs, 1.0)
        blender.fit(Fold(task.target, Part(known[INPUTS], y), loss=task.metric.loss, inputs=inputs))
        parts.append(task.bounded(task.scale.inverse(blender.predict(new[INPUTS]))))
    blended = np.full((problem.folds.rows, sum(part.shape[1] for part in parts)), np.nan)
    blended[rows] = np.hstack(parts)
    return blended
