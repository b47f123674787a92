"""`fit:` steps, which change a fold's training side and never its held-out rows."""

from oofstack.fit_steps.weights import UserWeights
from oofstack.settings.family import Family
from oofstack.training.fit_step import FitStep

FIT_STEPS = Family(
    "fit step",
    FitStep,
    {
        "append": "oofstack.fit_steps.outside_rows.Append",
        "look_up": "oofstack.fit_steps.looked_up.LookUp",
        "drop_outliers": "oofstack.fit_steps.weights.DropOutliers",
        "weigh": "oofstack.fit_steps.weights.Weigh",
        "transform_target": "oofstack.fit_steps.target.TransformTarget",
        "relative": "oofstack.fit_steps.forecasting.Relative",
        "recent": "oofstack.fit_steps.forecasting.Recent",
        "start_from": "oofstack.fit_steps.borrowed.StartFrom",
        "pseudo_label": "oofstack.fit_steps.borrowed.PseudoLabel",
    },
    UserWeights,
)
