"""The blend that bends, and snapping to the values seen in train."""

import numpy as np
import pandas as pd

from oofstack.common.arrays import to_probabilities
from oofstack.ensemble.decisions import Snapping, fit_rule
from oofstack.learners.blenders import Flexible, Weighted
from oofstack.problem import scores
from oofstack.problem.folds import Structure
from oofstack.problem.metrics import find_metric
from oofstack.problem.task import Target, Task
from oofstack.training.learner import Fold, Part

NUMBER = Target("y", "regression")


def fitted(kind, target, y, **inputs):
    blender = kind()
    x = pd.DataFrame(inputs)
    blender.fit(Fold(target, Part(x, y), inputs=dict.fromkeys(inputs, 1.0)))
    return blender, blender.predict(x)


def test_it_levels_off_where_labels_are_noisy():
    random = np.random.default_rng(0)
    sure = to_probabilities(6 * random.normal(size=(20_000, 1)))
    true = 0.05 + 0.9 * sure
    y = (random.random(20_000) < true[:, 0]).astype(int)
    target = Target("y", "binary", ["0", "1"])
    straight, bent = (fitted(kind, target, y, a=sure[:, 0])[1] for kind in (Weighted, Flexible))
    assert scores.logloss(y, bent) < 1.015 * scores.logloss(y, true)
    assert scores.logloss(y, straight) > 1.05 * scores.logloss(y, true)


def test_a_weight_goes_negative_only_where_the_rows_allow():
    def weight(rows):
        y, shared, own = np.random.default_rng(1).normal(size=(3, rows))
        inputs = {"a": y + 0.2 * shared, "b": y + 0.4 * shared}
        return fitted(Flexible, NUMBER, y + own, **inputs)[0].weights()["b"]

    assert weight(200) >= 0
    assert weight(50_000) < -0.5


def test_under_absolute_errors_values_snap_where_that_helps():
    random = np.random.default_rng(0)
    lumpy = random.choice([10.0, 20.0, 50.0], 600)
    guesses = (lumpy + random.normal(size=600))[:, None]

    def rule(metric, y):
        return fit_rule(Task(NUMBER, find_metric(metric)), y, guesses, Structure())

    assert list(rule("mae", lumpy)(np.array([[11.0], [19.0], [70.0]]))) == [10, 20, 70]
    assert not isinstance(rule("rmse", lumpy), Snapping)
    assert not isinstance(rule("mae", lumpy + random.normal(size=600)), Snapping)
