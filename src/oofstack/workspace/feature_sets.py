"""Fitting, storing and applying the part of a feature set that never sees the target."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from oofstack.common.files import read_pickle, write_pickle
from oofstack.data.reading import read_table
from oofstack.data.schema import typed_alone
from oofstack.features import expand, make_step
from oofstack.features.pipeline import Named, apply_steps, fit_steps, split_steps
from oofstack.features.user.handover import Shelf
from oofstack.settings import graph
from oofstack.settings.sections import Settings
from oofstack.training.step import Context, Step
from oofstack.workspace.store import Store, write_frame


@dataclass(frozen=True)
class FittedSteps:
    steps: Sequence[Step]
    shelf: Shelf
    """Stored without its tables, so that new rows meet the tables as they are by then."""


@dataclass
class FeatureSets:
    store: Store
    settings: Settings
    in_memory: dict[str, tuple[FittedSteps, pd.DataFrame]] = field(default_factory=dict)
    """Sets that were fitted in this process. Any other is read from its stage's folder."""

    @property
    def hidden(self) -> frozenset[str]:
        data = self.settings.data
        return frozenset(filter(None, [data.id, *data.withhold, self.settings.folds.column]))

    def _steps(self, name: str, in_folds: bool) -> FittedSteps:
        shelf: Shelf = {}
        steps, tables = [], []
        for owner in graph.feature_lineage(self.settings, name):
            for call in expand(self.settings.features[owner].steps, owner):
                step = make_step(call, f"features.{owner}.steps", shelf)
                steps.append(Named(step, f"feature set {owner!r}, step {call.name}"))
                tables.append(graph.tables_named([call]))
        once, per_fold = split_steps(steps)
        own = tables[len(once) - 1 :] if in_folds else tables[: len(once) - 1]
        shelf |= {file: self._table(file) for files in own for file in files}
        return FittedSteps(per_fold if in_folds else once, shelf)

    def _table(self, file: str) -> pd.DataFrame:
        return typed_alone(read_table(self.store.paths.raw / file), self.store.schema)

    def fold_steps(self, name: str) -> Sequence[Step]:
        return self._steps(name, in_folds=True).steps

    def fit(self, name: str) -> None:
        train, test = self.store.rows
        fitted = self._steps(name, in_folds=False)
        context = Context(self.hidden, len(train), self.settings.data.id)
        both = pd.concat([train, test], ignore_index=True)
        self.in_memory[name] = fitted, fit_steps(fitted.steps, both, context)

    def write(self, name: str) -> None:
        fitted, frame = self.in_memory.pop(name)
        write_frame(self.store.paths.features / name / "table.arrow", frame)
        fitted.shelf.update(dict.fromkeys(fitted.shelf))
        write_pickle(self.store.paths.features / name / "steps.pkl", fitted)

    def frames(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Train's rows and test's."""
        paths, rows = self.store.paths, len(self.store.ys[0])
        if name in self.in_memory:
            frame = self.in_memory[name][1]
        else:
            frame = pd.read_feather(paths.built(paths.features / name / "table.arrow"))
        return frame.iloc[:rows], frame.iloc[rows:].reset_index(drop=True)

    def apply(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` are typed, and have at least test's columns."""
        paths = self.store.paths
        if name in self.in_memory:
            fitted = self.in_memory[name][0]
        else:
            fitted = read_pickle(paths.built(paths.features / name / "steps.pkl"))
            fitted.shelf.update({file: self._table(file) for file in fitted.shelf})
        return apply_steps(fitted.steps, rows[self.store.record["features"]])
