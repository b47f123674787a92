"""Parameters as notebooks spell them: they work, or `check` says why not."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from catboost.core import _check_train_params
from test_boosters import YS, X, fitted, fold_for
from test_learners import job_for, outcome_of

from oofstack.common.errors import UserError
from oofstack.learners import find_learner
from oofstack.learners.space import search_space
from oofstack.training.learner import Part

BOOSTERS = ["lightgbm", "xgboost", "catboost"]
NOTEBOOKS = {
    "lightgbm": {
        **{"objective": "binary", "boosting_type": "goss", "n_estimators": 30, "metrics": "auc"},
        **{"early_stopping_rounds": 10, "n_jobs": -1, "verbose": -1, "random_state": 42},
        **{"class_weight": "balanced", "importance_type": "gain", "device": "gpu"},
        **{"force_row_wise": True, "feature_fraction": 0.9, "max_depth": -1, "subsample": 0.7},
        **{"min_split_gain": 0.01, "num_class": 1, "categorical_feature": "auto"},
    },
    "xgboost": {
        **{"objective": "binary:logistic", "n_estimators": 30, "eval_metric": ["auc", "logloss"]},
        **{"early_stopping_rounds": 10, "n_jobs": -1, "verbosity": 1, "random_state": 42},
        **{"enable_categorical": True, "use_label_encoder": False, "tree_method": "gpu_hist"},
        **{"predictor": "gpu_predictor", "min_split_loss": 0.1, "missing": float("nan")},
        **{"grow_policy": "lossguide", "max_leaves": None, "lambda": 2, "device": "cuda"},
    },
    "catboost": {
        **{"loss_function": "Logloss", "iterations": 30, "eval_metric": "AUC", "od_type": "Iter"},
        **{"od_wait": 10, "use_best_model": True, "verbose": 100, "random_seed": 42},
        **{"task_type": "GPU", "devices": "0", "thread_count": -1, "cat_features": ["colour"]},
        **{"class_weights": {0: 1, 1: 1.2}, "bagging_temperature": 0.2, "max_bin": 64},
    },
}


def check(name, params, device="cpu"):
    find_learner(name, name)().check(params, device, "here")


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_notebooks_parameters_work_as_pasted(name):
    check(name, NOTEBOOKS[name])
    job = job_for(name, "binary", **NOTEBOOKS[name])
    outcome = outcome_of(replace(job, recipe=replace(job.recipe, refit=True)))
    assert job.task.score(job.rows.y, outcome.oof) > 0.85
    assert outcome.trained[0].params.items() >= {"rounds": 30, "patience": 10}.items()


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lightgbm", {"boosting": "dart", "learning_rate": 0.3}),
        ("lightgbm", {"boosting": "rf", "colsample_bytree": 1.0}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.1, "learning_rate": 0.3}),
        ("xgboost", {"booster": "gblinear"}),
        ("xgboost", {"tree_method": "approx"}),
        ("xgboost", {"tree_method": "exact"}),
        ("catboost", {"loss_function": "Poisson", "rounds": 400, "depth": 2}),
        ("catboost", {"loss_function": "Tweedie:variance_power=1.5", "rounds": 400, "depth": 2}),
    ],
)
def test_other_boostings_and_links_go_through_the_loop_and_a_refit(name, params):
    job = job_for(name, "regression", **params)
    outcome = outcome_of(replace(job, recipe=replace(job.recipe, refit=True)))
    assert job.task.score(job.rows.y, outcome.oof) > 0.7
    assert outcome.test.mean() == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("lightgbm", {"n_estimator": 5}, "Did you mean 'n_estimators'"),
        ("lightgbm", {"objective": "lambdarank"}, "'lambdarank' cannot be used"),
        ("lightgbm", {"metric": "acu"}, "no metric 'acu'"),
        ("lightgbm", {"num_leaves": 1}, "num_leaves"),
        ("lightgbm", {"num_leaves": 31.0}, "num_leaves"),
        ("lightgbm", {"n_estimators": "many"}, "whole number"),
        ("lightgbm", {"boosting": "goss", "bagging_freq": 1, "subsample": 0.5}, "bagging in GOSS"),
        ("lightgbm", {"objective": "l1", "monotone_constraints": {"x": 1}}, "monotone"),
        ("xgboost", {"monotone_constraints": [0, 2]}, "takes -1, 0 and 1"),
        ("lightgbm", {"callbacks": []}, "`patience`"),
        ("xgboost", {"eval_metric": "AUC"}, "AUC"),
        ("xgboost", {"class_weight": "balanced"}, "`weigh`"),
        ("xgboost", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, "several"),
        ("catboost", {"text_features": ["a"]}, "`text`"),
        ("catboost", {"depth": 17}, "depth"),
        ("catboost", {"bootstrap_type": "Bayesian", "subsample": 0.5}, "subsample"),
    ],
)
def test_check_refuses_what_cannot_work(name, params, words):
    with pytest.raises(UserError, match=f"(?s)^here.*{words}"):
        check(name, params)


@pytest.mark.parametrize(
    ("name", "params", "kind", "has_start", "words"),
    [
        ("lightgbm", {"objective": "binary"}, "multiclass", False, "for a binary task"),
        ("lightgbm", {"objective": "poisson"}, "regression", True, "`start_from`"),
        ("lightgbm", {"objective": "ova"}, "multiclass", True, "`start_from`"),
        ("lightgbm", {"boosting": "rf"}, "binary", True, "`start_from`"),
        ("xgboost", {"objective": "multi:softprob"}, "ordinal", False, "`data.task`"),
        ("xgboost", {"objective": "binary:hinge"}, "binary", True, "`start_from`"),
        ("catboost", {"eval_metric": "AUC"}, "regression", False, "AUC"),
        ("logistic", {}, "regression", False, "`linear`"),
    ],
)
def test_what_does_not_suit_the_task_is_refused(name, params, kind, has_start, words):
    check(name, params)
    with pytest.raises(UserError, match=words):
        find_learner(name, name)(**params).check_task(kind, has_start, "cpu", "here")


def test_checking_what_init_writes_imports_no_library():
    usual = {"learning_rate": 0.1, "rounds": 300}
    entries = {
        "lightgbm": usual | {"num_leaves": 6, "min_child_samples": 10, "extra_trees": True},
        "xgboost": usual | {"max_depth": 5, "min_child_weight": 0.5, "max_cat_to_onehot": 255},
        "catboost": usual | {"bootstrap_type": "Bernoulli", "subsample": 0.5, "rsm": 0.3},
        "extra_trees": {"n_estimators": 100},
    }
    script = f"""
import sys
from oofstack.learners import find_learner
from oofstack.learners.space import search_space
for name, params in {entries}.items():
    learner = find_learner(name, name)
    learner().check(params, "cpu", name)
    learner(**params).check_task("binary", False, "cpu", name)
    search_space(learner(), {{}}, name)
print(sys.modules.keys() & {{"lightgbm", "xgboost", "catboost", "sklearn"}})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("task", ["binary", "multiclass", "centred"])
def test_catboosts_own_check_takes_a_wide_tables_entry_on_a_gpu(task):
    learner = find_learner("catboost", "")(rsm=0.3, subsample=0.5)
    settings = learner._settings(fold_for(task, stops=True, device="cuda"))
    _check_train_params(dict(settings))
    with pytest.raises(Exception, match="rsm"):
        _check_train_params(settings | {"rsm": 0.3})
    assert learner._settings(fold_for(task))["rsm"] == 0.3


def test_catboosts_options_are_checked_for_the_entrys_device():
    check("catboost", {"bootstrap_type": "Poisson"}, "cuda")
    with pytest.raises(UserError, match=r"(?i)poisson"):
        check("catboost", {"bootstrap_type": "Poisson"}, "cpu")


@pytest.mark.parametrize("name", [*BOOSTERS, "extra_trees", "sklearn.tree.ExtraTreeRegressor"])
def test_random_state_is_the_first_seed(name):
    def predictions(state, **fields):
        short = {"rounds": 5} if name in BOOSTERS else {"max_depth": 2}
        learner = find_learner(name, name)(random_state=state, **short)
        learner.fit(fold_for("centred", **fields))
        return learner.predict(X)

    assert np.array_equal(predictions(1, seed=5), predictions(1, seed=6))
    assert np.array_equal(predictions(1, repeat=1), predictions(2))
    assert not np.array_equal(predictions(1), predictions(2))


def test_a_searched_parameter_has_one_name():
    learner = find_learner("lightgbm", "")(feature_fraction=0.9, min_data_in_leaf=7)
    assert (learner.params["colsample_bytree"], learner.params["min_child_samples"]) == (0.9, 7)
    assert not learner.params.keys() & {"feature_fraction", "min_data_in_leaf"}
    space = search_space(learner, {"feature_fraction": [0.5], "min_data_in_leaf": None}, "")
    assert space["colsample_bytree"] == [0.5]
    assert not space.keys() & {"feature_fraction", "min_data_in_leaf", "min_child_samples"}


def test_a_trials_value_wins_over_the_entrys_other_spelling():
    entry = find_learner("lightgbm", "")().named({"min_data_in_leaf": 200})
    trial = fitted("lightgbm", fold_for("centred"), **entry | {"min_child_samples": 5})
    direct = fitted("lightgbm", fold_for("centred"), min_data_in_leaf=5)
    assert np.array_equal(trial.predict(X), direct.predict(X))


def test_two_seeds_differ_under_a_given_random_state():
    job = job_for("lightgbm", "binary", random_state=1)
    first, second, *_ = outcome_of(replace(job, recipe=replace(job.recipe, seeds=2))).trained
    assert np.array_equal(first.held_out, outcome_of(job).trained[0].held_out)
    assert not np.array_equal(first.held_out, second.held_out)


def test_between_two_spellings_lightgbm_follows_its_main_one():
    learner = find_learner("lightgbm", "")(bagging_fraction=0.6, subsample=0.7)
    assert learner.params["subsample"] == 0.6


def moved_fold():
    """Of the file's columns, the first never reaches the learner, and a step has added another."""
    fold = fold_for("centred", data_columns=["constant", "a", "b", "c"])
    return replace(fold, fit=Part(X.assign(added=X.c**2), fold.fit.y))


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize("given", [{"a": -1}, [1, -1, 0, 0], "(1,-1,0,0)", "a:-1", {1: -1}])
def test_a_constraint_lands_on_the_column_that_it_names(name, given):
    fold = moved_fold()
    learner = fitted(name, fold, monotone_constraints=given)
    x = fold.fit.x
    assert (learner.predict(x.assign(a=2.0)) <= learner.predict(x.assign(a=-2.0)) + 1e-9).all()
    assert learner.predict(x.assign(b=2.0)).mean() < learner.predict(x.assign(b=-2.0)).mean()


@pytest.mark.parametrize(
    ("given", "words"), [([1, 0], "by name"), ({"aa": 1}, "Did you mean 'a'"), ({9: 1}, "by name")]
)
def test_a_constraint_that_fits_no_column_is_refused(given, words):
    with pytest.raises(UserError, match=words):
        fitted("lightgbm", moved_fold(), monotone_constraints=given)


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_category_cannot_be_monotone(name):
    with pytest.raises(UserError, match="'colour' is a category"):
        outcome_of(job_for(name, "binary", monotone_constraints={"colour": 1}))


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("given", [[["a"], ["b", "c", "added"]], "[[0, 1], [2, 3]]"])
def test_columns_in_different_groups_do_not_interact(name, given):
    fold = moved_fold()
    learner = fitted(name, fold, interaction_constraints=given, colsample_bytree=1.0)
    x = fold.fit.x
    effect = learner.predict(x.assign(a=1.0)) - learner.predict(x.assign(a=-1.0))
    assert np.ptp(effect) < 1e-4 < effect.min()


def test_catboost_finds_the_columns_of_its_other_options():
    params = {"ignored_features": [1], "per_float_feature_quantization": "b:border_count=1"}
    learner = fitted("catboost", moved_fold(), **params)
    assert learner.importance()["a"] == 0
    assert len(learner.model.get_borders()[1]) == 1


@pytest.mark.parametrize("name", BOOSTERS)
def test_numbers_can_be_declared_categories(name):
    fold = fold_for("centred")
    x = pd.DataFrame({"code": np.arange(400) % 4 * 10.0})
    learner = fitted(name, replace(fold, fit=Part(x, x.code.to_numpy())), cat_features=["code"])
    unseen, other_unseen, lowest, highest = learner.predict(pd.DataFrame({"code": [-9, 99, 0, 30]}))
    assert unseen == other_unseen
    assert lowest < highest


@pytest.mark.parametrize(
    ("name", "key"),
    [("lightgbm", "class_weight"), ("catboost", "class_weights"), ("extra_trees", "class_weight")],
)
def test_class_weights_go_by_label_or_by_code(name, key):
    def mean(weights):
        return (
            fitted(name, fold_for("binary"), n_estimators=10, **{key: weights})
            .predict(X)
            .ravel()[1::2]
            .mean()
        )

    assert mean({"yes": 5}) == mean({0: 1, 1: 5}) > mean(None)
    with pytest.raises(UserError, match="'no', 'yes'"):
        mean({"maybe": 5})


@pytest.mark.parametrize("name", BOOSTERS)
@pytest.mark.parametrize(("rows", "levels"), [(100, 4), (300, 4), (300, 12), (300, 30)])
def test_a_small_tables_category_is_used(name, rows, levels):
    codes = np.arange(rows) % levels
    x = X[:rows].assign(kind=pd.Categorical(codes))
    y = 100.0 * (codes % 2) + YS["centred"][:rows]
    learner = fitted(name, replace(fold_for("centred"), fit=Part(x, y)), rounds=150)
    assert np.std(learner.predict(x) - y) < 0.25 * y.std()
