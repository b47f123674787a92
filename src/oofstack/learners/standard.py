"""Training on a numeric target of mean 0 and spread 1, whatever its unit and origin.

Libraries round to float32 and compare with fixed thresholds, which loses a tiny or distant target.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.training.learner import Fold, Learner, Part

Freedom = Literal["any_unit", "any_origin", "as_is"]
"""What may be done to the target: shifted and scaled, only shifted, or nothing."""


class Standardised(Learner):
    """Subclasses write `fit_standardised` and `predict_standardised`."""

    centre = 0.0
    spread = 1.0
    input_count = 0
    """How many of the first columns are other models' predictions, on the target's scale."""

    def freedom(self) -> Freedom:
        """Less than `any_unit` where a parameter's meaning would change with the target."""
        return "any_unit"

    def fit_standardised(self, fold: Fold) -> None:
        raise NotImplementedError

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        raise NotImplementedError

    def fit(self, fold: Fold) -> None:
        if not fold.target.has_probabilities and self.freedom() != "as_is":
            self.input_count = len(fold.inputs)
            self.centre = float(fold.fit.y.mean())
            if self.freedom() == "any_unit":
                self.spread = float(fold.fit.y.std()) or 1.0
            fold = fold.with_parts(self._standard_part)
        self.fit_standardised(fold)

    def predict(self, x: pd.DataFrame) -> Array:
        values = np.asarray(self.predict_standardised(self._standard_inputs(x)), float)
        return values * self.spread + self.centre

    def _standard_part(self, part: Part) -> Part:
        # Rounded, so that the last bits, which do vary with the unit, break no tie between splits.
        y = ((part.y - self.centre) / self.spread).astype(np.float32).astype(float)
        return replace(part, x=self._standard_inputs(part.x), y=y)

    def _standard_inputs(self, x: pd.DataFrame) -> pd.DataFrame:
        if not self.input_count:
            return x
        inputs = (x.iloc[:, : self.input_count] - self.centre) / self.spread
        return pd.concat([inputs, x.iloc[:, self.input_count :]], axis=1)
