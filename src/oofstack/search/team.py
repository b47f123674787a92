"""The stack in memory, as `improve` adds to it and drops from it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.contribution import Blender, blend_weights, cross_validated_blend
from oofstack.problem.problem import Problem
from oofstack.problem.task import by_target

LEAST_GAIN = 1e-4
"""A smaller share of the loss is not worth a line in params.yaml."""
LEAST_ERRORS = 0.3
"""In standard errors. A good model that joins by chance does a blend little harm."""
BAD_LUCK = 2.5
MOST_HARM = 0.005
"""A gain that is so many standard errors too high must still cost less than this share."""
TASTE = 0.07


@dataclass
class Team:
    problem: Problem
    blender: Blender
    oofs: Mapping[str, Array]

    def __post_init__(self) -> None:
        started = time.monotonic()
        self.blended = cross_validated_blend(self.problem, self.oofs, self.blender)
        self.seconds = time.monotonic() - started

    @cached_property
    def weights(self) -> dict[str, float]:
        """How much each member counts, whichever its sign."""
        weights = blend_weights(self.problem, self.oofs, self.blender)
        return {name: abs(weights.get(name, 0)) for name in self.oofs}

    @cached_property
    def score(self) -> float:
        return self.problem.score(self.blended)

    @cached_property
    def losses(self) -> Array:
        return self.problem.row_losses(self.blended)

    def joined_by(self, name: str, oof: Array) -> "Team":
        return Team(self.problem, self.blender, {**self.oofs, name: oof})

    def without(self, *names: str) -> "Team":
        oofs = {name: oof for name, oof in self.oofs.items() if name not in names}
        return Team(self.problem, self.blender, oofs)

    def twin_of(self, oof: Array) -> str | None:
        """A copy could seem to help, by drawing more of the pull towards equal weights."""
        return next((n for n in self.oofs if np.array_equal(self.oofs[n], oof, True)), None)

    def gain_over(self, other: "Team") -> float:
        """The share of the other's loss that this one saves."""
        return float(np.mean(other.losses - self.losses) / (other.losses.mean() or 1))

    def beats(self, other: "Team") -> bool:
        """On the smooth loss, and on the metric too unless that jumps from label to label."""
        metric = self.problem.metric
        is_smooth = metric.takes in ("values", "probabilities")
        savings = other.losses - self.losses
        return (
            self.gain_over(other) > LEAST_GAIN
            and savings.mean() > LEAST_ERRORS * self.error_of(savings, self.problem.scored)
            and not (is_smooth and metric.sign * (self.score - other.score) <= 0)
        )

    def is_a_gamble(self, other: "Team") -> bool:
        """On few rows, the luckiest of many tries can take over the blend and be worse on test."""
        savings = other.losses - self.losses
        least = savings.mean() - BAD_LUCK * self.error_of(savings, self.problem.scored)
        return bool(least < -MOST_HARM * other.losses.mean())

    def savings(self, target: int, rows: Array, held_out: Array) -> Array:
        """For one fold's rows, the loss that a taste of these predictions would save."""
        base = by_target(self.problem.tasks, self.blended[rows])[target]
        tasted = base + TASTE * (held_out - base)
        return self.problem.losses(target, rows, base) - self.problem.losses(target, rows, tasted)

    def error_of(self, savings: Array, rows: Array) -> float:
        """The standard error of their mean. A group's rows err together, as do a row's repeats."""
        groups = self.problem.folds.structure.groups
        together = rows
        if groups is not None and len(np.unique(groups[rows])) > 1:  # One alone shows no spread.
            together = groups[rows]
        sums = np.bincount(np.unique(together, return_inverse=True)[1], savings - savings.mean())
        return float(np.linalg.norm(sums) / len(rows) * np.sqrt(len(sums) / max(len(sums) - 1, 1)))
