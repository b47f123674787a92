"""`fit:` steps, which change a fold's training side and never its held-out rows."""

from oofstack.core.plugins import Call, check_options, import_path, load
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
    found = load(import_path(call.name, FIT_STEPS, "fit step", where), where)
    built_in = call.name in FIT_STEPS
    check_options(found, call.options, f"{where}.{call.name}", positional=0 if built_in else 2)
    step: FitStep = found(**call.options) if built_in else UserWeights(found, call.options)
    return step
