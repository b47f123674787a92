"""Running any step: cross-fitting it if it sees labels, and fixing the columns that it makes."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.errors import blaming
from oofstack.training.alignment import Made, require_sound_replacements, transformed
from oofstack.training.cross_fitting import cross_fitted
from oofstack.training.step import Context, FrameChange, Step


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
            gets_labels = step.screens or step.by_origin
            step.fit(given, context if gets_labels else replace(context, labels=None))
            if not self.is_cross_fitted:
                made, dropped = transformed(step, step.encode(given.copy(deep=False)), given)
            else:
                otherwise = partial(self._unmade, frame=given)
                made, dropped = cross_fitted(step, given, context.require_labels(), otherwise)
            changed = require_sound_replacements(made, given, context.id) if step.replaces else made
        if labels is not None:
            # Its categories may be numbered otherwise for other rows, so they are numbered later.
            made |= {
                name: made[name].astype(str) for name in made if made[name].dtype.name == "category"
            }
        self.names = _free_names(made, () if step.replaces else frame.columns)
        self.dropped = [name for name in dropped if name in frame and name != context.id]
        self.suspects = [self.names[name] for name in changed if self.is_users]
        if step.beside_training_rows and labels is not None:
            self.training_rows = frame  # Outside a fold, the workspace has them already.
        return self._joined(frame, made, len(given))

    @property
    def is_cross_fitted(self) -> bool:
        return self.step.sees != "nothing" and not self.step.by_origin

    def device(self, models: str) -> str:
        return models if models in self.step.devices else self.step.devices[0]

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        above = [] if self.training_rows is None else [self.training_rows]
        with blaming(self.label):
            given = self._as_given(pd.concat([*above, frame]) if above else frame)
            made, _ = transformed(self.step, self.step.encode(given.copy(deep=False)), given)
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


def _free_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    names = {name: name for name in wanted}
    for name in names:
        if name in present:
            others = (f"{name} ({number})" for number in count(2))
            names[name] = next(n for n in others if n not in present and n not in names)
    return names
