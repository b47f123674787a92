"""Each row's group and time, as `folds:` in params.yaml declares them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.common.keys import Keys
from oofstack.problem.folds import Structure
from oofstack.problem.periods import Frequency, time_values
from oofstack.settings.fields import as_list
from oofstack.settings.sections import FoldSettings


def group_values(
    column: pd.Series, pattern: str | None = None, days: int | None = None
) -> pd.Series:
    """The column itself, the part of it that a pattern captures, or its run of so many days."""
    if pattern is not None:
        text = column.astype(str)
        return text.str.extract(pattern, expand=False).fillna(text)
    if days is None:
        return column
    if not types.is_datetime64_any_dtype(column):
        raise UserError(f"folds.days: column {column.name!r} holds no dates.")
    return (column - pd.Timestamp(0).as_unit("us")).dt.days // days


def twin_columns(train: pd.DataFrame, features: Sequence[str]) -> list[str]:
    """Without any that merely names each row, as a second id does."""

    def names_rows(column: pd.Series) -> bool:
        is_label = types.is_integer_dtype(column) or types.is_string_dtype(column)
        return bool(is_label and column.iloc[:2000].is_unique and column.is_unique)

    return [name for name in features if not names_rows(train[name])] or list(features)


def structure_of(settings: FoldSettings, train: pd.DataFrame, features: Sequence[str]) -> Structure:
    times = _times(settings, train, train) if settings.time else None
    return Structure(_groups(settings, train, features), times, settings.gap)


def structure_beside(
    settings: FoldSettings, train: pd.DataFrame, ours: Structure, rows: pd.DataFrame
) -> Structure:
    """For rows from outside train, whose structure is `ours`. One with no time counts as early."""
    groups = None if ours.groups is None else ours.groups.max() + 1 + np.arange(len(rows))
    if groups is not None and settings.group:
        own, theirs = (_declared_groups(settings, frame) for frame in (train, rows))
        code_of = pd.Series(ours.groups).groupby(own.to_numpy()).first()
        groups = theirs.map(code_of).fillna(pd.Series(groups)).to_numpy(int)
    times = None
    if settings.time:
        times = np.nan_to_num(_times(settings, train, rows), nan=-1 - settings.gap)
    return Structure(groups, times, settings.gap)


def _declared_groups(settings: FoldSettings, frame: pd.DataFrame) -> pd.Series:
    require_choice(settings.group, list(frame), "column", "folds.group")
    return group_values(frame[settings.group], settings.pattern, settings.days)


def _groups(settings: FoldSettings, train: pd.DataFrame, features: Sequence[str]) -> Array | None:
    twins = pd.factorize(Keys(train)(twin_columns(train, features)))[0] if settings.twins else None
    if settings.group is None:
        return twins
    codes: Array = pd.factorize(_declared_groups(settings, train), sort=True)[0]
    blank = np.flatnonzero(codes < 0)
    codes[blank] = codes.max() + 1 + np.arange(len(blank))  # A row with no group stands alone.
    return codes if twins is None else _linked(codes, twins)


def _linked(groups: Array, twins: Array) -> Array:
    """Groups that share a pair of twins become one."""
    from scipy.sparse import coo_array, csgraph

    size = 2 * len(groups)
    links = coo_array((np.ones(len(groups)), (groups, len(groups) + twins)), (size, size))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][groups])


def _times(settings: FoldSettings, train: pd.DataFrame, rows: pd.DataFrame) -> Array:
    """A time between two of train's ranks with the later one."""
    names = as_list(settings.time)
    if settings.frequency is not None:
        frequency = Frequency.written_as(settings.frequency)
        return frequency.periods(rows, names) - np.nanmin(frequency.periods(train, names))
    moments = np.unique(time_values(train, names).dropna())
    times = time_values(rows, names)
    return np.where(times.isna(), np.nan, np.searchsorted(moments, times.to_numpy()))
