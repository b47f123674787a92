"""The ends of a feature set: compact columns to store, and the columns that a learner gets."""

import numpy as np
import pandas as pd

from oofstack.features.columns import days, is_date, is_number, is_text
from oofstack.training.step import Context, FrameChange

FLOAT32_INTEGERS = 2**24
LARGEST = 1e30


class Compact(FrameChange):
    """Text becomes categories, numbered by frequency, and numbers become finite float32."""

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.columns = list(frame)
        self.types = {
            name: _compact_type(column)
            for name, column in frame.items()
            if name not in context.hidden and not is_date(column)
        }
        return self.apply(frame)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {name: _as_type(frame[name], self.types.get(name)) for name in self.columns}
        return pd.DataFrame(columns, index=frame.index, copy=False)


class ForLearner(Compact):
    """The last link in every fold: only varying numbers and categories reach the learner."""

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.columns = [n for n in frame if n not in context.hidden and _varies(frame[n])]
        self.types = {
            name: _compact_type(frame[name])
            for name in self.columns
            if frame[name].dtype not in ("float32", "category")
        }
        return self.apply(frame)


def _compact_type(column: pd.Series) -> object:
    if is_text(column):
        levels = column.astype(str).value_counts().sort_index()
        return pd.CategoricalDtype(levels.sort_values(ascending=False, kind="stable").index)
    # Long integers are often codes, which float32 would merge.
    too_long = is_number(column) and column.astype(float).abs().max() > FLOAT32_INTEGERS
    return np.float64 if too_long else np.float32


def _as_type(column: pd.Series, kind: object) -> object:
    if kind is None:
        return column
    if isinstance(kind, pd.CategoricalDtype):
        codes, values = pd.factorize(column)
        known = np.append(kind.categories.get_indexer(values.astype(str)), -1)
        return pd.Categorical.from_codes(known[codes], dtype=kind)
    if not is_number(column) and not is_text(column):
        column = days(column)
    return column.to_numpy(float, na_value=np.nan).clip(-LARGEST, LARGEST).astype(kind)


def _varies(column: pd.Series) -> bool:
    return any(part.nunique(dropna=False) > 1 for part in (column.iloc[:200], column))
