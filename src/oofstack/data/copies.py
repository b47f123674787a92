"""Whether another table holds the competition's own rows, exactly or after some cleaning."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.common.keys import Keys, fingerprints

PROBES = 600
MOST_CELLS = 10_000_000
MUCH_NEARER = 0.2
"""A row has a copy if its nearest row is this share as far as the next nearest."""
MOST_OF_THEM = 0.3

TRAINS = "it has train's own rows, and would give their labels away"
TESTS = "it has the labels of test's own rows"


def own_rows_in(table: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    """The objection, if any. An honest table is no nearer to train than to test."""
    names = [name for name in train if name in table]
    of_table, of_train, of_test = Keys(table), Keys(train), Keys(test)

    def among(keys: Keys, others: Keys, columns: list[str]) -> Array:
        return np.asarray(pd.Series(keys(columns)).isin(others(columns)))

    if among(of_test, of_table, names).mean() > among(of_test, of_train, names).mean() + 0.2:
        return TESTS
    for columns in [*_parts(names), *([name] for name in names[:100])]:
        if _is_more_often(among(of_train, of_table, columns), among(of_test, of_table, columns)):
            return TRAINS
    trains, tests = (frame.iloc[sample_rows(len(frame), PROBES)] for frame in (train, test))
    for columns in _parts(names):
        theirs, ours, in_train, in_test = (
            _points(frame[columns], trains) for frame in (table, train, trains, tests)
        )
        copied, answered = _has_copy(in_train, theirs), _has_copy(in_test, theirs)
        if _is_more_often(copied, answered):
            return TRAINS
        if _is_more_often(answered, copied):
            return TESTS
        if answered.mean() > _has_copy(in_test, ours).mean() + MOST_OF_THEM:
            return TESTS
    return None


def _parts(names: list[str]) -> Iterator[list[str]]:
    """Cleaning seldom changes every column."""
    half = (len(names) + 1) // 2
    yield from (names, names[:half], names[-half:], names[::2], names[1::2] or names)


def _is_more_often(first: Array, second: Array) -> bool:
    share = np.append(first, second).mean()
    error = np.sqrt(share * (1 - share) * (1 / len(first) + 1 / len(second)))
    return bool(first.mean() - second.mean() > 0.002 + 3.5 * error)


def _points(frame: pd.DataFrame, like: pd.DataFrame) -> Array:
    """Numbers in units of their spread. Any other value has an arbitrary place of its own."""
    columns = []
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            usual = like[name].astype(float)
            scaled = (column.astype(float) - usual.median()) / (usual.std() or 1)
            columns.append(scaled.fillna(0).clip(-20, 20).to_numpy())
        else:
            columns.append(4 * (fingerprints(column) / 2**64))
    return np.column_stack(columns)


def _has_copy(points: Array, known: Array) -> Array:
    if len(known) < 2:
        return np.zeros(len(points), bool)
    squares = np.square(known).sum(axis=1)
    found = []
    for some in np.array_split(points, len(points) * len(known) // MOST_CELLS + 1):
        distances = squares - 2 * some @ known.T
        nearest = distances.min(axis=1)
        distances[np.arange(len(some)), distances.argmin(axis=1)] = np.inf
        own = np.square(some).sum(axis=1)
        found.append(nearest + own + 1e-9 < MUCH_NEARER**2 * (distances.min(axis=1) + own))
    return np.concatenate(found)
