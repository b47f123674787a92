"""CatBoost."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners.encoding import is_category
from oofstack.learners.rounds import ROUND_DEFAULTS, library_params
from oofstack.settings.plugins import parameters
from oofstack.training.learner import Fold, Learner, Part

LOSSES = {"binary": "Logloss", "multiclass": "MultiClass", "squared": "RMSE", "absolute": "MAE"}
ALIASES = {
    "eta": "learning_rate",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "max_bin": "border_count",
    "colsample_bylevel": "rsm",
    "objective": "loss_function",
    "random_state": "random_seed",
}
REPLACED = "iterations n_estimators num_trees num_boost_round early_stopping_rounds task_type self"
MOST_ONE_HOT = 255


class CatBoost(Learner):
    libraries = ("catboost",)
    devices = ("cpu", "cuda")
    stops_early = stops_on_held_out = takes_offset = True
    defaults = ROUND_DEFAULTS | {
        "patience": 80,
        "learning_rate": 0.08,
        "depth": 6,
        "l2_leaf_reg": 3.0,
        "random_strength": 1.0,
        "leaf_estimation_iterations": 1,
        "border_count": 128,
        "max_ctr_complexity": 1,
        "boosting_type": "Plain",
    }
    space = {
        "learning_rate": {"low": 0.03, "high": 0.2, "log": True},
        "depth": {"low": 3, "high": 8},
        "l2_leaf_reg": {"low": 0.3, "high": 30.0, "log": True},
        "random_strength": {"low": 0.05, "high": 5.0, "log": True},
        "border_count": {"low": 32, "high": 254, "log": True},
    }

    def fit(self, fold: Fold) -> None:
        import catboost
        import catboost.utils

        if fold.device == "cuda" and not catboost.utils.get_gpu_device_count():
            raise UserError("`device: cuda` is set, but CatBoost finds no GPU that it can use.")
        self.names, self.has_probabilities = list(fold.fit.x), fold.target.has_probabilities
        # Past one-hot, CatBoost computes a statistic per class, so the rarest levels share a code.
        self.last_code = MOST_ONE_HOT - 2 if fold.target.has_many_classes else None
        self.threads, self.model = fold.threads, catboost.CatBoost(self._settings(fold))
        stop = None if fold.stop is None else self._labelled(fold.stop)
        self.model.fit(self._labelled(fold.fit), eval_set=stop)
        if stop is not None:
            self.curve = self.model.get_evals_result()["validation"][
                self.model.get_param("eval_metric")
            ]

    def _settings(self, fold: Fold) -> dict[str, Any]:
        loss = LOSSES[fold.target.kind if fold.target.has_probabilities else fold.loss]
        settings = {
            "loss_function": loss,
            "eval_metric": loss,
            "iterations": fold.rounds or self.params["rounds"],
            "random_seed": fold.seed,
            "thread_count": fold.threads,
            "task_type": "GPU" if fold.device == "cuda" else "CPU",
            "one_hot_max_size": MOST_ONE_HOT if fold.target.has_many_classes else 15,
            "use_best_model": False,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        if fold.stop is not None:
            settings["early_stopping_rounds"] = self.params["patience"]
        if fold.target.kind == "multiclass":
            settings["class_names"] = list(range(fold.target.width))
        own = library_params(self.params)
        return settings | {ALIASES.get(name, name): value for name, value in own.items()}

    def _labelled(self, part: Part) -> Any:
        return self._pool(part.x, label=part.y, weight=part.weight, baseline=part.offset)

    def _pool(self, x: pd.DataFrame, **labels: Any) -> Any:
        import catboost

        columns = [x[name] for name in self.names]
        categories = [position for position, column in enumerate(columns) if is_category(column)]
        data = {str(position): self._encoded(column) for position, column in enumerate(columns)}
        frame = pd.DataFrame(data, copy=False)
        return catboost.Pool(frame, cat_features=categories, thread_count=self.threads, **labels)

    def _encoded(self, column: pd.Series) -> pd.Series:
        if is_category(column):
            return column.cat.codes.astype(np.int32).clip(upper=self.last_code)
        return column.astype(np.float32)

    def predict(self, x: pd.DataFrame) -> Array:
        kind = "Probability" if self.has_probabilities else "RawFormulaVal"
        options = {"ntree_end": self.rounds or 0, "thread_count": self.threads}
        return np.asarray(self.model.predict(self._pool(x), kind, **options))

    def importance(self) -> dict[str, float]:
        shares = self.model.get_feature_importance(thread_count=self.threads)
        return dict(zip(self.names, shares.tolist(), strict=True))

    def parameter_names(self) -> Sequence[str]:
        import catboost

        kinds = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
        names = {name for kind in kinds for name in parameters(kind.__init__)}
        return sorted(names - {*REPLACED.split(), "eval_metric"})
