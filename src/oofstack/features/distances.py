"""How far a row lies from the nearest rows of each class."""

from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.features.columns import Count, is_number, visible
from oofstack.learners.encoding import Tamed
from oofstack.settings.fields import Many, as_list
from oofstack.training.step import Columns, Context, Step

RANKS = (1, 3, 8)
Metric = Literal["distance", "angle"]
BOTH: list[Metric] = ["distance", "angle"]
MOST_GROUPS = 12
MOST_DIMENSIONS = 64
LONGEST = 2000
"""Points are whole numbers within this radius. Their products are then exact in float32, so that
no distance depends on the machine, or on which rows are worked out together."""
BLOCK = 256


class Distances(Step):
    """To the nearest rows of each class, or of each fifth of a numeric target."""

    sees = "labels"
    screens = True
    takes_categories = True

    def __init__(self, by: Many[Metric] = BOTH, max_rows: Count = 60_000) -> None:
        self.metrics = list(dict.fromkeys(as_list(by)))
        self.max_rows = max_rows

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        labels = context.require_labels()
        self.is_numeric = not labels.target.has_probabilities
        self.groups = {number: f"fifth {number + 1}" for number in range(5)}
        if not self.is_numeric:
            commonest = pd.Series(labels.y).value_counts().index[:MOST_GROUPS]
            self.groups = {int(code): labels.target.classes[code] for code in commonest}
        self.names = [name for name in visible(frame, context) if is_number(frame[name])]
        if self.names:
            self.tamed = Tamed(frame[self.names])
            spaces = self._spaces(frame.iloc[sample_rows(len(frame), 10_000)])
            self.projections = [_Projection(space) for space in spaces]

    def _spaces(self, frame: pd.DataFrame) -> list[Array]:
        values = self.tamed(frame[self.names]).astype(float)
        from_zero = values - self.tamed.origin
        lengths = np.linalg.norm(from_zero, axis=1, keepdims=True)
        spaces = {"distance": values, "angle": from_zero / lengths.clip(1e-9)}
        return [spaces[metric] for metric in self.metrics]

    def encode(self, frame: pd.DataFrame) -> Array:
        """(rows, metrics, dimensions)."""
        if not self.names:
            return np.empty((len(frame), 0, 0))
        spaces = zip(self.projections, self._spaces(frame), strict=True)
        return np.stack([project(space) for project, space in spaces], axis=1)

    def learn(self, rows: Array, y: pd.Series) -> None:
        kept = sample_rows(len(rows), self.max_rows)
        group_of = y.to_numpy()[kept]
        if self.is_numeric:
            cuts = np.quantile(group_of, [0.2, 0.4, 0.6, 0.8], method="nearest")
            group_of = np.searchsorted(cuts, group_of, side="right")
        self.points = [rows[kept[group_of == group]] for group in self.groups]

    def transform(self, rows: Array) -> Columns:
        new = {}
        for at, metric in enumerate(self.metrics[: rows.shape[1]]):
            far = np.stack([_to_nearest(rows[:, at], known[:, at]) for known in self.points])
            least = far.min(axis=0)
            new[f"{metric} to the nearest row"] = least[:, 0]
            # Trees cannot subtract, and what tells is which class is nearer.
            for (group, title), (rank, count) in product(
                enumerate(self.groups.values()), enumerate(RANKS)
            ):
                new[f"extra {metric} to {count} of {title}"] = (far[group] - least)[:, rank]
        return new


class _Projection:
    """Onto the main axes, and then onto whole numbers."""

    def __init__(self, sample: Array) -> None:
        self.centre = sample.mean(axis=0)
        centred = sample - self.centre
        axes = np.linalg.eigh(centred.T @ centred)[1][:, -MOST_DIMENSIONS:]
        usual = np.quantile(np.linalg.norm(centred @ axes, axis=1), 0.99)
        self.axes = axes * LONGEST / (2 * usual or 1)

    def __call__(self, values: Array) -> Array:
        points = (values - self.centre) @ self.axes
        too_far = np.linalg.norm(points, axis=1, keepdims=True) / LONGEST
        return np.asarray((points / too_far.clip(1)).round().astype(np.int16))


def _to_nearest(points: Array, known: Array) -> Array:
    """The mean distance to each of RANKS of the nearest known points: (points, ranks).

    Known points come in blocks, and of those at one place in their blocks only the nearest counts.
    Few of the eight nearest share a place, and this is several times quicker than sorting.
    """
    if not len(known):
        return np.full((len(points), len(RANKS)), 2 * LONGEST, np.float32)
    points = np.hstack([points, np.ones((len(points), 1))], dtype=np.float32)
    squares = np.square(known, dtype=np.float32).sum(axis=1, keepdims=True)
    terms = np.hstack([-2 * known, squares], dtype=np.float32)
    most = min(max(RANKS), len(known))
    nearest = np.empty((len(points), most), np.float32)
    for start in range(0, len(points), BLOCK):
        some = points[start : start + BLOCK].T
        least = terms[:BLOCK] @ some
        for at in range(BLOCK, len(known), BLOCK):
            block = terms[at : at + BLOCK] @ some
            np.minimum(least[: len(block)], block, out=least[: len(block)])
        nearest[start : start + BLOCK] = np.sort(np.ascontiguousarray(least.T))[:, :most]
    distances = np.sqrt(nearest + np.square(points[:, :-1]).sum(axis=1, keepdims=True))
    return np.column_stack([distances[:, :count].mean(axis=1) for count in RANKS])
