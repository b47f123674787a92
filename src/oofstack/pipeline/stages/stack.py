"""Fit the meta-models on the pairs, choose what to submit, and score that choice."""

import json
from dataclasses import replace

import pandas as pd

from oofstack.common.files import write_bytes, write_csv, write_json, write_pickle
from oofstack.ensemble.choice import Choice
from oofstack.ensemble.meta import meta_jobs, meta_pair, submittable
from oofstack.ensemble.summary import summarise
from oofstack.problem.pair import Manifest, Pair, mean_shares
from oofstack.settings.sections import RunSettings
from oofstack.training.loop import cross_validate, fold_units
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import Result, pair_of
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import settle


def run(paths: Paths) -> None:
    spec, store = Spec.read(paths.built(paths.specs / "stack.yaml")), Store(paths)
    assembly, running = Assembly(store, spec.settings), read_run_settings(paths)
    pairs, manifests, weights = {}, {}, {}
    # The list comes from the settings: a removed model's folder is still there.
    for name in spec.settings.models:
        pairs[name], manifests[name] = store.read_pair(paths.oof / name)
    for name in spec.settings.stack.models:
        result = _fit_meta(assembly, replace(running, scheduler=None), name, pairs)
        pairs[name] = result.pair
        manifests[name] = result.write(store, paths.stack / name, spec.libraries)
        weights[name] = mean_shares([outcome.trained[-1].weights for outcome in result.outcomes])
    candidates = {name: pairs[name] for name in submittable(spec.settings)}
    finish, choice = settle(store, spec.settings, candidates)
    summary = summarise(store.problem, pairs, manifests, weights, choice, finish.post.scores)

    spec.require_unchanged(paths)
    write_pickle(paths.stack / "finish.pkl", finish)
    write_pickle(paths.stack / "decisions.pkl", choice.decisions)
    write_json(paths.stack / "summary.json", summary)
    write_bytes(paths.stack / "spec.yaml", spec.text.encode())
    _write_metrics(paths, store.problem.metric.name, choice, manifests)
    scratch.discard_checkpoints(paths)


def _fit_meta(
    assembly: Assembly, running: RunSettings, name: str, pairs: dict[str, Pair]
) -> Result:
    store, entry = assembly.store, assembly.settings.stack.models[name]
    recipe = assembly.meta_recipe(name)
    features = assembly.features.frames(entry.features) if entry.features else None
    jobs = meta_jobs(recipe, store.problem, pairs, features)
    with open_workers(store.paths, running, jobs, max(len(fold_units(jobs)), 1)) as workers:
        outcomes = cross_validate(jobs, workers)
    pair = meta_pair(pair_of(outcomes), recipe, store.problem, pairs)
    result = Result.after_post(store, name, entry, pair, outcomes)
    if running.save_models:
        sets = [entry.features] if entry.features else []
        result.save_models(store.paths.stack / name, sets, list(recipe.inputs))
    return result


def _write_metrics(
    paths: Paths, metric: str, choice: Choice, manifests: dict[str, Manifest]
) -> None:
    """What `dvc metrics` and `dvc plots` read."""
    scores = {name: manifest.score for name, manifest in manifests.items()}
    stack = {"score": choice.estimate.value, "error": choice.estimate.error, "model": choice.name}
    metrics = json.dumps({"metric": metric, "stack": stack, "models": scores}, indent=1)
    write_bytes(paths.reports / "metrics.json", f"{metrics}\n".encode())
    write_csv(
        paths.reports / "scores.csv", pd.DataFrame(scores.items(), columns=["model", "score"])
    )
