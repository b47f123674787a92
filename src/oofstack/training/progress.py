"""Watchers for long work: a line per fold, and a checkpoint per fold."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from oofstack.common.formatting import duration, figure
from oofstack.common.live import announce
from oofstack.common.pickles import read_pickle, write_pickle
from oofstack.training.job import Job, Trained, Unit
from oofstack.training.loop import Watcher, fold_units, refit_units


class Progress(Watcher):
    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs
        self.started = time.monotonic()
        self.done = 0
        self.left = len(fold_units(jobs) + refit_units(jobs))
        announce(fold=jobs[0].describe(Unit(0, 0, 0)), seconds_left=None)

    def finished(self, unit: Unit, trained: Trained) -> None:
        self.done = self.done + 1
        self.left = self.left - 1
        job = self.jobs[unit.job]
        parts = [self.label(unit)]
        if trained.held_out is not None:
            rows = job.split(unit).predict
            weights = None if job.rows.weight is None else job.rows.weight[rows]
            score = job.task.score(job.rows.y[rows], trained.held_out, weights)
            # The round that counts is chosen by the other folds, once they have all ended.
            early = " at its own best round" * job.stops_on_held_out
            parts.append(f"{job.task.metric.name} {figure(score)}{early}")
        parts.append(duration(trained.seconds))
        left = (time.monotonic() - self.started) / self.done * self.left
        if self.left:
            parts.append(f"about {duration(left)} left")
        announce("  ".join(parts), fold=f"{job.describe(unit)} done", seconds_left=left)

    def label(self, unit: Unit) -> str:
        job = self.jobs[unit.job]
        target = f" [{job.task.target.name}]" if len(self.jobs) > 1 else ""
        return f"{job.recipe.name}{target}  {job.describe(unit)}"


class Checkpoints(Progress):
    """Keeps each finished fold in a folder, provided that `verify` raises no objection."""

    def __init__(self, jobs: Sequence[Job], folder: Path, verify: Callable[[], None]) -> None:
        super().__init__(jobs)
        self.folder = folder
        self.verify = verify

    def recall(self, unit: Unit) -> Trained | None:
        if not self._path(unit).exists():
            return None
        self.left -= 1
        print(f"{self.label(unit)}  kept from an interrupted run", flush=True)
        trained: Trained = read_pickle(self._path(unit))
        return trained

    def finished(self, unit: Unit, trained: Trained) -> None:
        self.verify()
        write_pickle(self._path(unit), trained)
        super().finished(unit, trained)

    def _path(self, unit: Unit) -> Path:
        return self.folder / f"{unit.job}-{unit.fold}-{unit.seed}.pkl"
