"""The ends of a feature set: compact columns to store, and the columns that a learner gets."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.keys import fingerprints
from oofstack.features.columns import days, is_date, is_number, is_prose, is_text
from oofstack.training.step import Context, FrameChange

FLOAT32_INTEGERS = 2**24
LARGEST = 1e30


class Compact(FrameChange):
    """Text becomes categories, numbered by frequency, and numbers become finite float32."""

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.columns = list(frame)
        typed = [name for name in frame if name not in context.hidden and not is_date(frame[name])]
        return self._fit_types(frame, typed)

    def _fit_types(self, frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        self.types = {name: _compact_type(frame[name]) for name in names}
        compact = self.apply(frame)
        for name, kind in self.types.items():
            is_category = isinstance(kind, pd.CategoricalDtype)
            if is_category and (2 * len(kind.categories) > len(frame) or is_prose(frame[name])):
                self.types[name] = OpenLevels(kind.categories)
        return compact

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self.types:
            return frame[self.columns]
        typed = {name: _as_type(frame[name], kind) for name, kind in self.types.items()}
        parts = [frame.drop(columns=list(typed)), pd.DataFrame(typed, frame.index, copy=False)]
        return pd.concat(parts, axis=1)[self.columns]


class OpenLevels:
    """For names and sentences. New ones are kept, since later steps read them.

    The known ones are stored as hashes, or every model would hold a copy of the column.
    """

    def __init__(self, levels: pd.Index) -> None:
        self.hashes = fingerprints(levels.to_series())

    def __call__(self, column: pd.Series) -> pd.Categorical:
        of_row, values = pd.factorize(column.astype(str))
        codes = pd.Index(self.hashes).get_indexer(fingerprints(values.to_series()))
        codes[codes < 0] = len(self.hashes) + np.arange((codes < 0).sum())
        # A level that these rows lack only holds its code's place.
        size = max(len(self.hashes), codes.max(initial=0) + 1)
        levels = np.array(
            [f"\N{OBJECT REPLACEMENT CHARACTER}{code}" for code in range(size)], object
        )
        levels[codes] = values
        return pd.Categorical.from_codes(np.append(codes, -1)[of_row], pd.Index(levels, dtype=str))


class ForLearner(Compact):
    """The last link in every fold: only varying numbers and categories reach the learner."""

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.columns = [n for n in frame if n not in context.hidden and _varies(frame[n])]
        loose = [name for name in self.columns if frame[name].dtype not in ("float32", "category")]
        return self._fit_types(frame, loose)


def _compact_type(column: pd.Series) -> Any:
    if is_text(column):
        levels = column.astype(str).value_counts().sort_index()
        return pd.CategoricalDtype(levels.sort_values(ascending=False, kind="stable").index)
    # Long integers are often codes, which float32 would merge.
    too_long = is_number(column) and column.astype(float).abs().max() > FLOAT32_INTEGERS
    return np.float64 if too_long else np.float32


def _as_type(column: pd.Series, kind: object) -> object:
    if isinstance(kind, OpenLevels):
        return kind(column)
    if isinstance(kind, pd.CategoricalDtype):
        codes, values = pd.factorize(column)
        known = np.append(kind.categories.get_indexer(values.astype(str)), -1)
        return pd.Categorical.from_codes(known[codes], dtype=kind)
    if not is_number(column) and not is_text(column):
        column = days(column)
    return column.to_numpy(float, na_value=np.nan).clip(-LARGEST, LARGEST).astype(kind)


def _varies(column: pd.Series) -> bool:
    return len(column.array[:200].unique()) > 1 or len(column.array.unique()) > 1
