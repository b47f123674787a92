"""`fit:` steps, which change a fold's training side and never its held-out rows."""

from oofstack.fit_steps.weights import UserWeights
from oofstack.settings.plugins import Call, make_callable_step
from oofstack.training.recipe import FitStep

FIT_STEPS = {
    "append": "oofstack.fit_steps.outside_rows.Append",
    "drop_outliers": "oofstack.fit_steps.weights.DropOutliers",
    "weigh": "oofstack.fit_steps.weights.Weigh",
    "transform_target": "oofstack.fit_steps.target.TransformTarget",
    "start_from": "oofstack.fit_steps.borrowed.StartFrom",
    "pseudo_label": "oofstack.fit_steps.borrowed.PseudoLabel",
}


def make_fit_step(call: Call, where: str) -> FitStep:
    """A built-in step's `table` and `model` are names here. The caller resolves them first."""
    return make_callable_step(call, FIT_STEPS, UserWeights, "fit step", where)
