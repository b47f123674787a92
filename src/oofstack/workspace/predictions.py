"""Predictions for new rows, from what was stored with each model and nothing that changed since."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, listing
from oofstack.common.files import digest
from oofstack.data import labels
from oofstack.data.archives import is_table
from oofstack.data.composed_ids import completed
from oofstack.data.dataset import read_train_and_test
from oofstack.data.new_rows import read_new_rows
from oofstack.data.notes import counted, to_stderr
from oofstack.data.reading import Table, read_table
from oofstack.data.schema import Schema
from oofstack.ensemble.fitted import FittedModel
from oofstack.problem.timeline import Timeline
from oofstack.relations.declared import stem
from oofstack.training.rows import AS_READ
from oofstack.workers import machine
from oofstack.workspace.feature_sets import apply_stored
from oofstack.workspace.results import reading_of
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.stored_models import (
    inputs_in_use,
    newer_tables,
    read_stored,
    require_saved,
    stage_of,
    stored_code,
)
from oofstack.workspace.submissions import submitted_from

Reading = Mapping[str, Any]


def predict(
    store: Store, table: Table, model: str | None = None, tables: Path | None = None
) -> pd.DataFrame:
    """New rows in the submission's shape, in their own order. `tables` has newer side tables."""
    submitted = submitted_from(store, model)
    new = NewRows(store, table, tables)
    rows, keys = new.read(new.current)
    if timeline := store.timeline(new.settings):
        to_stderr(_outside_the_horizon(store, timeline, rows))
    predictions = new.predictions_of(submitted.model)
    if tables is not None and not new.replaced:
        raise UserError(f"{tables} has none of the side tables that {submitted.model!r} reads.")
    to_stderr(f"{name} is read from {path}" for name, path in new.replaced.items())
    if new.newer:
        changed = f"a model is out of date with {listing(sorted(new.newer))}"
        to_stderr([f"{changed}, which its steps read as it is now"])
    with stored_code(store.paths, store.paths.stack):
        decided = submitted.decide(submitted.post.apply(predictions, rows))
    return store.layout.fill(keys, store.tasks, decided)


def _outside_the_horizon(store: Store, timeline: Timeline, rows: pd.DataFrame) -> Iterator[str]:
    train, test = (
        np.nanmax(timeline.periods(store.frame(side, timeline.time))) for side in ("train", "test")
    )
    periods = timeline.periods(rows)
    for count, where in (
        ((periods <= train).sum(), "within train"),
        ((periods > test).sum(), "after test"),
    ):
        if count:
            yield f"the CV score does not hold for the {counted(count, 'row')} {where}"


class NewRows:
    """Models share a reading or a feature set's columns wherever they stored the same one."""

    def __init__(self, store: Store, table: Table, tables: Path | None) -> None:
        self.store = store
        self.settings = Spec.read(store.paths.stack / "spec.yaml").settings
        self.table = completed(table, self.settings.data.id, self.settings.data.id_form)
        self.current = reading_of(store)
        self.tables = tables
        self.replaced: dict[str, Path] = {}
        self.newer: set[str] = set()
        self.typed: dict[str, tuple[pd.DataFrame, pd.DataFrame]] = {}
        self.features: dict[str, pd.DataFrame] = {}
        self.predictions_of = cache(self._predict)

    def read(self, reading: Reading) -> tuple[pd.DataFrame, pd.DataFrame]:
        if (key := reading["digest"]) not in self.typed:
            test = pd.DataFrame(columns=list(reading["types"])).astype(reading["types"])
            schema = Schema.from_record(reading["schema"])
            hidden = self.settings.hidden
            self.typed[key] = read_new_rows(self.table, schema, self.store.layout, test, hidden)
        return self.typed[key]

    def _predict(self, name: str) -> Array:
        paths = self.store.paths
        folder = self.store.folder_of(name)
        stage = stage_of(paths, folder)
        spec = Spec.read(paths.built(stage / "spec.yaml"))
        require_saved(paths, folder, spec)
        self.newer |= set(newer_tables(paths, spec))
        # Each input runs under its own code, so they come first.
        inputs = {each: self.predictions_of(each) for each in inputs_in_use(paths, folder)}
        with stored_code(paths, stage), blaming(f"model {name!r}"):
            fitted: FittedModel = read_stored(paths, folder / "fitted.pkl")
            is_current = fitted.reading["digest"] == self.store.digest
            reading = self.current if is_current else fitted.reading
            frames = {AS_READ: self.read(reading)[0]}
            for each, chain in fitted.feature_sets.items():
                frames[each] = self._features(chain, reading, spec.code)
            return fitted.predict(frames, inputs, machine.cores())

    def _features(self, chain: bytes, reading: Reading, code: Mapping[str, str]) -> pd.DataFrame:
        if (key := digest(chain + repr([reading["digest"], code]).encode())) not in self.features:
            schema = Schema.from_record(reading["schema"])
            rows = self.read(reading)[0]
            self.features[key] = apply_stored(
                chain,
                rows,
                lambda: self._training_rows(reading),
                self.store.paths.root,
                self._locate,
                schema,
            )
        return self.features[key]

    def _locate(self, name: str) -> Path:
        """A newer table may have another suffix."""
        if self.tables is None:
            return self.store.paths.raw / name
        files = sorted(self.tables.rglob("*"), key=(self.tables / name).__ne__)
        alike = (file for file in files if is_table(file.name) and stem(file.name) == stem(name))
        if newer := next(alike, None):
            self.replaced[name] = newer
        return newer or self.store.paths.raw / name

    def _training_rows(self, reading: Reading) -> pd.DataFrame:
        if reading["digest"] == self.store.digest:
            return self.store.rows[0]
        # A frozen model, from before the data was typed in another way.
        data = self.settings.data
        raw = self.store.paths.raw
        train, _ = read_train_and_test(data, lambda name: read_table(raw / name))
        train = labels.labelled_rows(train, data.target)
        return Schema.from_record(reading["schema"]).apply(train, list(reading["types"]))
