"""A meta-model is a model whose columns are other models' predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.learners import find_learner
from oofstack.problem.pair import Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task, by_target
from oofstack.settings.sections import Settings
from oofstack.training.job import Job
from oofstack.training.recipe import Recipe
from oofstack.training.rows import Frames, Rows
from oofstack.training.step import Context, FrameChange, apply_chain, fit_chain

INPUTS = "meta inputs"


def resolve_inputs(settings: Settings, name: str) -> dict[str, float]:
    """Names and globs become names with weights. By default, every base model."""
    metas = list(settings.stack.models)
    where = f"stack.models.{name}.inputs"
    available = [*settings.models, *metas[: metas.index(name)]]
    given = settings.stack.models[name].inputs or list(settings.models)
    inputs: dict[str, float] = {}
    for pattern, weight in (
        given if isinstance(given, dict) else dict.fromkeys(given, 1.0)
    ).items():
        if pattern in metas[metas.index(name) :]:
            raise UserError(f"{where}: {pattern!r} must be listed above {name!r} to be its input.")
        matches = [model for model in available if fnmatchcase(model, pattern)]
        if not matches:
            require_choice(pattern, available, "model", where)
        inputs |= dict.fromkeys(matches, weight)
    if not any(inputs.values()):
        raise UserError(f"{where}: every weight is zero.")
    return inputs


def candidates_of(settings: Settings) -> list[str]:
    """What `submit:` prefers, simplest first: by levels, by use of features, by learner."""
    if settings.stack.submit != "auto":
        return [settings.stack.submit]
    ranks: dict[str, tuple[int, bool, int]] = {}
    for name, entry in settings.stack.models.items():
        below = [ranks[model][0] for model in resolve_inputs(settings, name) if model in ranks]
        learner = find_learner(str(entry.learner), name)(**entry.params)
        ranks[name] = (max(below, default=0) + 1, entry.features is not None, learner.complexity)
    return sorted(ranks, key=lambda name: ranks[name]) or list(settings.models)


def base_models_behind(settings: Settings, name: str) -> set[str]:
    if name in settings.models:
        return {name}
    inputs = resolve_inputs(settings, name)
    return {base for model in inputs for base in base_models_behind(settings, model)}


@dataclass
class BesideInputs(FrameChange):
    """Runs a feature set's in-fold steps on its own columns, and leaves the inputs in front."""

    steps: Sequence[FrameChange]
    inputs: int

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        features = fit_chain(self.steps, frame.iloc[:, self.inputs :], context)
        return pd.concat([frame.iloc[:, : self.inputs], features], axis=1)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        features = apply_chain(self.steps, frame.iloc[:, self.inputs :])
        return pd.concat([frame.iloc[:, : self.inputs], features], axis=1)


def meta_frames(
    tasks: Sequence[Task], inputs: Mapping[str, Array], features: pd.DataFrame | None
) -> list[Frames]:
    """For each target, its inputs side by side, on the scale that models train on."""
    frames = []
    for task, *parts in zip(tasks, *(by_target(tasks, p) for p in inputs.values()), strict=True):
        names = [name for model in inputs for name in task.target.columns_of(model)]
        frame = pd.DataFrame(task.to_model_scale(np.hstack(parts)), columns=names, copy=False)
        beside = [] if features is None else [features.reset_index(drop=True)]
        frames.append({INPUTS: pd.concat([frame, *beside], axis=1)})
    return frames


def meta_jobs(
    recipe: Recipe,
    problem: Problem,
    pairs: Mapping[str, Pair],
    features: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> list[Job]:
    """It is scored across the meta folds, and predicts the test set from one fit on all of P."""
    meta = problem.meta
    covered = problem.folds.covered
    train, test = (features[0].iloc[covered], features[1]) if features else (None, None)
    trains = meta_frames(meta.tasks, {n: pairs[n].oof[covered] for n in recipe.inputs}, train)
    tests = meta_frames(meta.tasks, {name: pairs[name].test for name in recipe.inputs}, test)
    jobs = []
    for task, y, train_frames, test_frames in zip(meta.tasks, meta.ys, trains, tests, strict=True):
        count = len(recipe.inputs) * task.target.width
        steps = [BesideInputs(recipe.fold_steps, count)] if features else []
        own = replace(recipe, features=INPUTS, fold_steps=steps, refit=True)
        rows = Rows(train_frames, y, meta.folds.structure, meta.weights)
        jobs.append(Job(own, task, rows, meta.folds, test_frames))
    return jobs


def meta_pair(pair: Pair, recipe: Recipe, problem: Problem, pairs: Mapping[str, Pair]) -> Pair:
    """Rows with nothing earlier to learn from, in forward folds, get their inputs' mean."""
    early = np.flatnonzero(np.isnan(pair.oof[:, 0]))
    inputs = [pairs[name].oof[problem.folds.covered[early]] for name in recipe.inputs]
    if len(early):
        pair.oof[early] = np.average(inputs, axis=0, weights=list(recipe.inputs.values()))
    return Pair(problem.spread(pair.oof), pair.test)
