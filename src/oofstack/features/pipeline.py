"""A feature set's steps: those fitted once on all rows, and those fitted inside each fold."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError, blaming
from oofstack.features.columns import is_date, is_number, with_columns
from oofstack.training.step import Context, Step

FLOAT32_INTEGERS = 2**24
LARGEST = 1e30


class Named(Step):
    """A step whose failures name it."""

    def __init__(self, step: Step, label: str) -> None:
        self.step, self.label = step, label
        self.sees_target, self.libraries = step.sees_target, step.libraries

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        with blaming(self.label):
            return self.step.fit(frame, context)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        with blaming(self.label):
            return self.step.apply(frame)


class Compact(Step):
    """Text becomes categories, numbered by frequency, and numbers become finite float32."""

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        self.columns, self.types = list(frame), dict[str, object]()
        for name in frame:
            column = frame[name]
            if name in context.hidden or is_date(column):
                continue
            if is_number(column):
                # Long integers are often codes, which float32 would merge.
                too_long = column.astype(float).abs().max() > FLOAT32_INTEGERS
                self.types[name] = np.float64 if too_long else np.float32
            else:
                levels = column.astype(str).value_counts().sort_index()
                ordered = levels.sort_values(ascending=False, kind="stable").index
                self.types[name] = pd.CategoricalDtype(ordered)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        if absent := [name for name in self.columns if name not in frame]:
            raise UserError(f"the steps made no column {absent[0]!r} for these rows.")
        columns = {name: self._compact(frame[name], self.types.get(name)) for name in self.columns}
        return pd.DataFrame(columns, index=frame.index, copy=False)

    @staticmethod
    def _compact(column: pd.Series, kind: object) -> object:
        if isinstance(kind, pd.CategoricalDtype):
            codes, values = pd.factorize(column)
            known = np.append(kind.categories.get_indexer(values.astype(str)), -1)
            return pd.Categorical.from_codes(known[codes], dtype=kind)
        if kind is None:
            return column
        return column.to_numpy(float, na_value=np.nan).clip(-LARGEST, LARGEST).astype(kind)


class ForLearner(Step):
    """The last step in every fold: only varying numbers and categories reach the learner."""

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.columns = [n for n in frame if n not in context.hidden and _varies(frame[n])]
        self.dates = [name for name in self.columns if is_date(frame[name])]
        self.loose = [n for n in self.columns if frame[n].dtype not in ("float32", "category")]
        self.compact = Compact()
        self.compact.learn(self._loose_columns(frame), context)
        return self.apply(frame)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self.loose:
            return frame[self.columns]
        tidy = self.compact.apply(self._loose_columns(frame))
        return with_columns(frame, dict(tidy.items()))[self.columns]

    def _loose_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        return with_columns(frame[self.loose], {name: days(frame[name]) for name in self.dates})


def days(dates: pd.Series) -> pd.Series:
    return (dates.dt.tz_localize(None) - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=1)


def _varies(column: pd.Series) -> bool:
    return any(part.nunique(dropna=False) > 1 for part in (column.iloc[:200], column))


def split_steps(steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """Steps before the first that sees the target are fitted once. The rest run in each fold."""
    once = list(takewhile(lambda step: not step.sees_target, steps))
    return [*once, Compact()], [*steps[len(once) :], ForLearner()]


def fit_steps(steps: Sequence[Step], frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    for step in steps:
        frame = step.fit(frame, context)
    return frame


def apply_steps(steps: Sequence[Step], frame: pd.DataFrame) -> pd.DataFrame:
    for step in steps:
        frame = step.apply(frame)
    return frame
