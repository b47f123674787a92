"""Looking rows up in an outside table, such as a Playground's original data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators
from oofstack.common.keys import Keys
from oofstack.fit_steps.outside_rows import OutsideRows
from oofstack.problem.folds import Structure
from oofstack.problem.task import Target
from oofstack.training.fit_step import FitStep, TrainingSide
from oofstack.training.step import Context, FrameChange

MOST_KEYS = 40
MOST_CLASSES = 4
SMOOTHING = 2


class LookUp(FitStep):
    """For each of a row's values, the table's mean target and its count of rows."""

    def __init__(self, table: str) -> None:
        self.tables = [table]

    def change(self, side: TrainingSide) -> TrainingSide:
        table: OutsideRows = self.provided[self.tables[0]]
        # A fit row's copy would show it its own label, which no held-out row can see.
        rows = table.apart_from([*side.unseen, (side.rows.frames, Structure())])
        frame = table.frames[side.features].iloc[rows]
        y = side.task.to_model_scale(table.ys[side.task.target.name][rows])
        names = [name for name in table.compared if name in frame][:MOST_KEYS]
        columns = OutsideMeans(self.tables[0], frame, y, side.task.target, names if len(y) else [])
        return replace(side, steps=[*side.steps, columns])


class OutsideMeans(FrameChange):
    def __init__(
        self, file: str, frame: pd.DataFrame, y: Array, target: Target, names: Sequence[str]
    ) -> None:
        wanted = pd.DataFrame(indicators(y, target.width), columns=target.columns)
        wanted = wanted.iloc[:, :MOST_CLASSES] - wanted.iloc[:, :MOST_CLASSES].mean()
        self.file = file
        self.tables = {}
        for name in names:
            groups = wanted.groupby(Keys(frame)([name]))
            means = groups.sum().div(groups.size() + SMOOTHING, axis=0)
            self.tables[name] = means.add_prefix("mean ").assign(rows=groups.size())

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        return self.apply(frame)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        keys = Keys(frame)
        found = [
            table.reindex(keys([name]), fill_value=0)
            .astype(np.float32)
            .add_suffix(f" by {name} in {self.file}")
            .set_axis(frame.index)
            for name, table in self.tables.items()
        ]
        return pd.concat([frame, *found], axis=1)
