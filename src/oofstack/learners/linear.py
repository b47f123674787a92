"""Least squares and logistic regression, as base models or over other models' predictions."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, to_margins
from oofstack.learners.encoding import Dense
from oofstack.learners.estimator import Encoder, Estimator
from oofstack.learners.standard import Freedom
from oofstack.training.learner import Fold, Part


class _WithInputs:
    """Other models' predictions keep their common scale. Any further columns are encoded."""

    def __init__(self, fold: Fold, pieces: int, as_margins: bool) -> None:
        self.width = fold.target.width
        self.as_margins = as_margins
        self.count = len(fold.inputs) * self.width
        others = fold.fit.x.iloc[:, self.count :]
        self.dense = Dense(others, pieces) if others.shape[1] else None

    def __call__(self, x: pd.DataFrame) -> Array:
        inputs = x.iloc[:, : self.count].to_numpy(float)
        if self.as_margins and self.count:
            inputs = to_margins(inputs.reshape(len(x), -1, self.width)).reshape(len(x), -1)
        return np.hstack([inputs, self.dense(x)]) if self.dense else inputs


class LeastSquares(Estimator):
    """For classes it regresses on their 0/1 indicators."""

    libraries = ("sklearn.linear_model",)
    own_parameters = ("max_rows", "pieces")
    complexity = 3
    defaults = {"alpha": 3.0, "pieces": 0, "max_rows": 500_000}
    space = {"alpha": {"low": 0.01, "high": 300.0, "log": True}, "pieces": [0, 4, 8]}

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.linear_model import Ridge

        return Ridge, Ridge

    def freedom(self) -> Freedom:
        return "any_unit" if self.params.get("fit_intercept", True) else "as_is"

    def encoder(self, fold: Fold) -> Encoder:
        return _WithInputs(fold, self.params["pieces"], as_margins=False)

    def train(self, matrix: Array, y: Array, part: Part, fold: Fold) -> None:
        if fold.inputs:  # The penalty is meant for columns of unit variance.
            self.model.alpha *= matrix[:, : len(fold.inputs)].var(axis=0).mean()
        wanted = indicators(y, len(self.classes)) if fold.target.has_probabilities else y
        super().train(matrix, wanted, part, fold)

    def probabilities(self, matrix: Array) -> Array:
        return np.asarray(self.model.predict(matrix)).clip(1e-3, 1 - 1e-3)


class Logistic(Estimator):
    libraries = ("sklearn.linear_model",)
    own_parameters = ("max_rows", "pieces")
    instead_for_numbers = "linear"
    complexity = 4
    defaults = {"C": 0.2, "pieces": 0, "max_iter": 300, "max_rows": 500_000}
    space = {"C": {"low": 0.003, "high": 30.0, "log": True}, "pieces": [0, 4, 8]}

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression, LogisticRegression

    def encoder(self, fold: Fold) -> Encoder:
        return _WithInputs(fold, self.params["pieces"], as_margins=True)
