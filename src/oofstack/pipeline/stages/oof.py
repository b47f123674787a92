"""Train one base model on every fold, or take in an outside pair, and write the pair."""

import time
from dataclasses import replace

from oofstack.common.errors import UserError, blaming
from oofstack.common.files import write_bytes
from oofstack.common.formatting import duration, figure
from oofstack.ensemble.outside_pair import read_outside_pair
from oofstack.settings import graph
from oofstack.training.loop import cross_validate, fold_units
from oofstack.training.progress import Checkpoints
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import Result, pair_of
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths, name: str) -> None:
    started, plan = time.perf_counter(), paths.built(paths.plans / f"{name}.yaml")
    spec, store = Spec.read(plan), Store(paths)
    if spec.reads["folds"] != store.fingerprint:
        raise UserError(f"the plan of {name!r} is for other data or folds. Run `dvc repro`.")
    is_outside = spec.settings.models[name].pair is not None
    result = _take_in(store, spec, name) if is_outside else _train(store, spec, name)
    spec.require_unchanged(paths, data_too=is_outside)
    manifest = result.write(store, paths.oof / name, spec.libraries)
    write_bytes(paths.oof / name / "spec.yaml", plan.read_bytes())

    seconds = time.perf_counter() - started
    timing = {"seconds": seconds, "learner": manifest.learner}
    scratch.record_timing(paths, name, replace(spec, reads={}).text, timing)
    print(f"{name}: {store.problem.metric.name} {figure(manifest.score)} in {duration(seconds)}")


def _take_in(store: Store, spec: Spec, name: str) -> Result:
    entry = spec.settings.models[name]
    with blaming(f"model {name!r}"):
        folder = store.paths.root / str(entry.pair)
        pair, verified = read_outside_pair(folder, store.problem, *store.ids)
    return replace(Result.after_post(store, name, entry, pair), folds_verified=verified)


def _train(store: Store, spec: Spec, name: str) -> Result:
    paths, settings = store.paths, spec.settings
    running, jobs = read_run_settings(paths), Assembly(store, settings).jobs(name)
    spec.require_unchanged(paths, data_too=True)
    checkpoints = scratch.checkpoint_folder(paths, name, spec.text)
    with open_workers(paths, running, jobs, len(fold_units(jobs))) as workers:
        watcher = Checkpoints(jobs, checkpoints, lambda: spec.require_unchanged(paths))
        outcomes = cross_validate(jobs, workers, watcher)
    result = Result.after_post(store, name, settings.models[name], pair_of(outcomes), outcomes)
    if running.save_models:
        result.save_models(paths.oof / name, graph.feature_sets_read(settings, name))
    return result
