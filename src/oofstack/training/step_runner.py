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
from oofstack.training.alignment import as_columns
from oofstack.training.step import Context, FrameChange, Labels, Step


class StepRunner(FrameChange):
    def __init__(self, step: Step, label: str, is_users: bool = False) -> None:
        self.step = step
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
                made, dropped = self._columns(step, step.encode(given.copy(deep=False)), given)
            else:
                made, dropped = self._cross_fitted(given, context.require_labels())
            if step.replaces:
                _require_same_order(made, given, context.id)
        self.names = _free_names(made, () if step.replaces else frame.columns)
        self.dropped = [name for name in dropped if name in frame and name != context.id]
        if self.is_users:
            changed = (n for n in made if n not in given or not made[n].equals(given[n]))
            self.suspects = [self.names[name] for name in changed]
        if step.beside_training_rows and labels is not None:
            self.training_rows = frame  # Outside a fold, the workspace has them already.
        return self._joined(frame, made)

    def device(self, models: str) -> str:
        return models if models in self.step.devices else self.step.devices[0]

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        above = [] if self.training_rows is None else [self.training_rows]
        with blaming(self.label):
            given = self._as_given(pd.concat([*above, frame]) if above else frame)
            made, _ = self._columns(self.step, self.step.encode(given.copy(deep=False)), given)
        return self._joined(frame, self._completed(made, self.names, given).tail(len(frame)))

    def _cross_fitted(self, frame: pd.DataFrame, labels: Labels) -> tuple[pd.DataFrame, list[str]]:
        """No row's values come from its own label. A row with nothing to learn from gets none."""
        step = self.step
        rows = self.step.encode(frame.copy(deep=False))
        parts = []
        left = np.ones(len(frame), bool)
        for fit, predict in labels.splits:
            fresh = copy.deepcopy(step, {id(step.provided): step.provided})
            fresh.learn(_take(rows, fit), pd.Series(labels.y[fit]))
            made, _ = self._columns(fresh, _take(rows, predict), _take(frame, predict))
            parts.append(made.set_axis(predict))
            left[predict] = False
        step.learn(rows, pd.Series(labels.y, copy=True))
        some = np.arange(min(len(frame), 50))
        sample, dropped = self._columns(step, _take(rows, some), _take(frame, some))
        names = dict.fromkeys(name for part in (sample, *parts) for name in part)
        if left.any():
            parts.append(sample.iloc[:0, :0].reindex(np.flatnonzero(left)))
        crossed = pd.concat([self._completed(part, names, frame) for part in parts]).sort_index()
        return crossed.infer_objects(), dropped

    def _as_given(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.reset_index(drop=True)
        if self.step.takes_categories:
            return frame
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), str))

    @staticmethod
    def _columns(step: Step, rows: Any, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        return as_columns(step.transform(rows), frame)

    def _completed(
        self, made: pd.DataFrame, names: Collection[str], frame: pd.DataFrame
    ) -> pd.DataFrame:
        """A column that the step left out for these rows stays as it was, or is blank."""
        kept = [name for name in names if name not in made and name in frame and self.step.replaces]
        return made.join(frame[kept]).reindex(columns=list(names))

    def _joined(self, frame: pd.DataFrame, made: pd.DataFrame) -> pd.DataFrame:
        made = made.rename(columns=self.names).set_axis(frame.index)
        gone = [name for name in (*self.dropped, *made) if name in frame]
        return pd.concat([frame.drop(columns=gone), made], axis=1)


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


def _require_same_order(made: pd.DataFrame, given: pd.DataFrame, id_name: str | None) -> None:
    """Sorting or merging and then resetting the index would part the rows from their labels."""
    shared = [name for name in made if name in given and not made[name].equals(given[name])]
    moved = [name for name in shared if _is_shuffled(made[name], given[name])]
    if id_name in moved or len(moved) > 1:
        raise UserError("it changed the order of the rows. Keep their index, or their order.")


def _is_shuffled(new: pd.Series, old: pd.Series) -> bool:
    ours, theirs = (pd.util.hash_pandas_object(each, index=False).to_numpy() for each in (new, old))
    return bool((ours != theirs).any() and (np.sort(ours) == np.sort(theirs)).all())
