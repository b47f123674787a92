"""Out-of-fold stacking and blending for tabular competitions."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oofstack.api import Workspace
    from oofstack.problem.metrics import metric
    from oofstack.training.learner import Fold, Learner
    from oofstack.training.step import Context, Step

__version__ = "0.4.0"
__all__ = ["Context", "Fold", "Learner", "Step", "Workspace", "metric"]

_HOMES = {
    "Workspace": "api",
    "Fold": "training.learner",
    "Learner": "training.learner",
    "Context": "training.step",
    "Step": "training.step",
    "metric": "problem.metrics",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a stage pays only for what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'oofstack' has no attribute {name!r}")
    return getattr(importlib.import_module(f"oofstack.{_HOMES[name]}"), name)
