"""LightGBM."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.learners.encoding import Ordinal
from oofstack.learners.rounds import ROUND_DEFAULTS, library_params, train_rounds
from oofstack.training.learner import Fold, Learner, Part

OBJECTIVES = {"binary": "binary", "multiclass": "multiclass", "squared": "l2", "absolute": "l1"}
CURVES = {"binary": "binary_logloss", "multiclass": "multi_logloss"}


class LightGBM(Learner):
    libraries = ("lightgbm",)
    stops_early = stops_on_held_out = takes_offset = True
    defaults = ROUND_DEFAULTS | {
        "learning_rate": 0.04,
        "num_leaves": 31,
        "min_child_samples": 20,
        "colsample_bytree": 0.4,
        "subsample": 0.9,
        "subsample_freq": 1,
        "reg_alpha": 0.001,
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
        "reg_alpha": {"low": 0.001, "high": 3.0, "log": True},
        "reg_lambda": {"low": 0.01, "high": 30.0, "log": True},
        "extra_trees": [False, True],
    }

    def fit(self, fold: Fold) -> None:
        import lightgbm

        params, self.encode = self._settings(fold), Ordinal(fold.fit.x)

        def dataset(part: Part, reference: Any = None) -> Any:
            return lightgbm.Dataset(
                self.encode(part.x),
                part.y,
                reference,
                part.weight,
                init_score=None if part.offset is None else part.offset.squeeze(),
                categorical_feature=self.encode.categories,
                params=params,
            )

        train = dataset(fold.fit)
        self.booster = booster = lightgbm.Booster(params, train)
        if fold.stop is not None:
            booster.add_valid(dataset(fold.stop, train), "stop")

        def loss() -> float:
            _, _, value, higher_is_better, *_ = booster.eval_valid()[0]
            return float(-value if higher_is_better else value)

        self.curve = train_rounds(fold, self.params, booster.update, loss)
        booster.free_dataset()

    def _settings(self, fold: Fold) -> dict[str, Any]:
        kind = fold.target.kind if fold.target.has_probabilities else fold.loss
        settings = {
            "objective": OBJECTIVES[kind],
            "metric": CURVES.get(kind, OBJECTIVES[kind]),
            "num_class": fold.target.width,
            "seed": fold.seed,
            "num_threads": fold.threads,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        if fold.target.has_many_classes:
            settings["max_cat_to_onehot"] = 255
        settings |= library_params(self.params)
        # The user's spelling of a parameter must win over the spelling in our defaults.
        return {_main_names().get(name, name): value for name, value in settings.items()}

    def predict(self, x: pd.DataFrame) -> Array:
        matrix = np.ascontiguousarray(self.encode(x))
        rounds, threads = self.rounds, self.threads
        return np.asarray(self.booster.predict(matrix, num_iteration=rounds, num_threads=threads))

    def importance(self) -> dict[str, float]:
        gains = self.booster.feature_importance("gain", self.rounds)
        return dict(zip(self.encode.names, gains.tolist(), strict=True))

    def parameter_names(self) -> Sequence[str]:
        ours = ("num_iterations", "early_stopping_round")  # `rounds` and `patience` replace them.
        return [name for name, main in _main_names().items() if main not in ours]


@cache
def _main_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    aliases = _ConfigAliases._get_all_param_aliases()
    return {alias: main for main, names in aliases.items() for alias in names}
