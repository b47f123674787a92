"""Training a base model into its folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

from oofstack.settings.sections import RunSettings
from oofstack.training.job import Job
from oofstack.training.loop import Watcher, cross_validate, fold_units
from oofstack.workers.pool import Patience, no_limit
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.results import ModelResult, pair_of


def train_model(
    assembly: Assembly,
    name: str,
    run: RunSettings,
    watcher_of: Callable[[Sequence[Job]], Watcher],
    folder: Path,
    patience: Patience = no_limit,
) -> ModelResult:
    store = assembly.store
    jobs = assembly.jobs(name)
    watcher = watcher_of(jobs)
    with open_workers(store.paths, run, jobs, len(fold_units(jobs)), patience) as workers:
        outcomes = cross_validate(jobs, workers, watcher)
    entry = assembly.settings.models[name]
    result = ModelResult.after_post(store, name, entry, pair_of(outcomes), outcomes)
    if run.save_models:
        sets = assembly.components.feature_sets_read(name)
        result.save_models(store, folder, {each: assembly.features[each].chain for each in sets})
    return result
