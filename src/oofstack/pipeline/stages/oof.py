"""Train one base model on every fold, or take in an outside pair, and write the pair."""

import time
from collections.abc import Sequence
from dataclasses import replace

from oofstack.common.errors import UserError, blaming
from oofstack.common.formatting import duration, figure
from oofstack.ensemble.outside_pair import read_outside_pair
from oofstack.ensemble.vetting import require_plausible
from oofstack.training.job import Job
from oofstack.training.progress import Checkpoints
from oofstack.workspace import frozen, scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import ModelResult, keep_sources
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.training import train_model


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
    bare = replace(spec, reads={}).text
    handed = scratch.handover_folder(paths, name, bare, store.digest + store.fingerprint)
    if handed.exists():
        frozen.copy_folder(handed, paths.oof / name)
        keep_sources(paths, spec, plan, paths.oof / name)
        print(f"{name}: taken from the search that trained it")
        return
    is_outside = spec.settings.models[name].pair is not None
    result = _take_in(store, spec, name) if is_outside else _train(store, spec, name)
    spec.require_unchanged(paths, data_too=is_outside)
    manifest = result.write(store, paths.oof / name, spec.libraries)
    keep_sources(paths, spec, plan, paths.oof / name)

    seconds = time.perf_counter() - started
    timing = {"seconds": seconds, "learner": manifest.learner}
    scratch.record_timing(paths, name, bare, timing)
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

    def checkpoints(jobs: Sequence[Job]) -> Checkpoints:
        spec.require_unchanged(paths, data_too=True)
        folder = scratch.checkpoint_folder(paths, name, spec.text)
        return Checkpoints(jobs, folder, lambda: spec.require_unchanged(paths))

    assembly = Assembly(store, spec.settings)
    return train_model(assembly, name, read_run_settings(paths), checkpoints, paths.oof / name)
