"""scikit-learn's neural network."""

from typing import Any

from oofstack.learners.estimator import Estimator
from oofstack.training.learner import Fold


class Perceptron(Estimator):
    libraries = ("sklearn.neural_network",)
    # Its own early stopping would split rows at random, whatever their groups and times.
    defaults = {
        "hidden_layer_sizes": [64, 32],
        "alpha": 0.3,
        "learning_rate_init": 0.002,
        "max_iter": 40,
        "max_rows": 200_000,
    }
    space = {
        "alpha": {"low": 0.0001, "high": 10.0, "log": True},
        "learning_rate_init": {"low": 0.0003, "high": 0.01, "log": True},
        "max_iter": {"low": 10, "high": 150, "log": True},
    }

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        return MLPClassifier, MLPRegressor

    def build(self, fold: Fold, **settings: Any) -> Any:
        return super().build(fold, batch_size=min(256, max(8, len(fold.fit.y) // 16)))
