"""A blend, and a small network that learns what its weights cannot."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, to_margins, to_probabilities
from oofstack.learners.blenders import Flexible
from oofstack.learners.network import Network
from oofstack.learners.rounds import require_counts
from oofstack.training.learner import Fold


class Corrected(Flexible):
    """Such as which model to believe between two classes. It starts from the blend as it is."""

    is_quick = False
    instead_for_numbers = "flexible"
    complexity = 4
    defaults = Flexible.defaults | {"layers": [128, 64], "rounds": 14}

    def weigh(self, inputs: Array, y: Array, fold: Fold) -> None:
        super().weigh(inputs, y, fold)
        blend = super().blended(inputs)
        own = {name: self.params[name] for name in ("layers", "rounds")}
        self.network = Network(**own, pieces=0, learning_rate=0.002)
        require_counts(self.network.params)
        part = replace(fold.fit, x=self._columns(inputs, blend), offset=blend)
        self.network.fit(replace(fold, fit=part))

    def _columns(self, inputs: Array, blend: Array) -> pd.DataFrame:
        """Without inputs that have no weight, as `predict` does not run those models."""
        margins = [blend, *inputs[self.shares != 0]]
        roots = [np.sqrt(to_probabilities(each)) for each in margins]
        return pd.DataFrame(np.hstack([*margins, *roots], dtype=np.float32), copy=False)

    def blended(self, inputs: Array) -> Array:
        blend = super().blended(inputs)
        return blend + to_margins(self.network.predict(self._columns(inputs, blend)))
