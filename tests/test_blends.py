"""The blends that bend and are corrected, and snapping to the values seen in train."""

import numpy as np
import pandas as pd
import pytest
from support import Project, refusal, table

from oofstack.common.arrays import to_probabilities
from oofstack.ensemble.decisions import Snapping, fit_rule
from oofstack.learners.blenders import Flexible, Weighted
from oofstack.learners.corrected import Corrected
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


def three_classes(seed, is_lopsided, rows=10_000):
    """If lopsided, each input knows the odds of one class, and is noise about another's."""
    random = np.random.default_rng(seed)
    margins, noise = 1.5 * random.normal(size=(2, rows, 3))
    y = (margins + random.gumbel(size=margins.shape)).argmax(axis=1)
    errors = ([1, 0, 0], [0, 1, 0]) if is_lopsided else (0.5, -0.25)
    return pd.DataFrame(np.hstack([to_probabilities(margins + noise * e) for e in errors])), y


def held_out_loss(kind, is_lopsided):
    blender = kind()
    target = Target("y", "multiclass", ["a", "b", "c"])
    blender.fit(Fold(target, Part(*three_classes(0, is_lopsided)), inputs={"a": 1.0, "b": 1.0}))
    x, y = three_classes(1, is_lopsided)
    return scores.logloss(y, blender.predict(x))


@pytest.mark.parametrize(("is_lopsided", "most"), [(True, 0.95), (False, 1.005)])
def test_a_correction_learns_whom_to_believe_and_otherwise_does_little(is_lopsided, most):
    assert held_out_loss(Corrected, is_lopsided) < most * held_out_loss(Flexible, is_lopsided)


def test_a_correction_ignores_inputs_with_no_weight():
    margins = 2 * np.random.default_rng(0).normal(size=(1000, 1))
    y = (margins[:, 0] > np.random.default_rng(1).logistic(size=1000)).astype(int)
    inputs = {"good": to_probabilities(margins)[:, 0], "bad": np.where(y, 0.3, 0.7)}
    blender, predicted = fitted(Corrected, Target("y", "binary", ["0", "1"]), y, **inputs)
    assert blender.weights()["bad"] == 0
    assert np.array_equal(blender.predict(pd.DataFrame(inputs | {"bad": 0.5})), predicted)


@pytest.mark.parametrize("learner", ["corrected", "logistic"])
def test_a_meta_model_for_classes_is_refused_for_numbers(tmp_path, learner):
    project = Project.start(tmp_path, table(200, "regression"), "rmse")
    project.set(stack={"models": {"top": {"learner": learner}}})
    assert f"stack.models.top.params: `{learner}` is for classes" in refusal(project.run)


def test_under_absolute_errors_values_snap_where_that_helps():
    random = np.random.default_rng(0)
    lumpy = random.choice([10.0, 20.0, 50.0], 600)
    guesses = (lumpy + random.normal(size=600))[:, None]

    def rule(metric, y):
        return fit_rule(Task(NUMBER, find_metric(metric)), y, guesses, Structure())

    assert list(rule("mae", lumpy)(np.array([[11.0], [19.0], [70.0]]))) == [10, 20, 70]
    assert not isinstance(rule("rmse", lumpy), Snapping)
    assert not isinstance(rule("mae", lumpy + random.normal(size=600)), Snapping)


@pytest.mark.slow
def test_many_rows_of_a_few_classes_get_a_correction_that_predict_repeats(tmp_path):
    project = Project.start(tmp_path, table(20_100, "multiclass"), "accuracy")
    assert list(project.params["stack"]["models"]) == ["flexible", "weighted", "corrected"]
    project.merge(stack={"submit": "corrected"}).run(report=True)
    assert project.score_of("corrected") > project.score_of("linear")
    project.call("predict", project.root / "data/raw/test.csv", "--out", project.root / "new.csv")
    assert project.csv("new.csv").equals(project.csv())
