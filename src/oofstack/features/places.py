"""Features for rows that have a latitude and a longitude."""

import re
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.common.errors import UserError
from oofstack.features.columns import ColumnStep, is_number, named, visible, with_columns
from oofstack.features.keys import target_columns
from oofstack.training.step import Context

LATITUDE = re.compile(r"(?<![a-z])lat(?:itude)?(?![a-z])", re.IGNORECASE)
LONGITUDE = re.compile(r"(?<![a-z])(?:long?|lng|longitude)(?![a-z])", re.IGNORECASE)
NEIGHBOURS = (8, 40)
MOST_POINTS = 100_000


def find_places(frame: pd.DataFrame, context: Context, columns: Any = None) -> list[list[str]]:
    if columns is not None:
        if len(names := named(frame, columns)) != 2:
            raise UserError("columns: name one latitude and one longitude.")
        return [names]
    numbers = [name for name in visible(frame, context) if is_number(frame[name])]
    # Columns that earlier steps derived from a place mention both its names.
    latitudes = [name for name in numbers if LATITUDE.search(name) and not LONGITUDE.search(name)]
    longitudes = [name for name in numbers if LONGITUDE.search(name) and not LATITUDE.search(name)]
    return [list(place) for place in zip(latitudes, longitudes, strict=False)][:2]


class Coordinates(ColumnStep):
    """The map turned by several angles, since trees cut along the axes only."""

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        self.places = find_places(frame, context, self.columns)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        new = {
            f"{north} & {east} turned {angle}": (
                frame[north] * np.cos(np.radians(angle)) + frame[east] * np.sin(np.radians(angle))
            )
            for north, east in self.places
            for angle in (30, 60, 120, 150)
        }
        return with_columns(frame, new)


class Nearby(ColumnStep):
    """The target's mean over the nearest rows, cross-fitted."""

    sees_target = True

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        labels, new = context.require_labels(), dict[str, Array]()
        self.suffixes, wanted = target_columns(labels)
        self.maps = []
        for place in find_places(frame, context, self.columns):
            points = _points(frame, place)
            crossed = np.full((len(NEIGHBOURS), *wanted.shape), np.nan, np.float32)
            for fit, rows in labels.blocks.splits():
                crossed[:, rows] = _Map(points[fit], wanted[fit]).means(points[rows])
            self.maps.append((place, _Map(points, wanted)))
            new |= self._named(place, crossed)
        return with_columns(frame, new)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        new: dict[str, Array] = {}
        for place, known in self.maps:
            new |= self._named(place, known.means(_points(frame, place)))
        return with_columns(frame, new)

    def _named(self, place: list[str], means: Array) -> dict[str, Array]:
        return {
            f"target of {count} nearest by {' & '.join(place)}{suffix}": means[size, :, at]
            for size, count in enumerate(NEIGHBOURS)
            for at, suffix in enumerate(self.suffixes)
        }


def _points(frame: pd.DataFrame, place: list[str]) -> Array:
    return np.nan_to_num(frame[place].to_numpy(float), nan=1000)


class _Map:
    def __init__(self, points: Array, wanted: Array) -> None:
        from scipy.spatial import KDTree

        kept = sample_rows(len(points), MOST_POINTS)
        self.tree, self.wanted = KDTree(points[kept]), wanted[kept].astype(np.float32)

    def means(self, points: Array) -> Array:
        """Shaped (neighbourhood sizes, rows, target columns)."""
        distinct, of_row = np.unique(points @ [1, 1j], return_inverse=True)
        ranks = np.arange(1, min(max(NEIGHBOURS), len(self.wanted)) + 1)
        nearest = self.tree.query(np.column_stack([distinct.real, distinct.imag]), ranks)[1]
        means = [self.wanted[nearest[:, :count]].mean(axis=1) for count in NEIGHBOURS]
        return np.stack(means)[:, of_row]
