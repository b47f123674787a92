"""Submissions from what the pipeline stored: for any entry, and for new rows."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from oofstack.core import machine
from oofstack.core.arrays import Array
from oofstack.core.errors import UserError, blaming, listing, require_choice
from oofstack.core.files import read_pickle, write_bytes
from oofstack.core.pair import Pair, read_manifest
from oofstack.core.rows import AS_READ
from oofstack.core.settings import Settings
from oofstack.data.dataset import copied_columns
from oofstack.data.reading import Table
from oofstack.ensemble.choice import Choice, choose
from oofstack.ensemble.fitted import Finish, FittedModel
from oofstack.ensemble.post import fit_post
from oofstack.workspace.feature_sets import FeatureSets
from oofstack.workspace.spec_file import Spec
from oofstack.workspace.store import Store


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_bytes(path, frame.to_csv(index=False, lineterminator="\n").encode())


def settle(
    store: Store, settings: Settings, candidates: Mapping[str, Pair]
) -> tuple[Finish, Choice]:
    """Put each candidate through the stack's post steps, and choose one with its decision rule."""
    posted = {
        name: fit_post(settings.stack.post, "stack.post", store.problem, pair, lambda: store.rows)
        for name, pair in candidates.items()
    }
    choice = choose(store.problem, {name: pair.oof for name, (pair, _) in posted.items()})
    return Finish(choice.name, posted[choice.name][1], choice.rules, choice.estimate.value), choice


def finish_of(store: Store, model: str | None = None) -> Finish:
    """How an entry becomes a submission. By default, the entry that the stack chose."""
    paths = store.paths
    paths.use_own_code()
    finish: Finish = read_pickle(paths.built(paths.stack / "finish.pkl"))
    if model is None or model == finish.model:
        return finish
    settings = Spec.read(paths.stack / "spec.yaml").settings
    require_choice(model, [*settings.stack.models, *settings.models], "model", "--model")
    return settle(store, settings, {model: store.read_pair(store.folder_of(model))[0]})[0]


def submission_of(store: Store, finish: Finish) -> pd.DataFrame:
    predictions = store.read_pair(store.folder_of(finish.model))[0].test
    if finish.post.steps:
        predictions = finish.post.apply(predictions, store.rows[1])
    return store.submission(finish.decide(predictions))


def predict(store: Store, table: Table, model: str | None = None) -> pd.DataFrame:
    """New rows in the submission's shape, in their own order."""
    finish = finish_of(store, model)
    features = FeatureSets(store, Spec.read(store.paths.stack / "spec.yaml").settings)
    test = store.frame("test").iloc[:0]
    table = table.renamed_like(Table("", test))
    if absent := [name for name in test if name not in table.cells and name not in features.hidden]:
        raise UserError(f"{table.name} lacks the columns {listing(absent)}.")
    rows = pd.concat([test, store.schema.apply(table, list(test))], ignore_index=True)
    frame_of = cache(lambda name: features.apply(name, rows))

    @cache
    def predictions_of(name: str) -> Array:
        fitted = _fitted(store, name)
        frames = {AS_READ: rows} | {each: frame_of(each) for each in fitted.feature_sets}
        inputs = {each: predictions_of(each) for each in fitted.inputs}
        with blaming(f"model {name!r}"):
            return fitted.predict(frames, inputs, machine.cores())

    decided = finish.decide(finish.post.apply(predictions_of(finish.model), rows))
    return store.layout.fill(copied_columns(store.layout, table), store.tasks, decided)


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
