"""The families of the boosters' objectives, and the targets that each can learn."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners.standard import Freedom
from oofstack.problem.metrics import CLASSES
from oofstack.settings.sections import Kind
from oofstack.training.learner import Part

Family = Freedom | Literal["share", "logistic", "hinge", "softmax", "one_against_all", "own"]
"""Objectives for numbers go by their freedom. `share` is for two classes or numbers from 0 to 1.

`own` is a function of the user's.
"""

NUMBERS: tuple[Kind, ...] = ("regression", "ordinal", "binary")
TASKS: dict[Family, tuple[Kind, ...]] = {
    "any_unit": NUMBERS,
    "any_origin": NUMBERS,
    "as_is": NUMBERS,
    "share": ("binary", "regression"),
    "logistic": ("binary",),
    "hinge": ("binary",),
    "softmax": ("multiclass", "binary"),
    "one_against_all": ("multiclass", "binary"),
    "own": (*NUMBERS, "multiclass"),
}
PER_CLASS = ("softmax", "one_against_all")
ADDING_LOGITS = ("share", "logistic", "softmax", "own")
ADDING_VALUES = ("any_unit", "any_origin")


def by_name(families: Mapping[Family, str]) -> dict[str, Family]:
    """From each family's names, with spaces between them, to each name's family."""
    return {name: family for family, names in families.items() for name in names.split()}


def require_suitable(objective: str, family: Family, kind: Kind, has_start: bool) -> None:
    if kind not in TASKS[family]:
        raise UserError(
            f"the objective {objective!r} is for a {TASKS[family][0]} task, and this one is "
            f"{kind}. Remove the objective, or change `data.task`."
        )
    adding = ADDING_LOGITS if kind in CLASSES else ADDING_VALUES
    if has_start and family not in adding:
        raise UserError(
            f"what the objective {objective!r} predicts cannot be added to another model's "
            "predictions. Remove the objective, or `start_from`."
        )


def margins_for(part: Part, outputs: int) -> Array | None:
    """The margins to start from, as the libraries take them: flat, or a column for each class."""
    if part.offset is None:
        return None
    if outputs > part.offset.shape[1]:  # Two classes, under an objective for several.
        return np.hstack([-part.offset, part.offset]) / 2
    return part.offset if outputs > 1 else part.offset[:, 0]
