"""Each booster against its library, called directly."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from oofstack.common.arrays import to_margins, to_probabilities
from oofstack.learners import find_learner
from oofstack.problem.task import Target
from oofstack.training.learner import Fold, Part

ROUNDS = 12
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 3)).astype(np.float32), columns=["a", "b", "c"])
SIGNAL = (X.a - 0.5 * X.b + 0.3 * RANDOM.normal(size=400)).to_numpy()
YS = {
    "centred": 3 * (SIGNAL - SIGNAL.mean()),
    "standard": (SIGNAL - SIGNAL.mean()) / SIGNAL.std(),
    "positive": 9 * np.exp(SIGNAL / 2),
    "share": 1 / (1 + np.exp(-SIGNAL)),
    "binary": (SIGNAL > 0).astype(int),
    "multiclass": np.digitize(SIGNAL, [-0.5, 0.5]),
}
CLASSES = {"binary": ["no", "yes"], "multiclass": ["low", "mid", "top"]}


def fold_for(task, offset=None, stops=False, **fields):
    target = Target("y", task if task in CLASSES else "regression", CLASSES.get(task, ()))
    part = Part(X, YS[task], offset=offset)
    if stops:
        return Fold(target, part.take(np.arange(300)), part.take(np.arange(300, 400)), **fields)
    return Fold(target, part, **fields)


def fitted(name, fold, **params):
    learner = find_learner(name, name)(**{"rounds": ROUNDS, "random_state": 7} | params)
    learner.fit(fold)
    return learner


def by_lightgbm(params, y, offset=None):
    model = lightgbm.train(
        params | {"verbose": -1, "n_jobs": 1, "force_col_wise": True},
        lightgbm.Dataset(X, y, init_score=None if offset is None else offset.squeeze()),
        ROUNDS,
    )
    if offset is None:
        return model.predict(X)
    return to_probabilities(model.predict(X, raw_score=True).reshape(offset.shape) + offset)


def by_xgboost(params, y, offset=None):
    data = xgboost.DMatrix(X, y, base_margin=offset)
    return xgboost.train(params | {"nthread": 1, "verbosity": 0}, data, ROUNDS).predict(data)


def by_catboost(params, y, offset=None):
    has_classes = params["objective"].startswith(("Logloss", "Cross", "Multi", "Focal"))
    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    model = kind(ROUNDS, verbose=0, thread_count=1, allow_writing_files=False, **params)
    data = catboost.Pool(X, y, baseline=offset)
    model.fit(data)
    if has_classes:
        return model.predict_proba(data)
    return model.predict(data).reshape(len(y), -1)[:, 0]


LIBRARIES = {"lightgbm": by_lightgbm, "xgboost": by_xgboost, "catboost": by_catboost}


def by_library(name, learner, task, offset=None):
    params = {key: value for key, value in learner.params.items() if key != "patience"}
    del params["rounds"]
    if task == "multiclass" and name != "catboost":
        params["num_class"] = 3
    return LIBRARIES[name](params, YS[task], offset)


def alike(ours, theirs, task):
    ours, theirs = (each.reshape(len(X), -1) for each in (ours, theirs))
    if task != "multiclass":
        ours, theirs = ours[:, -1], theirs[:, -1]
    return np.ptp(theirs) > 0 and np.allclose(ours, theirs, rtol=1e-4, atol=1e-4)


def cases(name, task, objectives, *variants):
    return [
        pytest.param(name, task, params, id=f"{name}-{task}-{'-'.join(map(str, params.values()))}")
        for objective in objectives.split()
        for params in [{"objective": objective} | variant for variant in variants or [{}]]
    ]


BOOSTINGS = [{"boosting": kind} for kind in ("gbdt", "dart", "goss", "rf")]
BOOSTERS = [
    {"booster": "gbtree"},
    {"booster": "dart", "rate_drop": 0.3},
    {"booster": "gblinear"},
    {"tree_method": "approx"},
    {"tree_method": "exact"},
    {"num_parallel_tree": 3},
]
GROWTHS = [
    {"boosting_type": "Plain"},
    {"boosting_type": "Ordered"},
    {"grow_policy": "Lossguide", "max_leaves": 8},
    {"bootstrap_type": "Bayesian", "bagging_temperature": 0.5},
]
CASES = [
    *cases("lightgbm", "centred", "regression", *BOOSTINGS, {"linear_tree": True}),
    *cases("lightgbm", "centred", "l1 quantile huber fair"),
    *cases("lightgbm", "positive", "poisson", *BOOSTINGS),
    *cases("lightgbm", "positive", "gamma tweedie mape"),
    *cases("lightgbm", "positive", "l2", {"reg_alpha": 40}, {"min_split_gain": 300}),
    *cases("lightgbm", "positive", "l2", {"max_delta_step": 2}, {"boost_from_average": False}),
    *cases("lightgbm", "positive", "l2", {"reg_sqrt": True}),
    *cases("lightgbm", "positive", "huber", {"alpha": 3}),
    *cases("lightgbm", "share", "cross_entropy"),
    *cases("lightgbm", "binary", "binary", *BOOSTINGS, {"is_unbalance": True}),
    *cases("lightgbm", "binary", "cross_entropy regression"),
    *cases("lightgbm", "multiclass", "multiclass", *BOOSTINGS),
    *cases("lightgbm", "multiclass", "multiclassova"),
    *cases("xgboost", "centred", "reg:squarederror", *BOOSTERS),
    *cases("xgboost", "centred", "reg:absoluteerror"),
    *cases("xgboost", "centred", "reg:quantileerror", {"quantile_alpha": 0.8}),
    *cases("xgboost", "centred", "reg:pseudohubererror", {"huber_slope": 4}),
    *cases("xgboost", "positive", "count:poisson", *BOOSTERS),
    *cases("xgboost", "positive", "reg:gamma reg:tweedie"),
    *cases(
        "xgboost",
        "positive",
        "reg:squaredlogerror",
        {"min_child_weight": 0, "eta": 0.5, "lambda": 0},
    ),
    *cases("xgboost", "positive", "reg:squarederror", {"alpha": 40}, {"min_split_loss": 300}),
    *cases("xgboost", "positive", "reg:squarederror", {"base_score": 3.0}),
    *cases("xgboost", "share", "reg:logistic"),
    *cases("xgboost", "binary", "binary:logistic", *BOOSTERS, {"scale_pos_weight": 3}),
    *cases("xgboost", "binary", "binary:hinge", {"eta": 0.5}),
    *cases("xgboost", "multiclass", "multi:softprob", *BOOSTERS),
    *cases("catboost", "centred", "RMSE", *GROWTHS),
    *cases("catboost", "centred", "MAE Quantile:alpha=0.8"),
    *cases("catboost", "standard", "RMSEWithUncertainty"),
    *cases("catboost", "centred", "Huber:delta=2 LogCosh Lq:q=3 Expectile:alpha=0.7"),
    *cases("catboost", "positive", "Poisson Tweedie:variance_power=1.5 MAPE"),
    *cases("catboost", "share", "CrossEntropy"),
    *cases("catboost", "binary", "Logloss", *GROWTHS, {"auto_class_weights": "Balanced"}),
    *cases("catboost", "binary", "CrossEntropy MultiClass Focal:focal_alpha=0.4;focal_gamma=2"),
    *cases("catboost", "multiclass", "MultiClass MultiClassOneVsAll"),
]


@pytest.mark.parametrize(("name", "task", "params"), CASES)
def test_a_booster_predicts_what_its_library_does(name, task, params):
    find_learner(name, name)().check(params, "cpu", name)
    learner = fitted(name, fold_for(task), **params)
    assert alike(learner.predict(X), by_library(name, learner, task), task)


@pytest.mark.parametrize(
    ("name", "task", "params"),
    [
        *cases("lightgbm", "binary", "binary", *BOOSTINGS[:3]),
        *cases("lightgbm", "binary", "cross_entropy"),
        *cases("lightgbm", "multiclass", "multiclass"),
        *cases("xgboost", "binary", "binary:logistic", *BOOSTERS[:4]),
        *cases("xgboost", "multiclass", "multi:softprob"),
        *cases("catboost", "binary", "Logloss CrossEntropy"),
        *cases("catboost", "multiclass", "MultiClass"),
    ],
)
def test_a_booster_goes_on_from_an_offset_as_its_library_does(name, task, params):
    offset = np.outer(X.a, [1] if task == "binary" else [-1, 0, 1]).astype(float)
    learner = fitted(name, fold_for(task, offset), **params)
    own = learner.predict(X).reshape(len(X), -1)[:, -offset.shape[1] :]
    ours = to_probabilities(to_margins(own) + offset)
    assert alike(ours, by_library(name, learner, task, offset), task)


@pytest.mark.parametrize(
    ("name", "task", "params", "twin"),
    [
        ("xgboost", "binary", {"objective": "binary:logitraw"}, {}),
        ("xgboost", "multiclass", {"objective": "multi:softmax", "num_class": 3}, {}),
        ("lightgbm", "binary", {"objective": "xentlambda"}, {"objective": "xentropy"}),
    ],
)
def test_an_objective_for_margins_or_labels_gives_probabilities(name, task, params, twin):
    ours = fitted(name, fold_for(task), **params).predict(X)
    assert ours == pytest.approx(fitted(name, fold_for(task), **twin).predict(X), abs=0.12)


@pytest.mark.parametrize(
    ("name", "objective"),
    [("lightgbm", "multiclass"), ("xgboost", "multi:softprob"), ("catboost", "MultiClass")],
)
def test_two_classes_start_from_an_offset_under_an_objective_for_several(name, objective):
    offset = 12.0 * (YS["binary"][:, None] - 0.5)  # It leaves nothing to learn.
    own = fitted(name, fold_for("binary", offset), objective=objective).predict(X)
    alone = fitted(name, fold_for("binary"), objective=objective).predict(X)
    assert own[:, 1].std() < 0.7 * alone[:, 1].std()


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lightgbm", {"boosting_type": "dart"}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.2}),
        ("xgboost", {"booster": "gblinear"}),
    ],
)
def test_a_model_that_rewrites_earlier_rounds_is_never_cut(name, params):
    learner = fitted(name, fold_for("centred", stops=True), **params)
    assert not learner.stops_early
    assert not learner.curve


@pytest.mark.parametrize(
    ("name", "task", "params"),
    [
        ("lightgbm", "binary", {"eval_metric": "auc"}),
        ("lightgbm", "binary", {"metric": ["average_precision", "binary_logloss"]}),
        ("lightgbm", "binary", {"metric": "None"}),
        ("lightgbm", "multiclass", {"eval_metric": "logloss"}),
        ("lightgbm", "positive", {"metric": "mape,rmse"}),
        ("lightgbm", "positive", {"objective": "tweedie"}),
        ("xgboost", "binary", {"eval_metric": ["logloss", "auc"]}),
        ("xgboost", "binary", {"eval_metric": "aucpr"}),
        ("xgboost", "positive", {"eval_metric": "mape"}),
        ("xgboost", "positive", {"eval_metric": "rmsle"}),
        ("xgboost", "positive", {"objective": "reg:tweedie"}),
        ("catboost", "binary", {"eval_metric": "AUC", "metric_period": 50, "custom_metric": "F1"}),
        ("catboost", "multiclass", {"eval_metric": "TotalF1:average=Macro"}),
        ("catboost", "positive", {"eval_metric": "R2"}),
        ("catboost", "positive", {"eval_metric": "SMAPE"}),
        ("catboost", "positive", {"loss_function": "Tweedie:variance_power=1.50"}),
    ],
)
def test_the_curve_falls_whichever_way_the_metric_goes(name, task, params):
    curve = fitted(name, fold_for(task, stops=True), rounds=30, **params).curve
    assert len(curve) == 30
    assert curve[-1] < curve[0]
