"""Scores with their uncertainty, by a jackknife over blocks of rows.

Every model leaves out the same blocks, so the difference between two is paired: luck in the
choice of rows cancels, and a small real gain can still be told from noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from oofstack.common.arrays import Array
from oofstack.problem.folds import Structure

BLOCKS = 20
FALSE_ALARMS = 0.025


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: Sequence[float]
    """The value again, without each block of rows in turn."""
    tries: int = 1
    """For a gain, how many candidates it is the best of."""

    @property
    def error(self) -> float:
        """One standard error."""
        known = np.asarray(self.replicates, float)
        known = known[np.isfinite(known)]
        return float(known.std() * np.sqrt(len(known) - 1)) if len(known) > 1 else float("inf")

    @property
    def margin(self) -> float:
        """Half the 95% interval. For a gain, what the luckiest of its tries would rarely reach."""
        normal = NormalDist().inv_cdf(1 - FALSE_ALARMS / (self.tries if self.value > 0 else 1))
        # Student's t, to first order, since the error is itself an estimate.
        return (normal + (normal**3 + normal) / (4 * max(len(self.replicates) - 1, 1))) * self.error

    @property
    def beyond_noise(self) -> bool:
        return abs(self.value) > self.margin

    def gain_over(self, other: "Estimate", sign: int, tries: int = 1) -> "Estimate":
        """Positive where this one is better. `sign` is the metric's."""
        differences = sign * np.subtract(self.replicates, other.replicates)
        return Estimate(sign * (self.value - other.value), differences.tolist(), tries)

    def shifted(self, by: float) -> "Estimate":
        return Estimate(self.value + by, [each + by for each in self.replicates], self.tries)


def luck_of_best(tries: int) -> float:
    """How many standard errors the best of so many equal tries is ahead on average (Blom)."""
    return NormalDist().inv_cdf((tries - 0.375) / (tries + 0.25))


def jackknife(measure: Callable[[Array], float], structure: Structure, rows: int) -> Estimate:
    """`measure` takes a mask of rows. Those of one group or period err, and leave, together."""
    blocks = structure.blocks(np.zeros(rows), BLOCKS).of_row
    kept = (blocks != block for block in np.unique(blocks))
    return Estimate(measure(np.ones(rows, bool)), [measure(mask) for mask in kept if mask.any()])
