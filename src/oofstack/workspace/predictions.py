"""Predictions for new rows, from the stored models."""

from functools import cache
from pathlib import Path

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming
from oofstack.common.files import read_pickle
from oofstack.data.new_rows import read_new_rows
from oofstack.data.reading import Table
from oofstack.ensemble.fitted import FittedModel
from oofstack.problem.pair import read_manifest
from oofstack.training.rows import AS_READ
from oofstack.workers import machine
from oofstack.workspace.feature_sets import FeatureSets
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import finish_of


def predict(store: Store, table: Table, model: str | None = None) -> pd.DataFrame:
    """New rows in the submission's shape, in their own order."""
    finish = finish_of(store, model)
    features = FeatureSets(store, Spec.read(store.paths.stack / "spec.yaml").settings)
    test = store.frame("test").iloc[:0]
    rows, keys = read_new_rows(table, store.schema, store.layout, test, features.hidden)
    frame_of = cache(lambda name: features.apply(name, rows))

    @cache
    def predictions_of(name: str) -> Array:
        fitted = _fitted(store, name)
        frames = {AS_READ: rows} | {each: frame_of(each) for each in fitted.feature_sets}
        inputs = {each: predictions_of(each) for each in fitted.inputs}
        with blaming(f"model {name!r}"):
            return fitted.predict(frames, inputs, machine.cores())

    decided = finish.decide(finish.post.apply(predictions_of(finish.model), rows))
    return store.layout.fill(keys, store.tasks, decided)


def _fitted(store: Store, name: str) -> FittedModel:
    folder = store.paths.built(store.folder_of(name))
    manifest = read_manifest(folder)
    if manifest.learner == "outside":
        raise UserError(
            f"{name!r} is a pair made elsewhere, so it cannot score new rows. "
            "Give --model a meta-model whose inputs leave it out."
        )
    current = (store.paths.plans / f"{name}.yaml", folder / "spec.yaml")
    is_stale = all(map(Path.exists, current)) and len({path.read_bytes() for path in current}) > 1
    if is_stale or manifest.fingerprint != store.fingerprint:
        raise UserError(f"{name!r} is out of date with the data or its features. Run `dvc repro`.")
    if not (folder / "fitted.pkl").exists():
        stage = "stack" if folder.parent == store.paths.stack else f"oof@{name}"
        raise UserError(
            f"the fitted models of {name!r} were not saved. Set run.save_models to true, "
            f"then run: dvc repro -f -s {stage} && dvc repro"
        )
    fitted: FittedModel = read_pickle(folder / "fitted.pkl")
    return fitted
