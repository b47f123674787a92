"""A made-up fold, on which a library shows in a moment whether it takes some parameters."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.learners.by_column import parsed
from oofstack.problem.task import Target
from oofstack.settings.sections import Kind
from oofstack.training.learner import Fold, Part

ROWS = 400
COLUMNS = ["a", "b", "c"]
CLASSES = {"binary": "ab", "multiclass": "abc"}


def on_made_up_columns(per_column: Any) -> dict[str, Any]:
    """Some of a parameter's different values, each on a column of the made-up fold."""
    given = parsed(per_column)
    values = given.values() if isinstance(given, dict) else given
    return dict(zip(COLUMNS, dict.fromkeys(values), strict=False))


def made_up_fold(kind: Kind, has_start: bool, device: str) -> Fold:
    random = np.random.default_rng(0)
    target = Target("y", kind, list(CLASSES.get(kind, "")))
    x = pd.DataFrame(random.uniform(0.1, 0.9, (ROWS, len(COLUMNS))), columns=COLUMNS)
    y = 10 * x["a"].to_numpy()
    offset = None
    if target.has_probabilities:
        y = (x["a"].to_numpy() * len(target.classes)).astype(int)
        offset = np.zeros((ROWS, target.width)) if has_start else None
    part = Part(x, y, offset=offset)
    return Fold(target, part, stop=part, rounds=2, device=device)
