"""`fit:` steps, which change a fold's training side and never its held-out rows."""

from oofstack.core.plugins import Call, make_callable_step
from oofstack.core.recipe import FitStep
from oofstack.fitting.weights import UserWeights

FIT_STEPS = {
    "append": "oofstack.fitting.outside_rows.Append",
    "drop_outliers": "oofstack.fitting.weights.DropOutliers",
    "weigh": "oofstack.fitting.weights.Weigh",
    "transform_target": "oofstack.fitting.target.TransformTarget",
    "start_from": "oofstack.fitting.borrowed.StartFrom",
    "pseudo_label": "oofstack.fitting.borrowed.PseudoLabel",
}


def make_fit_step(call: Call, where: str) -> FitStep:
    """A built-in step's `table` and `model` are names here. The caller resolves them first."""
    return make_callable_step(call, FIT_STEPS, UserWeights, "fit step", where)
