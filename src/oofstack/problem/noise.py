"""Scores with their uncertainty, by a jackknife over blocks of rows.

Every model leaves out the same blocks, so the difference between two is paired: luck in the
choice of rows cancels, and a small real gain can still be told from noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oofstack.common.arrays import Array
from oofstack.problem.folds import Structure
from oofstack.problem.task import Task

BLOCKS = 20


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: Sequence[float]
    """The value again, without each block of rows in turn."""

    @property
    def error(self) -> float:
        """One standard error."""
        known = np.asarray(self.replicates, float)
        known = known[np.isfinite(known)]
        return float(known.std() * np.sqrt(len(known) - 1)) if len(known) > 1 else float("inf")

    @property
    def beyond_noise(self) -> bool:
        """Whether a difference lies outside its 95% interval around zero."""
        return abs(self.value) > 2 * self.error

    def gain_over(self, other: "Estimate", sign: int) -> "Estimate":
        """Positive where this one is better. `sign` is the metric's."""
        differences = sign * np.subtract(self.replicates, other.replicates)
        return Estimate(sign * (self.value - other.value), differences.tolist())


def estimate(task: Task, y: Array, decisions: Array, blocks: Array) -> Estimate:
    kept = (blocks != block for block in np.unique(blocks))
    replicates = [task.measure(y[rows], decisions[rows]) for rows in kept if rows.any()]
    return Estimate(task.measure(y, decisions), replicates)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over several targets."""
    value = float(np.mean([item.value for item in estimates]))
    return Estimate(value, np.mean([item.replicates for item in estimates], axis=0).tolist())


def blocks_of(structure: Structure, rows: int, count: int = BLOCKS) -> Array:
    """Rows of one group or one period err together, so they are left out together."""
    return structure.blocks(np.zeros(rows), count).of_row
