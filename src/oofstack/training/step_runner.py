"""Running any step: cross-fitting it if it sees labels, and fixing the columns that it makes."""

import copy
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming
from oofstack.training.alignment import as_columns, tidied
from oofstack.training.step import Context, FrameChange, Labels, Step

Made = dict[str, Any]
"""Columns by name, each a Series indexed from 0 or an array of floats."""


class StepRunner(FrameChange):
    def __init__(self, step: Step, label: str, is_users: bool = False) -> None:
        self.step = step.own_class_state()
        self.label = label
        self.is_users = is_users
        self.names: dict[str, str] = {}
        """For each column that the step returned when it was fitted, its name in the frame."""
        self.dropped: list[str] = []
        self.suspects: list[str] = []
        """What a user's step made or changed. These are compared between held-out and test rows."""
        self.training_rows: pd.DataFrame | None = None

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        step = self.step
        labels = context.labels
        with blaming(self.label):
            given = self._as_given(frame)
            context = replace(context, device=self.device(context.device))
            step.fit(given, context if step.screens else replace(context, labels=None))
            if step.sees == "nothing":
                made, dropped = _columns(step, step.encode(given.copy(deep=False)), given)
            else:
                made, dropped = self._cross_fitted(given, context.require_labels())
            changed = changed_columns(made, given) if step.replaces else list(made)
            _require_same_order(made, given, changed if step.replaces else [], context.id)
            _require_something_left(made, given, changed if step.replaces else [])
        self.names = _free_names(made, () if step.replaces else frame.columns)
        self.dropped = [name for name in dropped if name in frame and name != context.id]
        self.suspects = [self.names[name] for name in changed if self.is_users]
        if step.beside_training_rows and labels is not None:
            self.training_rows = frame  # Outside a fold, the workspace has them already.
        return self._joined(frame, made, len(given))

    def device(self, models: str) -> str:
        return models if models in self.step.devices else self.step.devices[0]

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        above = [] if self.training_rows is None else [self.training_rows]
        with blaming(self.label):
            given = self._as_given(pd.concat([*above, frame]) if above else frame)
            made, _ = _columns(self.step, self.step.encode(given.copy(deep=False)), given)
        return self._joined(frame, self._settled(made, given), len(given))

    def _settled(self, made: Made, frame: pd.DataFrame) -> Made:
        """The columns that it made when it was fitted, whichever it made of these rows."""
        return {
            name: made[name] if name in made else self._unmade(name, frame) for name in self.names
        }

    def _unmade(self, name: str, frame: pd.DataFrame) -> Any:
        """A column that the step left out for these rows stays as it was, or is blank."""
        if self.step.replaces and name in frame:
            return frame[name]
        return np.full(len(frame), np.nan, np.float32)

    def _cross_fitted(self, frame: pd.DataFrame, labels: Labels) -> tuple[Made, list[str]]:
        """No row's values come from its own label. A row with nothing to learn from gets none."""
        step = self.step
        rows = step.encode(frame.copy(deep=False))
        parts: list[tuple[Array, Made]] = []
        for fit, predict in labels.splits:
            fresh = copy.deepcopy(step, {id(step.provided): step.provided})
            fresh.learn(_take(rows, fit), pd.Series(labels.y[fit]))
            parts.append((predict, _columns(fresh, _take(rows, predict), _take(frame, predict))[0]))
        first = _others(parts, len(frame))
        if step.has_prior and len(first):
            parts.append((first, _columns(step, _take(rows, first), _take(frame, first))[0]))
        step.learn(rows, pd.Series(labels.y, copy=True))
        some = np.arange(min(len(frame), 50))
        sample, dropped = _columns(step, _take(rows, some), _take(frame, some))
        crossed = {}
        for name in dict.fromkeys([*sample, *(name for _, made in parts for name in made)]):
            pieces = [(predict, made[name]) for predict, made in parts if name in made]
            crossed[name] = _pieced_together(pieces, self._unmade(name, frame))
        return crossed, dropped

    def _as_given(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.reset_index(drop=True)
        if self.step.takes_categories:
            return frame
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), str))

    def _joined(self, frame: pd.DataFrame, made: Made, rows: int) -> pd.DataFrame:
        """Of the `rows` that were made, the frame's are the last."""
        named = {self.names.get(name, name): column for name, column in made.items()}
        if gone := [name for name in (*self.dropped, *named) if name in frame]:
            frame = frame.drop(columns=gone)
        if not named:
            return frame
        new = pd.DataFrame(named, index=range(rows), copy=False).tail(len(frame))
        return pd.concat([frame, new.set_axis(frame.index)], axis=1)


def _columns(step: Step, rows: Any, frame: pd.DataFrame) -> tuple[Made, list[str]]:
    result = step.transform(rows)
    if step.replaces and isinstance(rows, pd.DataFrame) and rows.index.equals(frame.index):
        now = {name: rows[name] for name in rows.columns.intersection(frame.columns)[:5]}
        _require_same_order(now, frame, changed_columns(now, frame), None)  # Sorted in place?
    return as_columns(result, frame)


def _others(pieces: list[tuple[Array, Any]], rows: int) -> Array:
    """The positions that no piece has."""
    left = np.ones(rows, bool)
    for positions, _ in pieces:
        left[positions] = False
    return np.flatnonzero(left)


def _pieced_together(pieces: list[tuple[Array, Any]], otherwise: Any) -> Any:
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


def changed_columns(made: Made, given: pd.DataFrame) -> list[str]:
    return [n for n in made if n not in given or not given[n].equals(pd.Series(made[n]))]


def _take(rows: Any, positions: Array) -> Any:
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[positions].reset_index(drop=True)
    return rows[positions]


def _free_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    names = {name: name for name in wanted}
    for name in names:
        if name in present:
            others = (f"{name} ({number})" for number in count(2))
            names[name] = next(n for n in others if n not in present and n not in names)
    return names


def _require_same_order(
    made: Made, given: pd.DataFrame, changed: list[str], id_name: str | None
) -> None:
    """Sorting or merging and then resetting the index would part the rows from their labels."""
    moved = [n for n in changed if n in given and _is_shuffled(pd.Series(made[n]), given[n])]
    if id_name in moved or len(moved) > 1:
        raise UserError("it changed the order of the rows. Keep their index, or their order.")


def _require_something_left(made: Made, given: pd.DataFrame, changed: list[str]) -> None:
    for name in changed:
        if name in given and pd.isna(made[name]).all() and given[name].notna().any():
            raise UserError(
                f"it made the column {name!r} blank in every row. If it needs the target, "
                "give it `sees: labels`."
            )


def _is_shuffled(new: pd.Series, old: pd.Series) -> bool:
    ours, theirs = (pd.util.hash_pandas_object(each, index=False).to_numpy() for each in (new, old))
    return bool((ours != theirs).any() and (np.sort(ours) == np.sort(theirs)).all())
