"""A support vector machine, with probabilities."""

from typing import Any

import numpy as np

from oofstack.common.arrays import Array
from oofstack.learners.estimator import Estimator
from oofstack.problem.folds import Split
from oofstack.training.learner import Fold, Part


class SupportVectors(Estimator):
    libraries = ("sklearn.svm",)
    own_parameters = ("max_rows", "gamma_factor")
    # Training time grows with the square of the rows, or worse.
    defaults = {"C": 1.0, "gamma_factor": 0.5, "max_rows": 8000}
    space = {
        "C": {"low": 0.1, "high": 30.0, "log": True},
        "gamma_factor": {"low": 0.03, "high": 3.0, "log": True},
    }

    def kinds(self) -> tuple[Any, Any]:
        from sklearn.svm import SVC, SVR

        return SVC, SVR

    def train(self, matrix: Array, y: Array, part: Part, fold: Fold) -> None:
        if "gamma" not in self.params:
            self.model.gamma = self.params["gamma_factor"] / (float(matrix.var(axis=0).sum()) or 1)
        if not fold.target.has_probabilities:
            super().train(matrix, y, part, fold)
            return
        from sklearn.linear_model import LogisticRegression

        # Margins become probabilities by a curve fitted on rows that the machine has not seen.
        fit, unseen = self._calibration_split(y, fold)
        super().train(matrix[fit], y[fit], part.take(fit), fold)
        self.curve_of_margins = LogisticRegression().fit(self._margins(matrix[unseen]), y[unseen])
        super().train(matrix, y, part, fold)

    def _calibration_split(self, y: Array, fold: Fold) -> Split:
        splits = fold.structure.blocks(y, 3, fold.seed).splits()
        one_of_each = np.unique(y, return_index=True)[1]  # Both sides need every class.
        sides = splits[-1] if splits else (np.arange(len(y)),) * 2
        return Split(
            *(np.union1d(side, one_of_each[~np.isin(y[one_of_each], y[side])]) for side in sides)
        )

    def _margins(self, matrix: Array) -> Array:
        return np.asarray(self.model.decision_function(matrix).reshape(len(matrix), -1))

    def probabilities(self, matrix: Array) -> Array:
        return np.asarray(self.curve_of_margins.predict_proba(self._margins(matrix)))
