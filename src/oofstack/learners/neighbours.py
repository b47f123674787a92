"""K-nearest neighbours."""

from typing import Any

from threadpoolctl import threadpool_limits

from oofstack.common.arrays import Array
from oofstack.learners.estimator import Estimator, softened
from oofstack.training.learner import Fold, Part


class Neighbours(Estimator):
    libraries = ("sklearn.neighbors",)
    # Each prediction looks at every kept row.
    defaults = {"n_neighbors": 15, "weights": "uniform", "algorithm": "brute", "max_rows": 20_000}
    space = {
        "n_neighbors": {"low": 3, "high": 200, "log": True},
        "weights": ["uniform", "distance"],
    }

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

        return KNeighborsClassifier, KNeighborsRegressor

    def train(self, matrix: Array, y: Array, part: Part, fold: Fold) -> None:
        self.model.n_neighbors = min(self.model.n_neighbors, len(y))
        super().train(matrix, y, part, fold)

    def probabilities(self, matrix: Array) -> Array:
        with threadpool_limits(1):  # Threads would break ties between neighbours differently.
            return softened(super().probabilities(matrix), self.model.n_neighbors)
