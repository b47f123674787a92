"""Making a fold ready for its learner. None of this depends on the learner's parameters."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.common.errors import UserError
from oofstack.problem.folds import Split
from oofstack.training.fit_step import TrainingSide
from oofstack.training.fold_model import CHUNK_ROWS, FoldModel
from oofstack.training.history import History, Level
from oofstack.training.learner import Fold, Part
from oofstack.training.recipe import Recipe
from oofstack.training.rows import Frames, Rows, length, take
from oofstack.training.step import Context, Labels, fit_chain
from oofstack.training.step_runner import StepRunner
from oofstack.training.vanishing import require_filled_in_test

CROSS_FITS = 5
MOST_STOPPING_ROWS = 25_000


class Prepared(NamedTuple):
    model: FoldModel
    """With its steps fitted, and no learner yet."""
    fold: Fold
    held_out: Part | None


def prepare(recipe: Recipe, side: TrainingSide, held_out: Frames, stop: Rows | None) -> Prepared:
    """Run the `fit:` steps, then fit the in-fold feature steps on what they leave."""
    past = side.rows
    if past.weight is not None and not past.weight.all():
        side = replace(side, rows=past.take(np.flatnonzero(past.weight)))
        past = side.rows if side.task.metric.skips_zeros else past  # A closed day is no history.
    for step in recipe.fit_steps:
        side = step.change(side)
    if not len(side.rows.y):
        raise UserError("its `fit:` steps left no rows to train on.")
    model, fit = _fit_steps(recipe, side, _history(recipe, side, past))
    fold = Fold(
        side.task.target,
        _labelled(model, fit, side.rows),
        loss=side.task.metric.loss,
        structure=side.rows.structure,
        seed=side.seed,
        device=recipe.device,
        inputs=recipe.inputs,
        data_columns=recipe.data_columns,
        timeline=recipe.timeline,
    )
    predicted = model.unlabelled(held_out) if length(held_out) else None
    if predicted:
        _compare_with_test(recipe, model, predicted.x, side.test)
    if stop is not None:
        known = predicted if stop.frames is held_out else None
        part = _labelled(model, known or model.unlabelled(stop.frames), stop)
        fold = replace(fold, stop=part.take(sample_rows(len(part.y), MOST_STOPPING_ROWS)))
    return Prepared(model, fold, predicted)


def _history(recipe: Recipe, side: TrainingSide, past: Rows) -> History | None:
    if recipe.timeline is None:
        return None
    y = past.y if side.task.target.has_probabilities else side.scale.forward(past.y)
    return History(recipe.timeline, past.frames[recipe.features], y, side.seed)


def _inner_splits(recipe: Recipe, side: TrainingSide, y: Array) -> list[Split]:
    """In a forecast they are shaped like test, so that a lag is no better filled in training."""
    structure = side.rows.structure
    if recipe.timeline is None:
        return structure.blocks(y, CROSS_FITS, side.seed).splits()
    are_needed = any(isinstance(s, StepRunner) and s.is_cross_fitted for s in recipe.fold_steps)
    return structure.windows(recipe.timeline.horizon).splits() if are_needed else []


def _fit_steps(
    recipe: Recipe, side: TrainingSide, history: History | None
) -> tuple[FoldModel, Part]:
    model = FoldModel(
        side.task,
        recipe.features,
        [*side.steps, *copy.deepcopy(recipe.fold_steps)],
        side.scale,
        start=side.start[1] if side.start else None,
        sources={name: bag for name, (_, bag) in side.sources.items()},
        level=Level(history.panel, side.seed, side.relative) if history and side.relative else None,
    )
    y = side.task.to_model_scale(side.rows.y)
    splits = _inner_splits(recipe, side, y)
    labels = Labels(side.task.target, y, splits, side.seed, side.threads, history=history)
    x = model.with_sources(side.rows.frames, {name: oof for name, (oof, _) in side.sources.items()})
    context = Context(recipe.hidden, len(x), recipe.id, labels, recipe.device, recipe.timeline)
    x = fit_chain(model.steps, x, context)
    return model, model.placed(x, side.rows.frames, side.start[0] if side.start else None)


def _labelled(model: FoldModel, part: Part, rows: Rows) -> Part:
    """A numeric target is what is left of it after the offset."""
    if model.task.target.has_probabilities:
        return replace(part, y=rows.y, weight=rows.weight)
    with np.errstate(all="ignore"):
        y = model.scale.forward(rows.y) - (0 if part.offset is None else part.offset[:, 0])
    if not np.isfinite(y).all():
        value = rows.y[~np.isfinite(y)][0]
        raise UserError(f"the target's transform is undefined for the value {value:g}.")
    if part.unit is None or (part.unit == 1).all():
        return Part(part.x, y, rows.weight)
    # A large series must still count for what its errors cost.
    weight = rows.weights * part.unit[:, 0] ** (1 if model.task.metric.loss == "absolute" else 2)
    return Part(part.x, y / part.unit[:, 0], weight / weight.mean())


def _compare_with_test(recipe: Recipe, model: FoldModel, x: pd.DataFrame, test: Frames) -> None:
    if recipe.suspects is None or not length(test):
        return
    runners = [step for step in model.steps if isinstance(step, StepRunner)]
    in_fold = [name for runner in runners for name in runner.suspects if name in x]
    names = [*(name for name in recipe.suspects if name in x), *in_fold]
    if in_fold:
        test_x = model.unlabelled(take(test, sample_rows(length(test), CHUNK_ROWS))).x
    else:
        test_x = test[recipe.features]
    require_filled_in_test(x, test_x, names)
