"""XGBoost."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners.encoding import Ordinal
from oofstack.learners.rounds import ROUND_DEFAULTS, library_params, train_rounds
from oofstack.training.learner import Fold, Learner, Part

OBJECTIVES = {
    "binary": ("binary:logistic", "logloss"),
    "multiclass": ("multi:softprob", "mlogloss"),
    "squared": ("reg:squarederror", "rmse"),
    "absolute": ("reg:absoluteerror", "mae"),
}
ALIASES = {"eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha"}
OBJECTIVE_PARAMETERS = ("huber_slope", "quantile_alpha", "tweedie_variance_power")
WRAPPER_ONLY = ("n_estimators", "early_stopping_rounds", "callbacks", "missing", "device", "n_jobs")
RISING_METRICS = ("auc", "map", "ndcg", "pre")


class XGBoost(Learner):
    libraries = ("xgboost",)
    devices = ("cpu", "cuda")
    stops_early = stops_on_held_out = takes_offset = True
    defaults = ROUND_DEFAULTS | {
        "learning_rate": 0.05,
        "max_depth": 6,
        "min_child_weight": 3.0,
        "colsample_bytree": 0.5,
        "subsample": 0.8,
        "reg_alpha": 0.001,
        "reg_lambda": 3.0,
        "max_bin": 256,
    }
    space = {
        "learning_rate": {"low": 0.02, "high": 0.15, "log": True},
        "max_depth": {"low": 2, "high": 10},
        "min_child_weight": {"low": 0.1, "high": 50.0, "log": True},
        "colsample_bytree": {"low": 0.2, "high": 1.0},
        "subsample": {"low": 0.6, "high": 1.0},
        "reg_alpha": {"low": 0.001, "high": 5.0, "log": True},
        "reg_lambda": {"low": 0.01, "high": 30.0, "log": True},
    }

    def fit(self, fold: Fold) -> None:
        import xgboost

        params, self.encode = self._settings(fold), Ordinal(fold.fit.x, most_levels=60)
        types = ["c" if name in self.encode.levels else "q" for name in self.encode.names]

        def matrix(part: Part, kind: Any, **options: Any) -> Any:
            return kind(
                self.encode(part.x),
                part.y,
                weight=part.weight,
                base_margin=part.offset,
                feature_types=types,
                enable_categorical=True,
                nthread=fold.threads,
                **options,
            )

        train = matrix(fold.fit, xgboost.QuantileDMatrix, max_bin=params["max_bin"])
        stop = [] if fold.stop is None else [matrix(fold.stop, xgboost.DMatrix)]
        self.booster = booster = xgboost.Booster(params, [train, *stop])
        if fold.device == "cuda":
            _require_gpu(booster)
        numbers = iter(range(10**9))

        def loss() -> float:
            name, value = booster.eval(stop[0], "stop").split("\tstop-")[-1].rsplit(":", 1)
            return -float(value) if name.startswith(RISING_METRICS) else float(value)

        self.curve = train_rounds(
            fold, self.params, lambda: booster.update(train, next(numbers)), loss
        )
        booster.set_param({"device": "cpu"})  # So that the saved model opens on any machine.

    def _settings(self, fold: Fold) -> dict[str, Any]:
        objective, curve = OBJECTIVES[
            fold.target.kind if fold.target.has_probabilities else fold.loss
        ]
        settings = {
            "objective": objective,
            "eval_metric": curve,
            "tree_method": "hist",
            "device": fold.device,
            "seed": fold.seed,
            "nthread": fold.threads,
            "verbosity": 0,
        }
        if fold.target.kind == "multiclass":
            settings["num_class"] = fold.target.width
        if fold.fit.offset is not None:
            settings["base_score"] = 0.5  # Neutral: the loop adds the offset to our predictions.
        own = library_params(self.params)
        return settings | {ALIASES.get(name, name): value for name, value in own.items()}

    def predict(self, x: pd.DataFrame) -> Array:
        self.booster.set_param({"nthread": self.threads})
        matrix = np.ascontiguousarray(self.encode(x))
        return np.asarray(
            self.booster.inplace_predict(matrix, iteration_range=(0, self.rounds or 0))
        )

    def importance(self) -> dict[str, float]:
        gains = self.booster.get_score(importance_type="total_gain")
        return {self.encode.names[int(key[1:])]: float(np.sum(gain)) for key, gain in gains.items()}

    def parameter_names(self) -> Sequence[str]:
        import xgboost

        names = [*xgboost.XGBRegressor().get_params(), *ALIASES, *OBJECTIVE_PARAMETERS, "seed"]
        return [name for name in names if name not in WRAPPER_ONLY]


def _require_gpu(booster: Any) -> None:
    """Without a GPU, XGBoost only warns, and trains on the CPU."""
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] == "cpu":
        raise UserError("`device: cuda` is set, but XGBoost finds no GPU that it can use.")
