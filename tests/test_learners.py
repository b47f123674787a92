"""One contract, over every learner and task."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import Project, learner_cases, refusal, table

from oofstack.common.errors import UserError
from oofstack.features.compact import Compact, ForLearner
from oofstack.learners import find_learner
from oofstack.learners.space import Range, search_space
from oofstack.problem.folds import Blocks, Folds
from oofstack.problem.metrics import find_metric
from oofstack.problem.task import Target, Task
from oofstack.training.job import Job
from oofstack.training.learner import Fold, Part
from oofstack.training.loop import cross_validate
from oofstack.training.recipe import Recipe
from oofstack.training.rows import Rows
from oofstack.training.step import Context
from oofstack.workers.pool import in_this_process

BASE = learner_cases(lambda name, learner: not learner.blends)
ON_TORCH = [pytest.param(name, marks=pytest.mark.slow) for name in ("tabm", "realmlp")]
QUICK = {"rounds": 60, "n_estimators": 20}
IMPORTED = {
    "binary": "sklearn.ensemble.AdaBoostClassifier",
    "multiclass": "sklearn.ensemble.HistGradientBoostingClassifier",
    "regression": "sklearn.tree.DecisionTreeRegressor",
}


def job_for(name, kind, rows=240, metric=None, **params):
    """With what the libraries reject: odd names, blanks, infinities, new levels, a lone class."""
    whole = table(rows + 40, kind).rename(columns={"noise": 'a<b: "[温]"'}).drop(columns="id")
    whole = whole.assign(empty=np.nan, same=1, huge=np.where(whole.index % 50, 1.0, 1e39))
    whole.loc[::9, "colour"], whole.loc[5, "huge"], whole.loc[rows:, "colour"] = None, np.inf, "new"
    y, classes = whole.pop("y").to_numpy()[:rows].copy(), ()
    if kind != "regression":
        y[0] = "lone" if kind == "multiclass" else y[0]
        classes, y = np.unique(y, return_inverse=True)
    x = Compact().fit(whole, Context(frozenset(), rows))
    learner = find_learner(name, name)
    params = {key: value for key, value in QUICK.items() if key in learner().defaults} | params
    target = Target("y", kind, list(map(str, classes)))
    task = Task(target, find_metric(metric or ("r2" if kind == "regression" else "accuracy")))
    folds = Folds(Blocks(np.arange(rows) % 2).splits(), rows)
    recipe = Recipe(name, learner, "base", params, [ForLearner()])
    return Job(recipe, task, Rows({"base": x[:rows]}, y), folds, {"base": x[rows:]})


def outcome_of(job, threads=1):
    return cross_validate([job], in_this_process([job], threads))[0]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("name", [*BASE, "imported"])
def test_contract(name, kind):
    job = job_for(IMPORTED[kind] if name == "imported" else name, kind)
    if (name, kind) == ("logistic", "regression"):
        with pytest.raises(UserError, match="`linear`"):
            job.recipe.new_learner().check_task(kind, False, "cpu", name)
        return
    outcome, width = outcome_of(job), job.task.target.width
    assert (outcome.oof.shape, outcome.test.shape) == ((240, width), (40, width))
    assert job.task.score(job.rows.y, outcome.oof) > 0.55
    if kind == "multiclass":
        assert outcome.test.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(outcome_of(job).oof, outcome.oof)
    reopened = pickle.loads(pickle.dumps(outcome.bag))
    assert reopened.predict({"base": job.test["base"][:1]}) == pytest.approx(
        outcome.test[:1], abs=1e-5
    )
    refitted = outcome_of(replace(job, recipe=replace(job.recipe, refit=True)))
    assert len(refitted.bag.members) == 1
    assert np.isfinite(refitted.test).all()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "network", *ON_TORCH])
def test_an_absolute_metric_makes_the_objective_absolute(name):
    job = job_for(name, "regression", rows=600, metric="mae")
    y = job.rows.y + 30 * (np.arange(600) % 7 == 0)
    errors = outcome_of(replace(job, rows=replace(job.rows, y=y))).oof[:, 0] - job.rows.y
    assert abs(np.median(errors)) < 1.5  # The mean would be off by more than 4.


@pytest.mark.slow
@pytest.mark.parametrize("name", BASE)
def test_every_searched_parameter_has_an_effect(name):
    def predictions(**params):
        job = job_for(name, "binary", rows=400, **params)
        x = job.rows.frames["base"].assign(**{f"n{n}": table(400, seed=n + 1).x for n in range(4)})
        test = {"base": pd.DataFrame(index=[])}
        return outcome_of(replace(job, rows=replace(job.rows, frames={"base": x}), test=test)).oof

    space = search_space(find_learner(name, name)(), {}, name)
    assert space
    for parameter, allowed in space.items():
        ends = (
            (allowed.low, allowed.high) if isinstance(allowed, Range) else (allowed[0], allowed[-1])
        )
        first, second = (predictions(**{parameter: end}) for end in ends)
        assert not np.array_equal(first, second), parameter


def test_dropout_keeps_a_network_from_learning_noise_by_heart():
    random = np.random.default_rng(0)
    x, y = pd.DataFrame(random.normal(size=(300, 20))), random.normal(size=300)

    def error(dropout):
        network = find_learner("network", "")(dropout=dropout, pieces=0, rounds=15)
        network.fit(Fold(Target("y", "regression"), Part(x, y)))
        return np.std(network.predict(x)[:, 0] - y)

    assert error(0.6) > 2 * error(0)
    with pytest.raises(UserError, match="dropout must be a share"):
        error(40)


def test_the_users_spelling_of_a_parameter_wins_over_the_default():
    def oof(name, **params):
        return outcome_of(job_for(name, "binary", **params)).oof

    for name in ("lightgbm", "xgboost", "catboost"):
        assert np.array_equal(oof(name, eta=0.3), oof(name, learning_rate=0.3))


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine may have a GPU")
@pytest.mark.parametrize("name", ["xgboost", "catboost", *ON_TORCH])
def test_cuda_without_a_gpu_is_an_error(name):
    job = job_for(name, "binary")
    with pytest.raises(UserError, match="finds no GPU"):
        outcome_of(replace(job, recipe=replace(job.recipe, device="cuda")))


@pytest.mark.parametrize("name", BASE)
def test_what_improve_asks_of_a_learner_is_valid_and_comes_to_an_end(name):
    learner = find_learner(name, name)()
    for _ in range(8):
        if changes := learner.longer():
            learner = type(learner)(**learner.params | changes)
    assert not learner.longer()
    if learner.seed_gain:
        first, second = (outcome_of(job_for(name, "binary", random_state=n)).oof for n in (1, 2))
        assert not np.array_equal(first, second)


@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_a_kernel_cut_into_cells_predicts_about_as_well_as_a_whole_one(kind):
    jobs = [job_for("kernel", kind, rows=1200, max_rows=most) for most in (150, 600)]
    cut, whole = (job.task.score(job.rows.y, outcome_of(job).oof) for job in jobs)
    assert whole - 0.04 < cut != whole


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(find_learner("tabm", ""), "libraries", ("not_installed",))
    project = Project.start(tmp_path, table()).set(models={"deep": {"learner": "tabm"}})
    assert "oofstack's extra `torch`" in refusal(project.call, "stage", "check")


@pytest.mark.slow
def test_a_stage_on_pytorch_prints_none_of_its_libraries_chatter(tmp_path):
    project = Project.start(tmp_path, table(160), test_rows=40).merge(folds={"n": 2})
    project.set(models={"deep": {"learner": "realmlp", "params": {"n_epochs": 2}}})
    said = project.sh("dvc", "repro")
    assert "fold 2/2" in said
    assert "Warning" not in said
    assert "leaked" not in said
