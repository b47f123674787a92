"""One model for one target, cut into units of work that any worker can do."""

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
from oofstack.training.fold_model import FoldModel, Prepared, prepare
from oofstack.training.recipe import Recipe, TrainingSide
from oofstack.training.rows import Frames, Rows, take

STOPPING_BLOCKS = 8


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
        held_out, stop = self.rows.take(predict), None
        if self.recipe.new_learner().stops_early and unit.fold is not None:
            if self.folds.rotates:
                stop = held_out
            else:
                blocks = self.rows.structure.take(fit).blocks(
                    self.rows.y[fit], STOPPING_BLOCKS, seed
                )
                # Rows of one group or one moment cannot be split by it.
                inner = blocks.splits() or [Split(*np.array_split(np.arange(len(fit)), 2))]
                fit, stop = fit[inner[-1].fit], self.rows.take(fit[inner[-1].predict])
        rows, scale = self.rows.take(fit), self.task.scale
        side = TrainingSide(self.task, rows, held_out.frames, self.test, scale, seed, threads)
        return prepare(self.recipe, side, stop)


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
        front, fold, held_out = job.prepared.get(unit) or job.prepare(unit, threads)
        recipe = replace(
            job.recipe, params=job.recipe.new_learner().named(job.recipe.params) | dict(params)
        )
        fold = replace(fold, threads=threads, rounds=rounds, repeat=unit.seed)
        model = FoldModel.fit(recipe, front, fold)
        learner, stored = model.learner, pickle.dumps(model)
        model.set_to(best_round([learner.curve]), threads)
        return Trained(
            stored,
            learner.curve,
            model.predict_presented(held_out) if held_out else None,
            learner.params,
            learner.importance(),
            learner.weights(),
            time.perf_counter() - started,
        )


def predict_unit(
    jobs: Sequence[Job], unit: Unit, threads: int, trained: Trained, rounds: int | None, test: bool
) -> tuple[Array | None, Array | None]:
    """The held-out rows and, if asked, the test rows, at the round that the loop settled on."""
    with _working_on(jobs, unit, threads) as job:
        model: FoldModel = pickle.loads(trained.model).set_to(rounds, threads)
        if rounds == best_round([trained.curve]):
            held_out = trained.held_out
        elif unit in job.prepared and (presented := job.prepared[unit].held_out):
            held_out = model.predict_presented(presented)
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
