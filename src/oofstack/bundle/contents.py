"""The part of a workspace that `predict` needs for one model, and no more of its rows or labels."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from oofstack.common.files import write_json
from oofstack.common.pickles import loads, write_pickle
from oofstack.ensemble.fitted import FittedModel
from oofstack.settings.sections import Settings
from oofstack.training.component import Component
from oofstack.training.step_runner import StepRunner
from oofstack.workspace.components import Components, declared
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import CODE
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import FORMAT, Store, write_frame
from oofstack.workspace.stored_models import (
    code_home,
    differs,
    inputs_in_use,
    read_stored,
    require_saved,
    stage_of,
    stored_code,
)
from oofstack.workspace.submissions import SUMMARY_FORMAT, read_summary, submitted_from


@dataclass
class Contents:
    store: Store
    copy: Paths
    models: list[str] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)
    pretrained: set[str] = field(default_factory=set)
    needs_training_rows: bool = False

    def write(self, model: str | None) -> None:
        paths = self.store.paths
        submitted = submitted_from(self.store, model)
        summary = read_summary(paths)
        self._add_stage(paths.stack)
        self._add_model(submitted.model)
        with stored_code(paths, paths.stack):
            write_pickle(self.copy.stack / "finish.pkl", submitted)
        pairs = {name: summary["pairs"][name] for name in self.models if name in summary["pairs"]}
        kept = {"format": SUMMARY_FORMAT, "fingerprint": summary["fingerprint"], "pairs": pairs}
        write_json(self.copy.stack / "summary.json", kept)
        self._copy(paths.folds / "folds.json")
        self._add_reading(Spec.read(paths.stack / "spec.yaml").settings)

    def _copy(self, file: Path, to: Path | None = None) -> None:
        to = to or self.copy.root / self.store.paths.relative(file)
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, to)

    def _add_model(self, name: str) -> None:
        if name in self.models:
            return
        self.models.append(name)
        paths = self.store.paths
        folder = self.store.folder_of(name)
        stage = stage_of(paths, folder)
        spec = Spec.read(stage / "spec.yaml")
        require_saved(paths, folder, spec)
        self._copy(folder / "manifest.json")
        with stored_code(paths, stage):
            fitted: FittedModel = read_stored(paths, folder / "fitted.pkl")
            write_pickle(self.copy.root / paths.relative(folder) / "fitted.pkl", fitted)
            links = [link for chain in fitted.feature_sets.values() for link in loads(chain)]
        steps = [link.step for link in links if isinstance(link, StepRunner)]
        self.needs_training_rows |= any(step.beside_training_rows for step in steps)
        self.tables |= set(declared(steps, "tables"))
        if stage == folder:
            self._add_stage(stage)
        for each in inputs_in_use(paths, folder):
            self._add_model(each)

    def _add_stage(self, stage: Path) -> None:
        """Its spec, and the code and files that the spec has."""
        paths = self.store.paths
        spec = Spec.read(stage / "spec.yaml")
        self._copy(stage / "spec.yaml")
        for name, was in spec.code.items():
            self._copy(
                code_home(paths, stage, spec) / name,
                self.copy.root / paths.relative(stage) / CODE / name,
            )
            if not differs(paths.root / name, was):
                self._copy(paths.root / name)
        with stored_code(paths, stage):
            used = list(_components(spec.settings))
        self.pretrained |= set(declared(used, "pretrained"))
        # What is left is what a step names as a file, or what the user's code opens itself.
        tables = {*spec.settings.data.files, *declared(used, "tables")}
        opened = {name for name in spec.files if name.removeprefix("data/raw/") not in tables}
        for name in opened:
            self._copy(paths.built(paths.root / name))

    def _add_reading(self, settings: Settings) -> None:
        """How rows are typed. Of train and test, only what a step or a forecast looks at."""
        store = self.store
        for table in self.tables:
            self._copy(store.paths.built(store.paths.raw / table))
        record = {**store.record, "format": FORMAT}
        record["schema"] = {**record["schema"], "notes": []}
        write_json(self.copy.prepared / "task.json", record)
        timeline = store.timeline(settings)
        for side, rows in zip(("train", "test"), store.rows, strict=True):
            if side == "test" or not self.needs_training_rows:
                last = [pd.Series(timeline.periods(rows)).idxmax()] if timeline else []
                rows = rows.iloc[last][timeline.time if timeline else list(rows)]
            write_frame(self.copy.prepared / f"{side}.arrow", rows)


def _components(settings: Settings) -> Iterator[Component]:
    components = Components(settings)
    for name, entry in {**settings.models, **settings.stack.models}.items():
        yield from components.of_entry(entry, name)
