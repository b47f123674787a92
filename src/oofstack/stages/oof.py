"""Train one base model on every fold, and write its pair."""

import time
from dataclasses import replace

from oofstack.core.errors import UserError, blaming
from oofstack.core.files import write_bytes
from oofstack.core.loop import cross_validate, fold_units
from oofstack.core.progress import Checkpoints
from oofstack.core.words import duration, figure
from oofstack.learners.lean import import_lean
from oofstack.workspace import graph, scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.params import read_run_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import Result, pair_of
from oofstack.workspace.spec_file import Spec
from oofstack.workspace.store import Store


def run(paths: Paths, name: str) -> None:
    started, plan = time.perf_counter(), paths.built(paths.plans / f"{name}.yaml")
    spec, store, folder = Spec.read(plan), Store(paths), paths.oof / name
    if spec.reads["folds"] != store.fingerprint:
        raise UserError(f"the plan of {name!r} is for other data or folds. Run `dvc repro`.")
    entry, checkpoints = (
        spec.settings.models[name],
        scratch.checkpoint_folder(paths, name, spec.text),
    )
    verified = True
    if entry.pair:
        from oofstack.data.outside_pair import read_outside_pair

        with blaming(f"model {name!r}"):
            pair, verified = read_outside_pair(paths.root / entry.pair, store.problem, *store.ids)
        result = Result.after_post(store, name, entry, pair)
    else:
        if not spec.code and not any(
            "." in str(each.learner) for each in spec.settings.models.values()
        ):
            import_lean(spec.libraries)
        settings, jobs = read_run_settings(paths), Assembly(store, spec.settings).jobs(name)
        spec.require_unchanged(paths, data_too=True)
        with open_workers(paths, settings, jobs, len(fold_units(jobs))) as workers:
            watcher = Checkpoints(jobs, checkpoints, lambda: spec.require_unchanged(paths))
            outcomes = cross_validate(jobs, workers, watcher)
        result = Result.after_post(store, name, entry, pair_of(outcomes), outcomes)
        if settings.save_models:
            result.save_models(folder, graph.feature_sets_read(spec.settings, name))
    spec.require_unchanged(paths, data_too=bool(entry.pair))
    manifest = result.write(store, folder, libraries=spec.libraries, folds_verified=verified)
    write_bytes(folder / "spec.yaml", plan.read_bytes())

    seconds = time.perf_counter() - started
    timing = {"seconds": seconds, "learner": manifest.learner}
    scratch.record_timing(paths, name, replace(spec, reads={}).text, timing)
    scratch.retire_checkpoints(paths, checkpoints)
    print(f"{name}: {store.problem.metric.name} {figure(manifest.score)} in {duration(seconds)}")
