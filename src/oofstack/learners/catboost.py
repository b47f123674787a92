"""CatBoost."""

import warnings
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners import catboost_names as names
from oofstack.learners.booster import Booster
from oofstack.learners.by_column import ColumnPlaces
from oofstack.learners.class_weights import class_weights
from oofstack.learners.encoding import is_category
from oofstack.learners.objectives import margins_for
from oofstack.learners.own_objective import ForCatBoost
from oofstack.learners.rounds import ROUND_DEFAULTS
from oofstack.learners.standard import Freedom
from oofstack.settings.fields import as_list
from oofstack.training.learner import Fold, Part


class CatBoost(Booster):
    libraries = ("catboost",)
    devices = ("cpu", "cuda")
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
    usual_objectives = names.USUAL_OBJECTIVES
    objectives = names.OBJECTIVES
    metrics = names.METRICS
    vocabulary = names.VOCABULARY

    def unsuited_defaults(self, given: Mapping[str, Any]) -> list[str]:
        """Under other losses, a leaf's single step can overshoot without bound."""
        is_usual = given.get("objective", "RMSE") in self.usual_objectives.values()
        return [] if is_usual else ["leaf_estimation_iterations"]

    def bare(self, name: str) -> str:
        return name.partition(":")[0]

    def metric(self) -> str | None:
        return next(iter(as_list(self.params.get("eval_metric", []))), None)

    def rehearse(self, fold: Fold) -> None:
        from catboost.core import _check_train_params, _process_synonyms

        if fold.device == "cpu":
            super().rehearse(fold)
        else:  # A GPU takes other options, which the library can check without one.
            settings = self._settings(fold)
            _process_synonyms(settings)
            _check_train_params(settings)

    def fit_standardised(self, fold: Fold) -> None:
        import catboost
        import catboost.utils

        if fold.device == "cuda" and not catboost.utils.get_gpu_device_count():
            raise UserError("`device: cuda` is set, but CatBoost finds no GPU that it can use.")
        self.names = list(fold.fit.x)
        self.threads = fold.threads
        # Past one-hot, CatBoost computes a statistic per class, so the rarest levels share a code.
        self.last_code = names.MOST_ONE_HOT - 2 if fold.target.has_many_classes else None
        self.loss = self.bare(self.objective(fold))
        self.model = catboost.CatBoost(self._settings(fold))
        stop = None if fold.stop is None else self._labelled(fold.stop, fold)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(numba|optimize method)")
            self.model.fit(self._labelled(fold.fit, fold), eval_set=stop)
        if stop is not None and self.own:
            self.curve = next(iter(self.model.get_evals_result()["validation"].values()))
        elif stop is not None:
            self.curve = self._curve(self.metric() or self.objective(fold))
        if self.own:  # Without the stopping rows' labels, which its metric holds.
            self.model._init_params.pop("eval_metric")

    def _settings(self, fold: Fold) -> dict[str, Any]:
        loss = self.objective(fold)
        settings = {
            "loss_function": loss,
            "eval_metric": self.metric() or loss,
            "iterations": fold.rounds or self.params["rounds"],
            "random_seed": fold.seed,
            "thread_count": fold.threads,
            "task_type": "GPU" if fold.device == "cuda" else "CPU",
            "one_hot_max_size": names.MOST_ONE_HOT if fold.target.has_many_classes else 15,
            "use_best_model": False,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        if fold.stop is not None and self.params["patience"]:
            settings |= {"od_type": "Iter", "od_wait": self.params["patience"]}
        if self.own:
            if fold.device == "cuda":
                raise UserError("CatBoost takes an objective of your own on the CPU only.")
            settings["loss_function"] = ForCatBoost(self.own)
            settings["eval_metric"] = ForCatBoost(self.own, fold.stop)
        has_classes = self.outputs(fold) > 1
        if has_classes:
            settings["class_names"] = list(range(len(fold.target.classes)))
        if "subsample" in self.params and (has_classes or fold.device == "cuda"):
            settings["bootstrap_type"] = "Bernoulli"  # The default there takes no `subsample`.
        return settings | self.passed_on(fold)

    def passed_on(self, fold: Fold) -> dict[str, Any]:
        own = super().passed_on(fold)
        columns = ColumnPlaces(fold)
        if fold.device == "cuda":
            own.pop("rsm", None)  # A GPU looks at every column, and refuses to sample them.
        if "class_weights" in own:
            own["class_weights"] = class_weights(own["class_weights"], fold)
        if "ignored_features" in own:
            own["ignored_features"] = columns.places(own["ignored_features"], "ignored_features")
        for name in own.keys() & names.COLUMN_OPTIONS:
            own[name] = [
                f"{place}:{options}"
                for column, _, options in (item.partition(":") for item in as_list(own[name]))
                for place in columns.places([column], name)
            ]
        return own

    def _curve(self, metric: str) -> list[float]:
        from catboost.core import is_maximizable_metric

        # The library respells a metric's options, and lists the one that stops before the loss.
        curves = self.model.get_evals_result()["validation"]
        curve = next(curves[name] for name in curves if self.bare(name) == self.bare(metric))
        return [-value if is_maximizable_metric(metric) else value for value in curve]

    def _labelled(self, part: Part, fold: Fold) -> Any:
        start = margins_for(part, self.outputs(fold))
        return self._pool(part.x, label=part.y, weight=part.weight, baseline=start)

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

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        options = {"ntree_end": self.rounds or 0, "thread_count": self.threads}
        if self.own:
            return np.asarray(self.model.predict(self._pool(x), "RawFormulaVal", **options))
        if self.family(self.loss) not in get_args(Freedom):
            shares = np.asarray(self.model.predict(self._pool(x), "Probability", **options))
            return shares[:, 1] if self.loss == "CrossEntropy" else shares
        kind = "Exponent" if self.loss in names.IN_LOGARITHMS else "RawFormulaVal"
        values = np.asarray(self.model.predict(self._pool(x), kind, **options))
        return values.reshape(len(x), -1)[:, 0]  # An uncertainty may follow the value.

    def importance(self) -> dict[str, float]:
        shares = self.model.get_feature_importance(thread_count=self.threads)
        return dict(zip(self.names, shares.tolist(), strict=True))
