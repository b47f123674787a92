"""A workspace as a notebook sees it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.data.reading import from_frame, read_table
from oofstack.ensemble.outside_pair import FOLD, as_table, checked_pair
from oofstack.notebook.attempt import Attempt
from oofstack.notebook.tables import Matrices, history_frame, leaderboard_frame, matrices
from oofstack.notebook.trying import Bench
from oofstack.pipeline.checks import check_names
from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.problem.pair import Pair, write_frames
from oofstack.workspace import predictions
from oofstack.workspace.editing import add_model
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store

type Predictions = Array | pd.Series | pd.DataFrame


class Workspace:
    """Reads what the last `dvc repro` stored. Only `save_pair` and `keep` add to it."""

    def __init__(self, folder: Path | str = ".") -> None:
        self.paths = Paths(folder)
        self._bench = Bench(self.paths)

    def _repr_html_(self) -> str | None:
        has_run = (self.paths.stack / "summary.json").exists()
        return self.leaderboard().to_html(na_rep="") if has_run else None

    def leaderboard(self) -> pd.DataFrame:
        say_if_out_of_date(self.paths)
        return leaderboard_frame(self.paths)

    def history(self) -> pd.DataFrame:
        return history_frame(self.paths)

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

    def matrices(
        self, features: str = "base", fold: int | None = None, target: str | None = None
    ) -> Matrices:
        """A feature set's columns for a fold's fit rows, its held-out rows and test.

        Steps that see labels learn from the fit rows alone. Without a `fold`, those are all rows.
        """
        return matrices(self._store, features, fold, target)

    def try_model(
        self, entry: Any, against: str | None = None, features: Mapping[str, Any] | None = None
    ) -> Attempt:
        """Cross-validate an idea, and compare it with a model and with the stack.

        entry: one as in params.yaml, an estimator, or a step or a list of steps to add to the
            model `against`. Objects may stand wherever params.yaml has an import path.
        against: by default the best base model, or for a meta-model the submitted one.
        features: more feature sets, by name.
        """
        return self._bench.attempt(entry, against, features)

    def save_pair(
        self,
        name: str,
        oof: Predictions,
        test: Predictions,
        on_these_folds: bool = False,
        replace: bool = False,
    ) -> None:
        """Check a pair, store it under data/external, and list it in params.yaml."""
        store = self._store
        settings = read_settings(self.paths)
        folder = self.paths.external / name
        place = self.paths.relative(folder)
        is_listed = name in settings.models and settings.models[name].pair == place
        if not is_listed:
            check_names([*settings.models, *settings.stack.models, name], "models")
        pair, verified = checked_pair(
            as_table("oof", oof), as_table("test", test), store.problem, *store.ids
        )
        frames = pair.frames(store.tasks, *store.ids)
        if verified or on_these_folds:
            frames[0][FOLD] = store.problem.folds.first_fold
        files = [folder / f"{part}.parquet" for part in ("oof", "test")]
        if folder.exists():
            if not all(map(Path.exists, files)):
                raise UserError(f"{place} exists. Choose another name.")
            if not (replace or all(map(pd.DataFrame.equals, frames, map(pd.read_parquet, files)))):
                raise UserError(f"{place} exists. Choose another name, or give replace=True.")
        write_frames(folder, *frames)
        if not is_listed:
            add_model(self.paths, name, {"pair": place})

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
