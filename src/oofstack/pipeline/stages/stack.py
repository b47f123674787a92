"""Fit the meta-models on the pairs, choose what to submit, and score that choice."""

import json
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from oofstack.common.files import write_bytes, write_csv, write_json
from oofstack.common.pickles import write_pickle
from oofstack.ensemble.choice import Choice
from oofstack.ensemble.contribution import likely_blender
from oofstack.ensemble.fitted import Submitted
from oofstack.ensemble.meta import (
    base_models_behind,
    candidates_of,
)
from oofstack.ensemble.post import fit_post
from oofstack.ensemble.summary import summarise
from oofstack.ensemble.verdict import Verdict, judge
from oofstack.ensemble.vetting import left_out_of_stack
from oofstack.problem.pair import Manifest, Pair, mean_shares
from oofstack.problem.problem import Problem
from oofstack.settings.sections import Settings
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import keep_sources
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import SUMMARY_FORMAT, pair_digest
from oofstack.workspace.training import train_meta


def run(paths: Paths) -> None:
    started = time.perf_counter()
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
        result = train_meta(assembly, running, name, pairs, left_out)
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
    scratch.record_stack_seconds(paths, time.perf_counter() - started)
    scratch.discard_checkpoints(paths)


def _scored_now(problem: Problem, pair: Pair, manifest: Manifest) -> Manifest:
    """A frozen model may have been scored in another way."""
    if manifest.metric == problem.metric.name:
        return manifest
    return replace(
        manifest, score=problem.score(pair.oof), fold_scores=problem.fold_scores(pair.oof)
    )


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
        # In a forecast, one window's errors go together, and a few windows prove too little.
        singles_may_win=is_auto and settings.folds.kind != "forecast",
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
