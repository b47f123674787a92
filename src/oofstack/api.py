"""A workspace as a notebook sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.common.formatting import figure
from oofstack.data.reading import from_frame, read_table
from oofstack.ensemble.outside_pair import FOLD, as_table, checked_pair
from oofstack.pipeline.checks import check_names, check_settings
from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.pipeline.specs import Specs
from oofstack.problem.noise import Estimate
from oofstack.problem.pair import Pair, write_frames
from oofstack.report.leaderboard import describe
from oofstack.settings.fields import Entries
from oofstack.settings.sections import FeatureSet, Model
from oofstack.settings.validation import parse
from oofstack.training.loop import cross_validate
from oofstack.training.progress import Progress
from oofstack.workers import machine
from oofstack.workers.pool import in_this_process
from oofstack.workspace import predictions
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.editing import add_model
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import ModelResult, pair_of
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store

Predictions: TypeAlias = Array | pd.Series | pd.DataFrame


@dataclass(frozen=True, repr=False)
class Attempt:
    score: float
    gain: Estimate
    """Over the other model, paired. Positive is better, whichever way the metric runs."""
    oof: pd.DataFrame
    test: pd.DataFrame

    def __repr__(self) -> str:
        return f"CV {figure(self.score)}: {describe(self.gain)}"


class Workspace:
    """Reads what the last `dvc repro` stored. Only `save_pair` writes anything."""

    def __init__(self, folder: Path | str = ".") -> None:
        self.paths = Paths(folder)
        self._attempts = 0

    @property
    def _store(self) -> Store:
        """Afresh, since the pipeline may run and the code may be edited between two cells."""
        self.paths.use_own_code()
        return Store(self.paths)

    @property
    def train(self) -> pd.DataFrame:
        """The labelled rows, typed, with the targets as their labels or values."""
        store = self._store
        targets = {
            task.target.name: np.array(task.target.classes)[task.target.codes(y)]
            if task.target.classes
            else y
            for task, y in zip(store.tasks, store.ys, strict=True)
        }
        return store.frame("train").assign(**targets)

    @property
    def test(self) -> pd.DataFrame:
        return self._store.frame("test")

    @property
    def y(self) -> Array:
        """Class codes or values. With several targets, a column for each."""
        ys = self._store.ys
        return ys[0] if len(ys) == 1 else np.column_stack(ys)

    @property
    def folds(self) -> list[tuple[Array, Array]]:
        """(fit rows, predict rows) by position, which scikit-learn takes as `cv=`."""
        return list(self._store.problem.folds.splits)

    def pair(self, model: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """P_i and p_i, of a base model or a meta-model."""
        store = self._store
        say_if_out_of_date(self.paths, model)
        return self._pair(store, model).frames(store.tasks, *store.ids)

    def _pair(self, store: Store, model: str) -> Pair:
        settings = read_settings(self.paths)
        require_choice(model, [*settings.models, *settings.stack.models], "model", "pair")
        return store.read_pair(store.folder_of(model))[0]

    def try_model(
        self, entry: Mapping[str, Any], against: str, features: Mapping[str, Any] | None = None
    ) -> Attempt:
        """Cross-validate an entry written as in params.yaml. `features` adds feature sets."""
        store = self._store
        settings = read_settings(self.paths)
        name = "attempt_"
        other = self._pair(store, against)
        settings = replace(
            settings,
            features=settings.features | parse(Entries[FeatureSet], features, "features"),
            models=settings.models | {name: parse(Model, dict(entry), "entry")},
        )
        check_settings(self.paths, settings)
        assembly = Assembly(store, settings)
        specs = Specs(self.paths, settings)
        inputs = {"data.yaml": specs.data(), "folds.yaml": specs.folds()}
        if any(Spec.read(self.paths.specs / file) != spec for file, spec in inputs.items()):
            raise UserError("the data or the folds are out of date. Run `dvc repro`.")
        for each in assembly.components.feature_sets_read(name):
            if not assembly.features.is_stored(each, specs.features(each).text):
                assembly.features.fit(each)
        jobs = assembly.jobs(name)
        outcomes = cross_validate(jobs, in_this_process(jobs, machine.cores()), Progress(jobs))
        pair = ModelResult.after_post(store, name, settings.models[name], pair_of(outcomes)).pair
        self._attempts += 1
        gain = store.problem.gain(pair.oof, other.oof, self._attempts)
        return Attempt(store.problem.score(pair.oof), gain, *pair.frames(store.tasks, *store.ids))

    def save_pair(
        self, name: str, oof: Predictions, test: Predictions, on_these_folds: bool = False
    ) -> None:
        """Check a pair, store it under data/external, and list it in params.yaml."""
        store = self._store
        settings = read_settings(self.paths)
        folder = self.paths.external / name
        check_names([*settings.models, *settings.stack.models, name], "models")
        if folder.exists():
            raise UserError(f"{self.paths.relative(folder)} exists. Choose another name.")
        pair, verified = checked_pair(
            as_table("oof", oof), as_table("test", test), store.problem, *store.ids
        )
        frames = pair.frames(store.tasks, *store.ids)
        if verified or on_these_folds:
            frames[0][FOLD] = store.problem.folds.first_fold
        write_frames(folder, *frames)
        add_model(self.paths, name, {"pair": self.paths.relative(folder)})

    def predict(
        self,
        rows: pd.DataFrame | Path | str,
        model: str | None = None,
        tables: Path | str | None = None,
    ) -> pd.DataFrame:
        """New rows in the submission's shape. `tables` is a folder with newer side tables."""
        table = (
            from_frame("the frame", rows)
            if isinstance(rows, pd.DataFrame)
            else read_table(Path(rows))
        )
        predicted = predictions.predict(self._store, table, model, Path(tables) if tables else None)
        say_if_out_of_date(self.paths)
        return predicted
