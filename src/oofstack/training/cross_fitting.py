"""Cross-fitting a step, so that no row's values come from its own label."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.training.alignment import Made, tidied, transformed
from oofstack.training.step import Labels, Step

Pieces = list[tuple[Array, Any]]
"""Values, each for the rows at some positions."""


def cross_fitted(
    step: Step, frame: pd.DataFrame, labels: Labels, otherwise: Callable[[str], Any]
) -> tuple[Made, list[str]]:
    """Its columns and those it drops. The step ends up having learnt from all the rows.

    `otherwise` gives a column for the rows that it has no values for, such as the earliest.
    """
    rows = step.encode(frame.copy(deep=False))

    def columns(learnt: Step, positions: Array) -> tuple[Made, list[str]]:
        return transformed(learnt, _take(rows, positions), _take(frame, positions))

    parts: Pieces = []
    for fit, predict in labels.splits:
        fresh = copy.deepcopy(step, {id(step.provided): step.provided})
        fresh.learn(_take(rows, fit), pd.Series(labels.y[fit]))
        parts.append((predict, columns(fresh, predict)[0]))
    first = _others(parts, len(frame))
    if step.has_prior and len(first):
        parts.append((first, columns(step, first)[0]))
    step.learn(rows, pd.Series(labels.y, copy=True))
    sample, dropped = columns(step, np.arange(min(len(frame), 50)))
    crossed = {}
    for name in dict.fromkeys([*sample, *(name for _, made in parts for name in made)]):
        pieces = [(positions, made[name]) for positions, made in parts if name in made]
        crossed[name] = _pieced_together(pieces, otherwise(name))
    return crossed, dropped


def _others(pieces: Pieces, rows: int) -> Array:
    """The positions that no piece has."""
    left = np.ones(rows, bool)
    for positions, _ in pieces:
        left[positions] = False
    return np.flatnonzero(left)


def _pieced_together(pieces: Pieces, otherwise: Any) -> Any:
    """One column from values for some of its positions, and `otherwise` for the rest."""
    if all(isinstance(each, np.ndarray) for each in (otherwise, *(piece for _, piece in pieces))):
        column = otherwise.astype(np.result_type(otherwise, *(piece for _, piece in pieces)))
        for rows, piece in pieces:
            column[rows] = piece
        return column
    known = [pd.Series(piece).set_axis(rows) for rows, piece in pieces]
    rest = pd.Series(otherwise).iloc[_others(pieces, len(otherwise))].dropna()
    whole = pd.concat([*known, rest] if len(rest) or not known else known)
    return tidied(whole.reindex(range(len(otherwise))))


def _take(rows: Any, positions: Array) -> Any:
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[positions].reset_index(drop=True)
    return rows[positions]
