"""Training a base model or a meta-model into its folder."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from oofstack.common.errors import UserError, listing
from oofstack.ensemble.meta import meta_jobs, meta_pair, resolve_inputs
from oofstack.problem.pair import Pair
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


def train_meta(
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
    assembly.require_suitable(recipe, f"stack.models.{name}")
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
