"""One model for one target, cut into units of work that any worker can do."""

import copy
import pickle
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from oofstack.common.arrays import Array
from oofstack.common.errors import blaming
from oofstack.problem.folds import Folds, Split
from oofstack.problem.task import Task
from oofstack.training.fit_step import TrainingSide, Unseen
from oofstack.training.fold_model import FoldModel
from oofstack.training.learner import Constant, Fold, Learner
from oofstack.training.preparation import Prepared, prepare
from oofstack.training.recipe import Recipe
from oofstack.training.rows import Frames, Rows, take

STOPPING_BLOCKS = 8
ROUNDS_WITHOUT_STOPPING = 100
"""For fit rows that cannot be split, such as those of one group or one moment."""


class Unit(NamedTuple):
    job: int
    fold: int | None
    """None is the refit on all rows."""
    seed: int


@dataclass(frozen=True)
class Trained:
    model: bytes
    """A pickled FoldModel. It only passes through the main process, which need not open it."""
    curve: Sequence[float]
    held_out: Array | None
    """Predictions at the best round of its own curve."""
    params: Mapping[str, Any]
    importance: Mapping[str, float]
    weights: Mapping[str, float]
    seconds: float


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    task: Task
    rows: Rows
    folds: Folds
    test: Frames
    prepared: Mapping[Unit, Prepared] = field(default_factory=dict)
    """Folds that tuning made ready once for all its trials."""
    unseen: Unseen = ()
    """For a model that is trained inside another's fold, that fold's held-out rows."""

    def split(self, unit: Unit) -> Split:
        if unit.fold is None:
            return Split(np.arange(self.folds.rows), np.arange(0))
        return self.folds.splits[unit.fold]

    def describe(self, unit: Unit) -> str:
        fold = "refit" if unit.fold is None else f"fold {unit.fold + 1}/{len(self.folds.splits)}"
        return f"{fold}, seed {unit.seed + 1}" if self.recipe.seeds > 1 else fold

    def prepare(self, unit: Unit, threads: int) -> Prepared:
        fit, predict = self.split(unit)
        seed = self.folds.seed + 1000 * unit.seed + (0 if unit.fold is None else unit.fold + 1)
        held_out = self.rows.take(predict)
        stop = None
        unseen = [*self.unseen, (held_out.frames, held_out.structure)]
        learner = self.recipe.new_learner()
        if unit.fold is not None and self.stops_on_held_out:
            stop = held_out
        elif unit.fold is not None and learner.stops_early and not self.recipe.timeline:
            blocks = self.rows.structure.take(fit).blocks(self.rows.y[fit], STOPPING_BLOCKS, seed)
            for inner in blocks.splits()[-1:]:
                stop = self.rows.take(fit[inner.predict])
                fit = fit[inner.fit]
                unseen.append((stop.frames, stop.structure))
        rows = self.rows.take(fit)
        scale = self.task.scale
        features = self.recipe.features
        side = TrainingSide(self.task, rows, unseen, self.test, scale, seed, threads, features)
        return prepare(self.recipe, side, held_out.frames, stop)

    @property
    def stops_on_held_out(self) -> bool:
        learner = self.recipe.new_learner()
        return self.folds.rotates and learner.stops_early and learner.stops_on_held_out


@contextmanager
def _working_on(jobs: Sequence[Job], unit: Unit, threads: int) -> Iterator[Job]:
    job = jobs[unit.job]
    with blaming(f"model {job.recipe.name!r}, {job.describe(unit)}"):
        job.recipe.import_libraries()
        # Threaded BLAS sums in another order, and results must not depend on the machine's cores.
        with threadpool_limits({"blas": 1, "openmp": threads}):
            yield job


def prepare_unit(jobs: Sequence[Job], unit: Unit, threads: int) -> Prepared:
    with _working_on(jobs, unit, threads) as job:
        return job.prepare(unit, threads)


def train_unit(
    jobs: Sequence[Job], unit: Unit, threads: int, rounds: int | None, params: Mapping[str, Any]
) -> Trained:
    with _working_on(jobs, unit, threads) as job:
        started = time.perf_counter()
        model, fold, held_out = job.prepared.get(unit) or job.prepare(unit, threads)
        own = job.recipe.new_learner().named(job.recipe.params)
        learner = replace(job.recipe, params=own | dict(params)).new_learner()
        fold = replace(fold, threads=threads, repeat=unit.seed)
        if learner.stops_early and fold.timeline:
            rounds = _rehearsed_rounds(learner, fold, fold.timeline.horizon)
        if learner.stops_early and fold.stop is None and rounds is None:
            rounds = min(ROUNDS_WITHOUT_STOPPING, learner.params.get("rounds", np.inf))
        if np.ptp(fold.fit.y) == 0 or not fold.fit.x.shape[1]:
            learner = Constant()
        learner.fit(replace(fold, rounds=rounds))
        model = replace(model, learner=learner)
        stored = pickle.dumps(model)
        model.set_to(best_round([learner.curve]), threads)
        return Trained(
            stored,
            learner.curve,
            model.predict_part(held_out) if held_out else None,
            learner.params,
            learner.importance(),
            learner.weights(),
            time.perf_counter() - started,
        )


def _rehearsed_rounds(learner: Learner, fold: Fold, horizon: int) -> int | None:
    """A forecast must train up to its origin. So a copy finds the rounds, on the latest window."""
    if learner.params.get("patience") == 0:
        return int(learner.params["rounds"])
    times = fold.structure.times
    assert times is not None
    is_late = times > max(np.nanmax(times) - horizon, np.nanquantile(times, 0.7, method="lower"))
    fit, stop = (fold.fit.take(np.flatnonzero(rows)) for rows in (~is_late, is_late))
    if not len(stop.y) or not np.ptp(fit.y):
        return None
    rehearsal = copy.deepcopy(learner)
    structure = fold.structure.take(np.flatnonzero(~is_late))
    rehearsal.fit(replace(fold, fit=fit, stop=stop, structure=structure))
    return best_round([rehearsal.curve])


def predict_unit(
    jobs: Sequence[Job], unit: Unit, threads: int, trained: Trained, rounds: int | None, test: bool
) -> tuple[Array | None, Array | None]:
    """The held-out rows and, if asked, the test rows, at the round that the loop settled on."""
    with _working_on(jobs, unit, threads) as job:
        model: FoldModel = pickle.loads(trained.model).set_to(rounds, threads)
        if rounds == best_round([trained.curve]):
            held_out = trained.held_out
        elif unit in job.prepared and (part := job.prepared[unit].held_out):
            held_out = model.predict_part(part)
        else:
            held_out = model.predict(take(job.rows.frames, job.split(unit).predict))
        return held_out, model.predict(job.test) if test else None


def best_round(curves: Sequence[Sequence[float]]) -> int | None:
    """The low point of the mean curve. A curve that stopped early keeps its last value."""
    curves = [curve for curve in curves if len(curve)]
    if not curves:
        return None
    longest = max(map(len, curves))
    padded = [np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves]
    return int(np.nan_to_num(np.mean(padded, axis=0), nan=np.inf).argmin()) + 1
