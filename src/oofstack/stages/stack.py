"""Fit the meta-models on the pairs, choose what to submit, and score that choice."""

import json
from dataclasses import replace

import pandas as pd

from oofstack.core.files import write_bytes, write_json, write_pickle
from oofstack.core.loop import cross_validate, fold_units
from oofstack.core.pair import Pair, mean_shares
from oofstack.core.settings import RunSettings
from oofstack.ensemble.choice import choose
from oofstack.ensemble.fitted import Finish
from oofstack.ensemble.meta import by_simplicity, meta_jobs, meta_pair
from oofstack.ensemble.post import fit_post
from oofstack.ensemble.summary import summarise
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import Result, pair_of
from oofstack.workspace.spec_file import Spec
from oofstack.workspace.store import Store


def run(paths: Paths) -> None:
    spec, store = Spec.read(paths.built(paths.specs / "stack.yaml")), Store(paths)
    settings, problem = spec.settings, store.problem
    # The list comes from the settings: a removed model's folder is still there.
    found = {name: store.read_pair(paths.oof / name) for name in settings.models}
    pairs, manifests = ({name: each[part] for name, each in found.items()} for part in (0, 1))
    weights = {}
    assembly, running = Assembly(store, settings), replace(read_run_settings(paths), scheduler=None)
    for name in settings.stack.models:
        result = _fit_meta(assembly, running, name, pairs)
        pairs[name], manifests[name] = result.pair, result.write(store, paths.stack / name)
        weights[name] = mean_shares([outcome.trained[-1].weights for outcome in result.outcomes])

    submit = settings.stack.submit
    names = (by_simplicity(settings) or list(settings.models)) if submit == "auto" else [submit]
    finished = {
        name: fit_post(settings.stack.post, "stack.post", problem, pairs[name], lambda: store.rows)
        for name in names
    }
    choice = choose(problem, {name: pair.oof for name, (pair, _) in finished.items()})
    finish = Finish(choice.name, finished[choice.name][1], choice.rules)
    summary = summarise(problem, pairs, manifests, weights, choice, finish.post.scores)

    spec.require_unchanged(paths)
    write_pickle(paths.stack / "finish.pkl", (finish, choice.estimate.value))
    write_pickle(paths.stack / "decisions.pkl", choice.decisions)
    write_json(paths.stack / "summary.json", summary)
    write_bytes(paths.stack / "spec.yaml", spec.text.encode())
    scores = {name: manifest.score for name, manifest in manifests.items()}
    stack = {"score": choice.estimate.value, "error": choice.estimate.error, "model": choice.name}
    metrics = {"metric": problem.metric.name, "stack": stack, "models": scores}
    write_bytes(paths.reports / "metrics.json", f"{json.dumps(metrics, indent=1)}\n".encode())
    table = pd.DataFrame({"model": list(scores), "score": list(scores.values())})
    write_bytes(
        paths.reports / "scores.csv", table.to_csv(index=False, lineterminator="\n").encode()
    )
    scratch.retire_checkpoints(paths)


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
