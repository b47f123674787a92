"""Scaling or shifting a numeric target scales or shifts every learner's predictions."""

import numpy as np
import pandas as pd
import pytest
from support import learner_cases

from oofstack.learners import find_learner
from oofstack.problem.task import Target
from oofstack.training.learner import Fold, Part

NUMERIC = learner_cases(lambda name, learner: name not in ("logistic", "corrected"))
BASE = learner_cases(lambda name, learner: name != "logistic" and not learner.blends)
QUICK = {"rounds": 20, "n_estimators": 10, "max_iter": 5}
ROWS = 200


def predictions(name, seed, unit, origin, is_meta, loss="squared", **params):
    """Back on the first scale. A meta-model's inputs move with the target."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(ROWS, 2)).astype(np.float32), columns=["a", "b"])
    x["kind"] = pd.Categorical(random.integers(3, size=ROWS))
    # Eighths, so that the target itself loses nothing at a distant origin.
    y = np.round(8 * (x.a.to_numpy(float) + random.normal(0, 0.3, ROWS))) / 8
    inputs = {name: y + random.integers(-40, 40, ROWS) / 64 for name in ("one", "two") if is_meta}
    moved = pd.DataFrame({name: (each + origin) * unit for name, each in inputs.items()})
    part = Part(pd.concat([moved, x], axis=1), (y + origin) * unit)
    kind = find_learner(name, name)
    learner = kind(**{key: QUICK[key] for key in QUICK.keys() & kind().defaults} | params)
    fit, stop = part.take(np.arange(160)), part.take(np.arange(160, ROWS))
    weights = dict.fromkeys(inputs, 1.0)
    learner.fit(Fold(Target("y", "regression"), fit, stop, loss=loss, inputs=weights))
    return learner.predict(stop.x).ravel() / unit - origin


def require_unmoved(name, seed, is_meta, **options):
    plain = predictions(name, seed, 1.0, 0, is_meta, **options)
    assert plain.std() > 0.05
    drawn = np.random.default_rng(seed).uniform(-9, 9)
    for unit, origin in [(1e-9, 0), (1e9, -1000), (10**drawn, 30)]:
        moved = predictions(name, seed, unit, origin, is_meta, **options)
        assert moved == pytest.approx(plain, abs=1e-4), (unit, origin)
    # So far out, rounding can tip a tie between two splits.
    assert np.abs(predictions(name, seed, 1.0, 1e9, is_meta, **options) - plain).mean() < 5e-3


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", BASE)
def test_a_base_model_moves_with_the_target(name, seed):
    require_unmoved(name, seed, False, loss=["squared", "absolute"][seed])


@pytest.mark.parametrize("name", NUMERIC)
def test_a_meta_model_moves_with_the_target_and_its_inputs(name):
    require_unmoved(name, 2, True)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lightgbm", {"boosting": "dart", "metric": "rmse", "reg_alpha": 0}),
        ("xgboost", {"booster": "gblinear"}),
        ("xgboost", {"objective": "reg:quantileerror", "quantile_alpha": 0.7, "gamma": 0}),
        ("catboost", {"loss_function": "RMSEWithUncertainty", "eval_metric": "RMSE"}),
    ],
)
def test_so_does_a_booster_under_parameters_without_a_unit(name, params):
    require_unmoved(name, 3, False, **params)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "random_forest"])
def test_a_search_space_has_no_parameter_in_the_targets_unit(name):
    kind = find_learner(name, name)
    ends = {key: each["high"] for key, each in kind().space.items() if isinstance(each, dict)}
    assert kind(**ends).freedom() == "any_unit"


def test_a_forest_splits_on_a_tiny_targets_encoding():
    y = np.linspace(0, 1e-9, ROWS)
    x = pd.DataFrame({"mean of its group": y.astype(np.float32)})
    forest = find_learner("random_forest", "")(n_estimators=5)
    forest.fit(Fold(Target("y", "regression"), Part(x, y)))
    assert np.std(forest.predict(x) - y) < 0.1 * y.std()
