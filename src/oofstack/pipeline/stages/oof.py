"""Train one base model on every fold, or take in an outside pair, and write the pair."""

import time
from dataclasses import replace

from oofstack.common.errors import UserError, blaming
from oofstack.common.formatting import duration, figure
from oofstack.ensemble.outside_pair import read_outside_pair
from oofstack.ensemble.vetting import require_plausible
from oofstack.training.loop import cross_validate, fold_units
from oofstack.training.progress import Checkpoints
from oofstack.workspace import frozen, scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import ModelResult, keep_sources, pair_of
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths, name: str) -> None:
    started = time.perf_counter()
    plan = paths.built(paths.plans / f"{name}.yaml")
    if (spare := frozen.spare_of(paths, name, plan.read_bytes())).exists():
        frozen.copy_folder(spare, paths.oof / name)
        print(f"{name}: frozen, and kept as it was")
        return
    spec = Spec.read(plan)
    store = Store(paths)
    if spec.reads["folds"] != store.fingerprint:
        raise UserError(f"the plan of {name!r} is for other data or folds. Run `dvc repro`.")
    is_outside = spec.settings.models[name].pair is not None
    result = _take_in(store, spec, name) if is_outside else _train(store, spec, name)
    spec.require_unchanged(paths, data_too=is_outside)
    manifest = result.write(store, paths.oof / name, spec.libraries)
    keep_sources(paths, spec, plan, paths.oof / name)

    seconds = time.perf_counter() - started
    timing = {"seconds": seconds, "learner": manifest.learner}
    scratch.record_timing(paths, name, replace(spec, reads={}).text, timing)
    print(f"{name}: {store.problem.metric.name} {figure(manifest.score)} in {duration(seconds)}")


def _take_in(store: Store, spec: Spec, name: str) -> ModelResult:
    entry = spec.settings.models[name]
    with blaming(f"model {name!r}"):
        folder = store.paths.root / str(entry.pair)
        pair, verified = read_outside_pair(folder, store.problem, *store.ids)
        result = ModelResult.after_post(store, name, entry, pair)
        if not entry.trust:
            require_plausible(store.problem, result.pair)
    return replace(result, folds_verified=verified)


def _train(store: Store, spec: Spec, name: str) -> ModelResult:
    paths = store.paths
    assembly = Assembly(store, spec.settings)
    running = read_run_settings(paths)
    jobs = assembly.jobs(name)
    spec.require_unchanged(paths, data_too=True)
    checkpoints = scratch.checkpoint_folder(paths, name, spec.text)
    with open_workers(paths, running, jobs, len(fold_units(jobs))) as workers:
        watcher = Checkpoints(jobs, checkpoints, lambda: spec.require_unchanged(paths))
        outcomes = cross_validate(jobs, workers, watcher)
    entry = spec.settings.models[name]
    result = ModelResult.after_post(store, name, entry, pair_of(outcomes), outcomes)
    if running.save_models:
        sets = assembly.components.feature_sets_read(name)
        result.save_models(store, paths.oof / name, {n: assembly.features[n].chain for n in sets})
    return result
