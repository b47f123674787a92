"""Features from how often values occur, or are absent."""

import re

import numpy as np
import pandas as pd

from oofstack.common.keys import Keys
from oofstack.features.columns import (
    ColumnStep,
    Combinations,
    glimpse,
    is_number,
    is_text,
    named,
    room,
    visible,
)
from oofstack.features.lookups import count_lookup, title
from oofstack.settings.fields import as_list
from oofstack.training.step import Columns, Context

CODE_NAME = re.compile(r"(?i:code|zip|postal|(?:^|[\W_])id$)|[a-z]I[Dd]$")
LEAST_LEVELS = 10


class Counts(ColumnStep):
    """How many rows of train and test share a value, a combination of values, or the whole row."""

    def __init__(self, columns: Combinations = None) -> None:
        self.columns = columns

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        if self.columns is not None:
            combinations = [named(frame, names) for names in as_list(self.columns)]
        else:
            names = visible(frame, context)
            repeating = [[name] for name in names if _is_worth_counting(frame[name])]
            combinations = [*repeating[: room(frame, 40)], *([names] if len(names) > 3 else [])]
        keys = Keys(frame)
        self.lookups = []
        for names in combinations:
            counts = count_lookup(keys(names))
            if self.columns is not None or counts.values[:-1].sum() > 0.005 * len(frame):
                self.lookups.append((names, counts))

    def transform(self, frame: pd.DataFrame) -> Columns:
        keys = Keys(frame)
        return {f"count of {title(names)}": count(keys(names)) for names, count in self.lookups}


def _is_worth_counting(column: pd.Series) -> bool:
    return is_text(column) and glimpse(column).nunique() >= LEAST_LEVELS


class MissingPattern(ColumnStep):
    """How many values a row lacks, and which."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.names = self.choose(frame, context, lambda column: 0 < column.count() < len(column))

    def transform(self, frame: pd.DataFrame) -> Columns:
        if len(self.names) < 2:
            return {}
        blank = frame[self.names].isna()
        codes, patterns = pd.factorize(Keys(blank)(self.names))
        pattern = pd.Categorical.from_codes(codes, patterns.astype(str))
        return {"missing values": blank.sum(axis=1), "missing pattern": pattern}


class IntegerCategories(ColumnStep):
    """Adds, as a category, each column of integers that look like codes rather than amounts."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.names = self.choose(frame, context, _holds_codes)[: room(frame, 60)]

    def transform(self, frame: pd.DataFrame) -> Columns:
        new = {}
        for name in self.names:
            codes, values = pd.factorize(frame[name])
            spelt = pd.Index(values.astype(float) if is_number(frame[name]) else values).astype(str)
            new[f"{name} as category"] = pd.Categorical.from_codes(codes, spelt)
        return new


def _holds_codes(column: pd.Series) -> bool:
    if not is_number(column):
        return False
    values = glimpse(column).astype(float)
    distinct = values.unique()
    if not 3 <= len(distinct) <= len(values) / 3 or (distinct % 1 != 0).any():
        return False
    # Amounts crowd together or are round. Codes are long, of like length, and far apart.
    scattered = np.median(np.diff(np.sort(distinct))) > 50 and np.mean(distinct % 5 == 0) < 0.5
    return bool(CODE_NAME.search(str(column.name)) or (scattered and distinct.min() >= 1000))
