"""XGBoost."""

import json
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners import xgboost_names as names
from oofstack.learners.booster import Booster
from oofstack.learners.encoding import Ordinal, is_category
from oofstack.learners.estimator import Encoder, Filled
from oofstack.learners.objectives import margins_for
from oofstack.learners.rounds import ROUND_DEFAULTS, train_rounds
from oofstack.learners.standard import Freedom
from oofstack.settings.fields import as_list
from oofstack.training.learner import Fold, Part


class XGBoost(Booster):
    libraries = ("xgboost",)
    devices = ("cpu", "cuda")
    repeats_on_gpu = True
    defaults = ROUND_DEFAULTS | {
        "learning_rate": 0.05,
        "max_depth": 6,
        "min_child_weight": 3.0,
        "colsample_bytree": 0.5,
        "subsample": 0.8,
        "reg_alpha": 0.0,
        "reg_lambda": 3.0,
        "max_bin": 256,
        "max_cat_to_onehot": 4,  # Newer releases would split off only one level at a time.
    }
    space = {
        "learning_rate": {"low": 0.02, "high": 0.15, "log": True},
        "max_depth": {"low": 2, "high": 10},
        "min_child_weight": {"low": 0.1, "high": 50.0, "log": True},
        "colsample_bytree": {"low": 0.2, "high": 1.0},
        "subsample": {"low": 0.6, "high": 1.0},
        "reg_lambda": {"low": 0.01, "high": 30.0, "log": True},
    }
    usual_objectives = names.USUAL_OBJECTIVES
    objectives = names.OBJECTIVES
    metrics = names.METRICS
    vocabulary = names.VOCABULARY

    def unsuited_defaults(self, given: Mapping[str, Any]) -> list[str]:
        for_trees = [name for name in self.defaults if name not in ROUND_DEFAULTS]
        return for_trees if given.get("booster") == "gblinear" else []

    def keeps_earlier_rounds(self, given: Mapping[str, Any]) -> bool:
        drops_trees = given.get("booster") == "dart" and (
            given.get("rate_drop") or given.get("one_drop")
        )
        return not drops_trees and given.get("booster") != "gblinear"

    def metric(self) -> str | None:
        return next(reversed(as_list(self.params.get("eval_metric", []))), None)

    def freedom(self) -> Freedom:
        return "as_is" if "base_score" in self.params else super().freedom()

    def fit_standardised(self, fold: Fold) -> None:
        import xgboost

        params = self._settings(fold)
        self.is_linear = params.get("booster") == "gblinear"
        self.missing = float(params.pop("missing", np.nan))
        train, *stop = self._matrices(fold, params)
        self.booster = booster = xgboost.Booster(params, [train, *stop])
        if fold.device == "cuda":
            _require_gpu(booster)
        numbers = count()
        own = self.own
        slopes = own and (lambda margins, _: own.slopes(fold.fit.y, margins, fold.fit.weight))
        self.curve = train_rounds(
            fold,
            self.params,
            lambda: booster.update(train, next(numbers), slopes),
            lambda: self._loss(fold, *stop),
            self.least_gain(fold),
        )
        booster.set_param({"device": "cpu"})  # So that the saved model opens on any machine.

    def _settings(self, fold: Fold) -> dict[str, Any]:
        if len(as_list(self.params.get("quantile_alpha"))) > 1:
            raise UserError("several quantiles need a model each.")
        objective = self.objective(fold)
        if self.own:  # It only gives the margins their shape.
            objective = "multi:softprob" if self.outputs(fold) > 1 else "reg:squarederror"
        settings: dict[str, Any] = self.passed_on(fold) | {
            "objective": names.SAME_MODEL.get(objective, objective),
            "device": fold.device,
            "seed": fold.seed,
            "nthread": fold.threads,
            "verbosity": 0,
        }
        if settings.get("booster") == "gblinear":
            settings["nthread"] = 1  # Its threads race each other.
        elif settings.get("tree_method", "auto") in ("auto", "gpu_hist"):
            settings["tree_method"] = "hist"
        if metric := self.metric():
            settings["eval_metric"] = metric
        if self.outputs(fold) > 1:
            settings["num_class"] = self.outputs(fold)
        if self.own:
            settings["base_score"] = 0.0
        elif fold.fit.offset is not None:
            settings["base_score"] = 0.5  # Neutral: the loop adds the offset to our predictions.
        if "monotone_constraints" in settings:
            settings["monotone_constraints"] = tuple(settings["monotone_constraints"])
        if "interaction_constraints" in settings:
            settings["interaction_constraints"] = json.dumps(settings["interaction_constraints"])
        return settings

    def _matrices(self, fold: Fold, params: dict[str, Any]) -> list[Any]:
        """The fit rows, and the stopping rows if there are any."""
        import xgboost

        x = fold.fit.x
        self.encode: Encoder = Filled(x) if self.is_linear else Ordinal(x, most_levels=60)
        self.names = list(x)
        options: dict[str, Any] = {"missing": self.missing, "nthread": fold.threads}
        method = None if self.is_linear or "updater" in params else params["tree_method"]
        # The other ways to train take a category's codes for numbers.
        if method in ("hist", "approx") and params.get("multi_strategy") != "multi_output_tree":
            options["feature_types"] = ["c" if is_category(x[name]) else "q" for name in x]

        def matrix(part: Part, kind: Any, **more: Any) -> Any:
            start = margins_for(part, params.get("num_class", 1))
            labels = {"label": part.y, "weight": part.weight, "base_margin": start}
            return kind(self.encode(part.x), enable_categorical=True, **labels, **options, **more)

        if method == "hist":
            train = matrix(fold.fit, xgboost.QuantileDMatrix, max_bin=params["max_bin"])
        else:
            train = matrix(fold.fit, xgboost.DMatrix)
        train.set_info(feature_weights=params.pop("feature_weights", None))
        return [train] if fold.stop is None else [train, matrix(fold.stop, xgboost.DMatrix)]

    def _loss(self, fold: Fold, stop: Any) -> float:
        if self.own:
            return self.own.loss(fold.stop, self.booster.predict(stop, output_margin=True))
        name, value = self.booster.eval(stop, "stop").split("\tstop-")[-1].rsplit(":", 1)
        is_rising = name.partition("@")[0].rstrip("-") in names.RISING_METRICS
        return -float(value) if is_rising else float(value)

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        import xgboost

        self.booster.set_param({"nthread": self.threads})
        matrix = np.ascontiguousarray(self.encode(x))
        if self.is_linear:
            rows = xgboost.DMatrix(matrix, missing=self.missing)
            return np.asarray(self.booster.predict(rows, output_margin=bool(self.own)))
        rounds = (0, self.rounds or 0)
        kind = "margin" if self.own else "value"
        return np.asarray(
            self.booster.inplace_predict(
                matrix, iteration_range=rounds, predict_type=kind, missing=self.missing
            )
        )

    def importance(self) -> dict[str, float]:
        gains = {} if self.is_linear else self.booster.get_score(importance_type="total_gain")
        return {self.names[int(key[1:])]: float(np.sum(gain)) for key, gain in gains.items()}


def _require_gpu(booster: Any) -> None:
    """Without a GPU, XGBoost only warns, and trains on the CPU."""
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] == "cpu":
        raise UserError("`device: cuda` is set, but XGBoost finds no GPU that it can use.")
