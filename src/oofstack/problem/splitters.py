"""The outer folds that params.yaml asks for: the very splits that scikit-learn gives."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn import model_selection as selection

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, require_choice
from oofstack.problem.folds import Blocks, Folds, Split, Structure
from oofstack.problem.task import Target
from oofstack.settings.sections import FoldSettings


def make_folds(settings: FoldSettings, train: pd.DataFrame, target: Target, y: Array) -> Folds:
    structure = Structure(_codes(train, settings.group, "group"), _times(train, settings.time))
    strata = y if target.classes else _quantile_bins(y, settings.n)
    with blaming(f"folds: making {settings.kind} folds"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        if (own := _codes(train, settings.column, "column")) is not None:
            splits: Iterable[tuple[Array, Array]] = _own_folds(own, train[settings.column])
        elif structure.times is not None:
            splits = _forward(settings, structure.times)
        elif settings.kind == "holdout":
            splits = _holdout(settings, y if target.classes else None, len(y), structure.groups)
        else:
            splits = _rotating(settings, strata, structure.groups)
        made = [Split(np.sort(fit), np.sort(predict)) for fit, predict in splits]
    if not made or min(len(split.fit) for split in made) < 2:
        raise UserError(f"folds: {len(y)} training rows are too few for these folds.")
    if min(len(split.predict) for split in made) == 0:
        raise UserError(f"folds: there are too few groups to fill {settings.n} folds.")
    return Folds(made, len(y), structure, settings.seed)


def _codes(train: pd.DataFrame, column: str | None, key: str) -> Array | None:
    if column is None:
        return None
    require_choice(column, list(train), "column", f"folds.{key}")
    blank = np.flatnonzero(train[column].isna())
    if len(blank) and key != "group":
        raise UserError(f"folds.{key}: column {column!r} is blank in training row {blank[0] + 1}.")
    codes: Array = pd.factorize(train[column], sort=True)[0]
    codes[blank] = codes.max() + 1 + np.arange(len(blank))  # A row with no group stands alone.
    return codes


def _times(train: pd.DataFrame, column: str | None) -> Array | None:
    codes = _codes(train, column, "time")
    if codes is not None and pd.api.types.is_string_dtype(train[column]):
        raise UserError(f"folds.time: column {column!r} holds text, not dates or numbers.")
    return codes


def _quantile_bins(y: Array, folds: int) -> Array:
    bins = min(10, max(1, len(y) // (2 * folds)))
    return np.argsort(np.argsort(y, kind="stable")) * bins // len(y)


def _own_folds(codes: Array, column: pd.Series) -> list[Split]:
    if not 2 <= codes.max() + 1 <= 100:
        raise UserError(
            f"column {column.name!r} has {codes.max() + 1} values; 2 to 100 are needed."
        )
    never_predicted = (column == -1).to_numpy()  # As in scikit-learn's PredefinedSplit.
    return [s for s in Blocks(codes, False).splits() if not never_predicted[s.predict[0]]]


def _forward(settings: FoldSettings, times: Array) -> list[Split]:
    moments = np.arange(times.max() + 1)
    if settings.kind == "holdout":
        cut = len(moments) - max(1, round(len(moments) * settings.fraction))
        windows = [(moments[: max(cut - settings.gap, 0)], moments[cut:])]
    else:
        windows = selection.TimeSeriesSplit(settings.n, gap=settings.gap).split(moments)
    return [Split(*(np.flatnonzero(np.isin(times, part)) for part in pair)) for pair in windows]


def _holdout(
    settings: FoldSettings, classes: Array | None, rows: int, groups: Array | None
) -> Iterable[tuple[Array, Array]]:
    if groups is not None:
        splitter = selection.GroupShuffleSplit
    elif classes is not None and np.unique(classes, return_counts=True)[1].min() > 1:
        splitter = selection.StratifiedShuffleSplit
    else:
        splitter = selection.ShuffleSplit
    made = splitter(settings.repeats, test_size=settings.fraction, random_state=settings.seed)
    return list(made.split(np.zeros(rows), classes, groups))


def _rotating(
    settings: FoldSettings, strata: Array, groups: Array | None
) -> Iterable[tuple[Array, Array]]:
    splitter = {
        "plain": selection.KFold,
        "stratified": selection.StratifiedKFold,
        "group": selection.GroupKFold,
        "stratified_group": selection.StratifiedGroupKFold,
    }[settings.kind]
    # The repeats share one generator, as in scikit-learn's repeated splitters.
    random = np.random.RandomState(settings.seed)
    strata = np.unique(strata, return_inverse=True)[1]
    for _ in range(settings.repeats):
        made = splitter(settings.n, shuffle=True, random_state=random)
        yield from made.split(strata, strata, groups)
