"""Random forest and extra trees."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.learners.by_column import ColumnPlaces
from oofstack.learners.encoding import Ordinal
from oofstack.learners.estimator import Encoder, Estimator, softened
from oofstack.learners.standard import Freedom
from oofstack.training.learner import Fold

# A tree stores a value per class in each node, and a forest for every fold is saved.
MOST_LEAF_VALUES = 10_000


class _Complete(Ordinal):
    """Blanks go below every value, which trees split on faster than on NaN."""

    def __init__(self, x: pd.DataFrame) -> None:
        super().__init__(x)
        matrix = super().__call__(x)
        low = np.fmin.reduce(matrix)
        span = np.fmax.reduce(matrix) - low
        # The trees take values within 1e-7 for equal, as a tiny target's encodings would all be.
        self.units = np.where((span > 0) & (span < 1e-2), span, 1)
        self.below = np.nan_to_num((low - 0.2 * span) / self.units - 1e-3)

    def __call__(self, x: pd.DataFrame) -> Array:
        matrix = super().__call__(x)
        matrix /= self.units
        np.copyto(matrix, self.below, where=np.isnan(matrix))
        return matrix


class RandomForest(Estimator):
    libraries = ("sklearn.ensemble",)
    defaults = {
        "n_estimators": 200,
        "min_samples_leaf": 3,
        "max_features": 0.33,
        "max_rows": 200_000,
    }
    space = {
        "min_samples_leaf": {"low": 1, "high": 30, "log": True},
        "max_features": {"low": 0.1, "high": 1.0},
    }

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        return RandomForestClassifier, RandomForestRegressor

    def freedom(self) -> Freedom:
        if self.params.get("criterion") == "poisson":
            return "as_is"
        in_units = self.params.get("min_impurity_decrease") or self.params.get("ccp_alpha")
        return "any_origin" if in_units else "any_unit"

    def encoder(self, fold: Fold) -> Encoder:
        self.names = list(fold.fit.x)
        return _Complete(fold.fit.x)

    def build(self, fold: Fold, **settings: Any) -> Any:
        leaves = max(MOST_LEAF_VALUES // fold.target.width, 500)
        bound = leaves if len(fold.fit.y) > 4 * leaves else None
        model = super().build(fold, max_leaf_nodes=bound, n_jobs=fold.threads)
        if model.monotonic_cst is not None:
            model.monotonic_cst = ColumnPlaces(fold).values(model.monotonic_cst, 0, "monotonic_cst")
        return model

    def fit(self, fold: Fold) -> None:
        super().fit(fold)
        self.model.n_jobs = 1  # Threads would add up the trees in no fixed order.

    def probabilities(self, matrix: Array) -> Array:
        return softened(super().probabilities(matrix), self.model.n_estimators)

    def importance(self) -> dict[str, float]:
        return dict(zip(self.names, self.model.feature_importances_.tolist(), strict=True))


class ExtraTrees(RandomForest):
    defaults = RandomForest.defaults | {"min_samples_leaf": 2, "max_features": 0.5}

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        return ExtraTreesClassifier, ExtraTreesRegressor
