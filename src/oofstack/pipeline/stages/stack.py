"""Fit the meta-models on the pairs, choose what to submit, and score that choice."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from oofstack.common.errors import UserError, listing
from oofstack.common.files import write_bytes, write_csv, write_json
from oofstack.common.pickles import write_pickle
from oofstack.ensemble.choice import Choice
from oofstack.ensemble.contribution import likely_blender
from oofstack.ensemble.fitted import Submitted
from oofstack.ensemble.meta import (
    base_models_behind,
    candidates_of,
    meta_jobs,
    meta_pair,
    resolve_inputs,
)
from oofstack.ensemble.post import fit_post
from oofstack.ensemble.summary import summarise
from oofstack.ensemble.verdict import Verdict, judge
from oofstack.ensemble.vetting import left_out_of_stack
from oofstack.problem.pair import Manifest, Pair, mean_shares
from oofstack.problem.problem import Problem
from oofstack.settings.sections import RunSettings, Settings
from oofstack.training.loop import cross_validate, fold_units
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import ModelResult, keep_sources, pair_of
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import SUMMARY_FORMAT, pair_digest


def run(paths: Paths) -> None:
    spec = Spec.read(paths.built(paths.specs / "stack.yaml"))
    store = Store(paths)
    settings = spec.settings
    problem = store.problem
    assembly = Assembly(store, settings)
    running = replace(read_run_settings(paths), scheduler=None)
    pairs = {}
    manifests = {}
    weights = {}
    # The list comes from the settings: a removed model's folder is still there.
    for name in settings.models:
        pairs[name], stored = store.read_pair(paths.oof / name)
        manifests[name] = _scored_now(problem, pairs[name], stored)
    left_out = left_out_of_stack(problem, settings, pairs, manifests)
    for name, reason in left_out.items():
        print(f"{name!r} is left out: {reason}")
    for name in settings.stack.models:
        result = _fit_meta(assembly, running, name, pairs, left_out)
        pairs[name] = result.pair
        manifests[name] = result.write(store, paths.stack / name, spec.libraries)
        weights[name] = mean_shares([outcome.trained[-1].weights for outcome in result.outcomes])
    submitted, verdict = _settle(store, settings, pairs, left_out)
    summary = summarise(problem, manifests, weights, verdict) | {
        "format": SUMMARY_FORMAT,
        "fingerprint": store.fingerprint,
        "pairs": {name: pair_digest(paths, name) for name in settings.models},
        "left_out": left_out,
        "post": submitted.post.scores,
    }

    write_pickle(paths.stack / "finish.pkl", submitted)
    write_pickle(paths.stack / "decisions.pkl", verdict.choice.decisions)
    write_json(paths.stack / "summary.json", summary)
    keep_sources(paths, spec, paths.specs / "stack.yaml", paths.stack)
    _write_metrics(paths, problem.metric.name, verdict.choice, manifests)
    scratch.discard_checkpoints(paths)


def _scored_now(problem: Problem, pair: Pair, manifest: Manifest) -> Manifest:
    """A frozen model may have been scored in another way."""
    if manifest.metric == problem.metric.name:
        return manifest
    return replace(
        manifest, score=problem.score(pair.oof), fold_scores=problem.fold_scores(pair.oof)
    )


def _fit_meta(
    assembly: Assembly,
    running: RunSettings,
    name: str,
    pairs: Mapping[str, Pair],
    left_out: Collection[str],
) -> ModelResult:
    store = assembly.store
    entry = assembly.settings.stack.models[name]
    wanted = resolve_inputs(assembly.settings, name)
    inputs = {model: weight for model, weight in wanted.items() if model not in left_out}
    if not any(inputs.values()):
        raise UserError(f"meta-model {name!r} has no inputs but {listing(wanted)}, left out.")
    recipe = replace(assembly.recipe(name, entry, entry.features), inputs=inputs)
    features = assembly.features.frames(entry.features) if entry.features else None
    jobs = meta_jobs(recipe, store.problem, pairs, features)
    with open_workers(store.paths, running, jobs, max(len(fold_units(jobs)), 1)) as workers:
        outcomes = cross_validate(jobs, workers)
    pair = meta_pair(pair_of(outcomes), recipe, store.problem, pairs)
    result = ModelResult.after_post(store, name, entry, pair, outcomes)
    if running.save_models:
        chains = {entry.features: assembly.features[entry.features].chain} if entry.features else {}
        result.save_models(store, store.paths.stack / name, chains, list(inputs))
    return result


def _settle(
    store: Store, settings: Settings, pairs: Mapping[str, Pair], left_out: Collection[str]
) -> tuple[Submitted, Verdict]:
    """Put each model through the stack's post steps, and choose one with its decision rule."""
    singles = [name for name in settings.models if name not in left_out]
    names = [name for name in candidates_of(settings) if name not in left_out]
    posted = {
        name: fit_post(
            settings.stack.post, "stack.post", store.problem, pairs[name], lambda: store.rows
        )
        for name in dict.fromkeys([*names, *singles])
    }
    is_auto = settings.stack.submit == "auto"
    behind = singles if is_auto else base_models_behind(settings, settings.stack.submit)
    verdict = judge(
        store.problem,
        {name: posted[name][0].oof for name in names},
        {name: posted[name][0].oof for name in singles},
        {name: settings.models[name].tries for name in singles if name in behind},
        singles_may_win=is_auto,
        blender_of=partial(likely_blender, settings),
    )
    choice = verdict.choice
    return Submitted(
        choice.name, posted[choice.name][1], choice.rules, choice.estimate.value
    ), verdict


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
