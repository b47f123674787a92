"""The outer folds that params.yaml asks for: the very splits that scikit-learn gives.

The two usual kinds are dealt in NumPy, since importing scikit-learn takes a second.
"""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, require_choice
from oofstack.problem.folds import Blocks, Folds, Split, Structure
from oofstack.problem.task import Target
from oofstack.settings.sections import FoldSettings

LEAST_FIT_SHARE = 0.1


def make_folds(
    settings: FoldSettings, train: pd.DataFrame, structure: Structure, target: Target, y: Array
) -> Folds:
    with blaming(f"folds: making {settings.kind} folds"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        proposed = [Split(*map(np.sort, s)) for s in _splits(settings, train, structure, target, y)]
    if not proposed or min(len(split.fit) for split in proposed) < 2:
        raise UserError(f"folds: {len(y)} training rows are too few for these folds.")
    if min(len(split.predict) for split in proposed) == 0:
        raise UserError(f"folds: there are too few rows or groups to fill {settings.n} folds.")
    return Folds(_kept_apart(proposed, structure), len(y), structure, settings.seed)


def _splits(
    settings: FoldSettings, train: pd.DataFrame, structure: Structure, target: Target, y: Array
) -> Iterable[tuple[Array, Array]]:
    if settings.column is not None:
        require_choice(settings.column, list(train), "column", "folds.column")
        return _own_folds(train[settings.column], structure)
    if structure.times is not None:
        return _forward(settings, structure.times)
    if settings.kind == "holdout":
        return _holdout(settings, y if target.classes else None, len(y), structure.groups)
    strata = y if target.classes else _quantile_bins(y, settings.n)
    return _rotating(settings, strata, structure.groups)


def _kept_apart(splits: list[Split], structure: Structure) -> list[Split]:
    """Where settings are combined, a fold gives up the fit rows that would break any of them."""
    kept = [Split(structure.apart(fit, structure.take(rows)), rows) for fit, rows in splits]
    most, before = (max(len(split.fit) for split in each) for each in (kept, splits))
    if most < max(2, LEAST_FIT_SHARE * before):
        rules = {"from other groups": structure.groups, "earlier": structure.times}
        wanted = " and ".join(rule for rule, given in rules.items() if given is not None)
        raise UserError(
            f"folds: no fold has more than {most:,} rows to learn from that are {wanted} than "
            "the rows it predicts. Remove `group:`, `time:` or `column:`."
        )
    return [split for split in kept if len(split.fit) >= 2]


def _quantile_bins(y: Array, folds: int) -> Array:
    bins = min(10, max(1, len(y) // (2 * folds)))
    return np.argsort(np.argsort(y, kind="stable")) * bins // len(y)


def _own_folds(column: pd.Series, structure: Structure) -> list[Split]:
    if column.hasnans:
        raise UserError(f"column {column.name!r} is blank in row {column.isna().argmax() + 1}.")
    codes, values = pd.factorize(column, sort=True)
    if not 2 <= len(values) <= 100:
        raise UserError(f"column {column.name!r} has {len(values)} values; 2 to 100 are needed.")
    never_predicted = (column == -1).to_numpy()  # As in scikit-learn's PredefinedSplit.
    if structure.times is not None:
        never_predicted = never_predicted | np.isnan(structure.times)
    return Blocks(np.where(never_predicted, -1, codes)).splits()


def _forward(settings: FoldSettings, times: Array) -> list[Split]:
    if settings.horizon is not None:
        return _windows(settings, settings.horizon, times)
    moments = np.arange(np.nanmax(times) + 1)
    if settings.kind == "holdout":
        cut = len(moments) - max(1, round(len(moments) * settings.fraction))
        windows = [(moments[: max(cut - settings.gap, 0)], moments[cut:])]
    else:
        windows = _splitter("TimeSeriesSplit")(settings.n, gap=settings.gap).split(moments)
    return [Split(*(np.flatnonzero(np.isin(times, part)) for part in pair)) for pair in windows]


def _windows(settings: FoldSettings, horizon: int, times: Array) -> list[Split]:
    """The last few of test's shape, but for any with no rows or with nothing before it."""
    starts = np.nanmax(times) + 1 - horizon * np.arange(settings.n, 0, -1)
    splits = (
        Split(
            np.flatnonzero(times < start - settings.gap),
            np.flatnonzero((times >= start) & (times < start + horizon)),
        )
        for start in starts
    )
    return [split for split in splits if len(split.fit) > 1 and len(split.predict)]


def _holdout(
    settings: FoldSettings, classes: Array | None, rows: int, groups: Array | None
) -> Iterable[tuple[Array, Array]]:
    if groups is not None:
        splitter = _splitter("GroupShuffleSplit")
    elif classes is not None and np.unique(classes, return_counts=True)[1].min() > 1:
        splitter = _splitter("StratifiedShuffleSplit")
    else:
        splitter = _splitter("ShuffleSplit")
    made = splitter(settings.repeats, test_size=settings.fraction, random_state=settings.seed)
    return list(made.split(np.zeros(rows), classes, groups))


def _rotating(
    settings: FoldSettings, strata: Array, groups: Array | None
) -> Iterable[tuple[Array, Array]]:
    # The repeats share one generator, as in scikit-learn's repeated splitters.
    random = np.random.RandomState(settings.seed)
    strata = (
        pd.factorize(strata)[0] if groups is None else np.unique(strata, return_inverse=True)[1]
    )
    for _ in range(settings.repeats):
        if groups is None:
            deal = _dealt if settings.kind == "plain" else _dealt_by_stratum
            fold_of = deal(strata, settings.n, random)
            for fold in range(settings.n):
                yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        else:
            name = "GroupKFold" if settings.kind == "group" else "StratifiedGroupKFold"
            splitter = _splitter(name)(settings.n, shuffle=True, random_state=random)
            yield from splitter.split(strata, strata, groups)


def _dealt(strata: Array, folds: int, random: np.random.RandomState) -> Array:
    fold_of = np.empty(len(strata), int)
    fold_of[random.permutation(len(strata))] = np.sort(np.arange(len(strata)) % folds)
    return fold_of


def _dealt_by_stratum(strata: Array, folds: int, random: np.random.RandomState) -> Array:
    """Strata are dealt round the folds one after another, and each one's places are shuffled."""
    fold_of = np.empty(len(strata), int)
    dealt = 0
    for stratum, size in enumerate(np.bincount(strata).tolist()):
        fold_of[strata == stratum] = random.permutation(np.sort((dealt + np.arange(size)) % folds))
        dealt += size
    return fold_of


def _splitter(name: str) -> Any:
    from sklearn import model_selection

    return getattr(model_selection, name)
