"""LightGBM."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners import lightgbm_names as names
from oofstack.learners.booster import Booster
from oofstack.learners.by_column import parsed
from oofstack.learners.class_weights import class_weights
from oofstack.learners.encoding import Ordinal
from oofstack.learners.objectives import margins_for
from oofstack.learners.rounds import ROUND_DEFAULTS, train_rounds
from oofstack.learners.standard import Freedom
from oofstack.training.learner import Fold, Part


class LightGBM(Booster):
    libraries = ("lightgbm",)
    defaults = ROUND_DEFAULTS | {
        "learning_rate": 0.04,
        "num_leaves": 31,
        "min_child_samples": 20,
        "colsample_bytree": 0.4,
        "subsample": 0.9,
        "subsample_freq": 1,
        "reg_alpha": 0.0,
        "reg_lambda": 1.0,
        "extra_trees": False,
        "max_bin": 255,
    }
    space = {
        "learning_rate": {"low": 0.02, "high": 0.15, "log": True},
        "num_leaves": {"low": 3, "high": 128, "log": True},
        "min_child_samples": {"low": 2, "high": 100, "log": True},
        "colsample_bytree": {"low": 0.15, "high": 1.0},
        "subsample": {"low": 0.6, "high": 1.0},
        "reg_lambda": {"low": 0.01, "high": 30.0, "log": True},
        "extra_trees": [False, True],
    }
    usual_objectives = names.USUAL_OBJECTIVES
    objectives = metrics = names.OBJECTIVES
    vocabulary = names.VOCABULARY

    def named(self, params: Mapping[str, Any]) -> dict[str, Any]:
        named = super().named(params)
        if len(named) < len(params):  # Between two spellings, LightGBM follows the main one.
            main = {name: value for name, value in params.items() if name in names.aliases()}
            named |= super().named(main)
        return named

    def unsuited_defaults(self, given: Mapping[str, Any]) -> list[str]:
        samples_itself = "goss" in (_boosting(given), given.get("data_sample_strategy"))
        return ["subsample", "subsample_freq"] if samples_itself else []

    def keeps_earlier_rounds(self, given: Mapping[str, Any]) -> bool:
        return _boosting(given) != "dart"

    def bare(self, name: str) -> str:
        return name.lower()

    def metric(self) -> str | None:
        listed = [str(name).lower() for name in parsed(self.params.get("eval_metric", []))]
        return next((name for name in listed if name not in names.NO_METRIC), None)

    def freedom(self) -> Freedom:
        return "as_is" if self.params.get("reg_sqrt") else super().freedom()

    def fit_standardised(self, fold: Fold) -> None:
        import lightgbm

        params = self._settings(fold)
        self.encode = Ordinal(fold.fit.x)
        self.gives_rates = params["objective"].lower() in ("cross_entropy_lambda", "xentlambda")
        weight = fold.fit.weight
        if given := params.pop("class_weight", None):
            by_class = np.array(class_weights(given, fold))[fold.fit.y]
            weight = by_class if weight is None else weight * by_class
        train = self._dataset(fold.fit, params, weight=weight)
        self.booster = booster = lightgbm.Booster(params, train)
        if fold.stop is not None:
            stop = self._dataset(fold.stop, params, weight=fold.stop.weight, reference=train)
            booster.add_valid(stop, "stop")
        step, loss = booster.update, self._loss
        if own := self.own:
            step = partial(step, fobj=lambda margins, _: own.slopes(fold.fit.y, margins, weight))
            loss = partial(loss, lambda margins, _: ("own", own.loss(fold.stop, margins), False))
        self.curve = train_rounds(fold, self.params, step, loss, self.least_gain(fold))
        booster.free_dataset()

    def _settings(self, fold: Fold) -> dict[str, Any]:
        if fold.fit.offset is not None and _boosting(self.params) in ("rf", "random_forest"):
            raise UserError("a random forest cannot `start_from` a model's probabilities.")
        has_classes = self.outputs(fold) > 1
        rows = len(fold.fit.y)
        settings = {
            "objective": "custom" if self.own else self.objective(fold),
            "num_class": self.outputs(fold),
            "seed": fold.seed,
            "num_threads": fold.threads,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
            # The library's 100 and 10 rows would keep a small table's categories from any split.
            "min_data_per_group": min(100, rows // 30 + 1),
            "cat_smooth": min(10, rows / 60),
        }
        if metric := self.metric():
            prefix = "multi_" if has_classes else "binary_"
            settings["metric"] = prefix + metric if metric in ("logloss", "error") else metric
        if fold.target.has_many_classes:
            settings["max_cat_to_onehot"] = 255
        return settings | self.passed_on(fold)

    def _dataset(self, part: Part, params: dict[str, Any], **options: Any) -> Any:
        import lightgbm

        start = margins_for(part, params["num_class"])
        if start is not None:
            steepness = params.get("sigmoid", 1) if params["objective"] == "binary" else 1
            options["init_score"] = start / steepness
        options["categorical_feature"] = self.encode.categories
        return lightgbm.Dataset(self.encode(part.x), part.y, params=params, **options)

    def _loss(self, own: Any = None) -> float:
        results = self.booster.eval_valid(own)
        if not results:
            raise UserError(f"LightGBM has no metric {self.metric()!r}.")
        _, _, value, higher_is_better, *_ = results[0]
        return float(-value if higher_is_better else value)

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        matrix = np.ascontiguousarray(self.encode(x))
        values = self.booster.predict(matrix, num_iteration=self.rounds, num_threads=self.threads)
        return np.asarray(-np.expm1(-values) if self.gives_rates else values)

    def importance(self) -> dict[str, float]:
        gains = self.booster.feature_importance("gain", self.rounds)
        return dict(zip(self.encode.names, gains.tolist(), strict=True))


def _boosting(params: Mapping[str, Any]) -> str:
    return str(params.get("boosting", "gbdt")).lower()
