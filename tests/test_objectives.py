"""A user's objective, under each booster."""

import os

import numpy as np
import pytest
from support import Project, refusal, table

BOOSTERS = ["lightgbm", "xgboost", "catboost"]
LOSSES = """
import numpy as np


def squared(y, margins):
    return margins - y, np.ones_like(margins)


def dear_to_undershoot(y, margins):
    cost = np.where(margins < y, 20.0, 1.0)
    return cost * (margins - y), cost


def cross_entropy(y, margins):
    if margins.ndim == 1:
        shares = 1 / (1 + np.exp(-margins))
        return shares - y, shares * (1 - shares)
    shares = np.exp(margins) / np.exp(margins).sum(axis=1, keepdims=True)
    return shares - np.eye(shares.shape[1])[y], 2 * shares * (1 - shares)


def upper_tenth(y, margins):
    return np.where(margins < y, -0.9, 0.1), np.full(len(y), 1000.0)


def gradient_alone(y, margins):
    return margins - y
"""


def entry(booster, objective=None, **more):
    own = {"objective": f"competition.losses.{objective}"} if objective else {}
    return {"learner": booster, "params": {"rounds": 40, "learning_rate": 0.2} | own} | more


def started(tmp_path, kind, metric):
    whole = table(400, kind)
    whole = whole.assign(y=whole.y + 1000) if kind == "regression" else whole
    project = Project.start(tmp_path, whole, metric, sample=None).merge(folds={"n": 2})
    return project.write("src/competition/losses.py", LOSSES)


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize(
    ("kind", "metric", "objective"),
    [
        ("regression", "rmse", "squared"),
        ("binary", "logloss", "cross_entropy"),
        ("multiclass", "logloss", "cross_entropy"),
    ],
)
def test_the_usual_loss_by_hand_does_as_the_librarys(tmp_path, booster, kind, metric, objective):
    project = started(tmp_path, kind, metric)
    project.set(
        models={"usual": entry(booster), "own": entry(booster, objective)},
        stack={"models": {}, "submit": "own"},
    ).run()
    assert project.score_of("own") == pytest.approx(project.score_of("usual"), rel=0.2)
    project.call("predict", project.root / "data/raw/test.csv", "--out", project.root / "new.csv")
    assert np.allclose(project.csv("new.csv").astype(float), project.csv().astype(float))


@pytest.mark.slow
@pytest.mark.parametrize("booster", BOOSTERS)
def test_training_follows_the_objective_and_an_edit_is_seen(tmp_path, booster, capsys):
    project = started(tmp_path, "regression", "rmse")
    project.set(models={"usual": entry(booster), "own": entry(booster, "dear_to_undershoot")}).run()
    assert np.mean(project.pair("own")[1].y - project.pair("usual")[1].y) > 0.15
    project.write("src/competition/losses.py", LOSSES.replace("20.0", "2.0")).call("plan")
    assert "src/competition/losses.py changed" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("booster", BOOSTERS)
def test_it_can_start_from_another_model(tmp_path, booster):
    project = started(tmp_path, "binary", "logloss")
    own = entry(booster, "cross_entropy", fit=[{"start_from": {"model": "linear"}}])
    project.merge(models={"own": own}).run()
    assert project.score_of("own") < 1.2 * project.score_of("linear")


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize(
    ("objective", "words"),
    [("gradient_alone", "a gradient and a hessian"), ("sqared", "Did you mean 'squared'")],
)
def test_a_slip_is_named_before_anything_trains(tmp_path, booster, objective, words):
    project = started(tmp_path, "regression", "rmse").set(models={"own": entry(booster, objective)})
    assert words in refusal(project.call, "stage", "check")


def test_it_starts_from_its_own_best_constant(tmp_path):
    project = started(tmp_path, "regression", "rmse")
    project.set(models={"own": entry("lightgbm", "upper_tenth")}).run()
    assert 0.85 < np.mean(project.pair("own")[0].y > table(400, "regression").y[:300] + 1000) < 0.95


def test_workers_that_are_forked_after_a_trial_run_can_use_threads(tmp_path):
    project = started(tmp_path, "regression", "rmse").set(run={"workers": 1})
    project.set(models={"own": entry("xgboost", "squared")}).run()
    threaded = os.environ | {"OMP_NUM_THREADS": "2", "LOKY_MAX_CPU_COUNT": "2"}
    command = ["oofstack", "stage", "oof", "own"]
    assert "own: rmse" in project.sh("timeout", "100", *command, env=threaded)
