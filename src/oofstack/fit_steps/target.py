"""Training on a transform of the target."""

from dataclasses import dataclass, replace

from oofstack.common.errors import UserError, require_choice
from oofstack.problem.task import SCALES
from oofstack.training.fit_step import FitStep, TrainingSide


@dataclass
class TransformTarget(FitStep):
    """It takes the place of the metric's own. Predictions come back on the target's scale."""

    to: str

    def __post_init__(self) -> None:
        require_choice(self.to, SCALES, "transform", "to")

    def change(self, side: TrainingSide) -> TrainingSide:
        if side.task.target.has_probabilities:
            raise UserError("transform_target needs a numeric target.")
        return replace(side, scale=SCALES[self.to])
