from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from support import Project, refusal, table

from oofstack.problem.metrics import find_metric

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "accuracy": reference.accuracy_score,
        "balanced_accuracy": reference.balanced_accuracy_score,
        "f1_micro": partial(reference.f1_score, average="micro"),
        "f1_macro": partial(reference.f1_score, average="macro"),
        "f1_weighted": partial(reference.f1_score, average="weighted"),
        "mcc": reference.matthews_corrcoef,
        "qwk": partial(reference.cohen_kappa_score, weights="quadratic"),
    }.items(),
)
@given(seeds)
def test_label_metrics_match_scikit_learn(name, expected, seed):
    y, labels = np.random.default_rng(seed).integers(4, size=(2, 80))
    assert find_metric(name).function(y, labels) == pytest.approx(expected(y, labels))


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "auc": reference.roc_auc_score,
        "gini": lambda y, p: 2 * reference.roc_auc_score(y, p) - 1,
        "average_precision": reference.average_precision_score,
        "logloss": reference.log_loss,
        "balanced_logloss": lambda y, p: reference.log_loss(
            y, p, sample_weight=1 / np.bincount(y)[y]
        ),
    }.items(),
)
@given(seeds)
def test_probability_metrics_match_scikit_learn_with_ties(name, expected, seed):
    random = np.random.default_rng(seed)
    y, probability = random.integers(2, size=80), random.integers(1, 10, 80) / 10
    assert find_metric(name).function(y, probability) == pytest.approx(expected(y, probability))


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "rmse": reference.root_mean_squared_error,
        "mse": reference.mean_squared_error,
        "rmsle": reference.root_mean_squared_log_error,
        "mae": reference.mean_absolute_error,
        "medae": reference.median_absolute_error,
        "mape": reference.mean_absolute_percentage_error,
        "r2": reference.r2_score,
    }.items(),
)
@given(seeds)
def test_value_metrics_match_scikit_learn(name, expected, seed):
    y, values = np.random.default_rng(seed).uniform(1, 9, (2, 50))
    assert find_metric(name).function(y, values) == pytest.approx(expected(y, values))


def test_metrics_that_scikit_learn_lacks():
    ranked = np.array([[0, 1, 2], [2, 1, 0], [1, 2, 3]])
    assert find_metric("MAP@3").function(np.array([0, 0, 0]), ranked) == pytest.approx(4 / 9)
    assert find_metric("smape").function(np.array([0.0, 1.0]), np.array([0.0, 3.0])) == 50
    assert find_metric("f1").function(np.array([1, 1, 0]), np.array([1, 0, 0])) == pytest.approx(
        2 / 3
    )


@pytest.mark.parametrize(
    ("spelling", "name"),
    {
        "Categorization Accuracy": "accuracy",
        "Roc Auc Score": "auc",
        "neg_log_loss": "logloss",
        "neg_root_mean_squared_error": "rmse",
        "Root Mean Squared Logarithmic Error": "rmsle",
        "QuadraticWeightedKappa": "qwk",
        "matthews_corrcoef": "mcc",
        "NormalizedGini": "gini",
        "r2_score": "r2",
        "MAP@5": "map@5",
    }.items(),
)
def test_other_spellings(spelling, name):
    assert find_metric(spelling).name == name


def test_a_users_metric_scores_the_stack(tmp_path):
    project = Project.start(tmp_path, table(kind="regression"), "rmse").set(
        metric="competition.m.worst"
    )
    project.write("src/competition/m.py", "def worst(y, guess): return abs(y - guess).max()")
    assert "@oofstack.metric" in refusal(project.run)
    project.set(metric="competition.marked.worst").write(
        "src/competition/marked.py",
        """
        import oofstack

        @oofstack.metric(higher_is_better=False, takes="values")
        def worst(y, guess):
            return abs(y - guess).max()
        """,
    )
    errors = project.run().pair("linear")[0].y - table(kind="regression").y[:200]
    assert project.score_of("linear") == pytest.approx(errors.abs().max())
