"""Features for rows that have a latitude and a longitude."""

import re
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.common.errors import UserError
from oofstack.features.columns import ColumnStep, is_number, named, visible
from oofstack.features.lookups import TargetColumns
from oofstack.training.step import Columns, Context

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

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.places = find_places(frame, context, self.columns)

    def transform(self, frame: pd.DataFrame) -> Columns:
        return {
            f"{north} & {east} turned {angle}": (
                frame[north] * np.cos(np.radians(angle)) + frame[east] * np.sin(np.radians(angle))
            )
            for north, east in self.places
            for angle in (30, 60, 120, 150)
        }


class Nearby(ColumnStep):
    """The target's mean over the nearest rows."""

    sees = "labels"
    screens = True
    libraries = ("scipy.spatial",)

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.wanted = TargetColumns(context.require_labels())
        self.places = find_places(frame, context, self.columns)

    def encode(self, frame: pd.DataFrame) -> Array:
        """(rows, places, 2)."""
        points = frame[[name for place in self.places for name in place]].to_numpy(float)
        return np.nan_to_num(points, nan=1000).reshape(len(frame), len(self.places), 2)

    def learn(self, rows: Array, y: pd.Series) -> None:
        self.maps = [_Map(points, self.wanted(y)) for points in rows.swapaxes(0, 1)]

    def transform(self, rows: Array) -> Columns:
        new: dict[str, Array] = {}
        for place, known, points in zip(self.places, self.maps, rows.swapaxes(0, 1), strict=True):
            for count, means in zip(NEIGHBOURS, known.means(points), strict=True):
                new |= self.wanted.named(f"target of {count} nearest by {' & '.join(place)}", means)
        return new


class _Map:
    def __init__(self, points: Array, wanted: Array) -> None:
        from scipy.spatial import KDTree

        kept = sample_rows(len(points), MOST_POINTS)
        self.tree = KDTree(points[kept])
        self.wanted = wanted[kept].astype(np.float32)

    def means(self, points: Array) -> Array:
        """Shaped (neighbourhood sizes, rows, target columns)."""
        distinct, of_row = np.unique(points @ [1, 1j], return_inverse=True)
        ranks = np.arange(1, min(max(NEIGHBOURS), len(self.wanted)) + 1)
        nearest = self.tree.query(np.column_stack([distinct.real, distinct.imag]), ranks)[1]
        means = [self.wanted[nearest[:, :count]].mean(axis=1) for count in NEIGHBOURS]
        return np.stack(means)[:, of_row]
