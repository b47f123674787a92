"""Submissions from the stored pairs: for the entry that the stack chose, or for any other."""

from functools import partial
from typing import Any

import pandas as pd

from oofstack.common.errors import UserError, require_choice
from oofstack.common.files import digest, file_digest, read_versioned
from oofstack.ensemble.choice import choose
from oofstack.ensemble.fitted import Submitted
from oofstack.ensemble.post import fit_post
from oofstack.workspace import migration
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.stored_models import read_stored, stored_code

SUMMARY_FORMAT = 2


def read_summary(paths: Paths) -> dict[str, Any]:
    summary = read_versioned(paths.built(paths.stack / "summary.json"), SUMMARY_FORMAT)
    if summary.pop("format") == 1:
        return migration.upgraded_summary(paths, summary, partial(pair_digest, paths))
    return summary


def pair_digest(paths: Paths, model: str) -> str | None:
    files = [paths.oof / model / name for name in ("spec.yaml", "manifest.json")]
    return digest(" ".join(map(file_digest, files))) if all(f.exists() for f in files) else None


def replaced_inputs(store: Store) -> str | None:
    """What has changed under the stack since it was fitted, if anything."""
    paths = store.paths
    summary = read_summary(paths)
    if summary["fingerprint"] != store.fingerprint:
        return "the stack was fitted on other data or folds"
    changed = [name for name, was in summary["pairs"].items() if pair_digest(paths, name) != was]
    return f"the stack was fitted on another pair of {changed[0]!r}" if changed else None


def submitted_from(store: Store, model: str | None = None) -> Submitted:
    """How an entry becomes a submission. By default, the entry that the stack chose."""
    paths = store.paths
    if reason := replaced_inputs(store):
        raise UserError(f"the results are out of date: {reason}. Run `dvc repro`.")
    with stored_code(paths, paths.stack):
        store.tasks  # noqa: B018 - A metric of the user's is imported here.
        chosen: Submitted = read_stored(paths, paths.stack / "finish.pkl")
        if model is None or model == chosen.model:
            return chosen
        problem = store.problem
        settings = Spec.read(paths.stack / "spec.yaml").settings
        require_choice(model, [*settings.stack.models, *settings.models], "model", "--model")
        pair = store.read_pair(store.folder_of(model))[0]
        pair, post = fit_post(settings.stack.post, "stack.post", problem, pair, lambda: store.rows)
        choice = choose(problem, {model: pair.oof})
    return Submitted(model, post, choice.rules, choice.estimate.value)


def submission_of(store: Store, submitted: Submitted) -> pd.DataFrame:
    predictions = store.read_pair(store.folder_of(submitted.model))[0].test
    if submitted.post.steps:
        with stored_code(store.paths, store.paths.stack):
            predictions = submitted.post.apply(predictions, store.rows[1])
    return store.submission(submitted.decide(predictions))
