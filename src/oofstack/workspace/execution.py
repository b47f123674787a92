"""Opening the workers that `run:` asks for."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from oofstack.settings.sections import RunSettings
from oofstack.training.job import Job
from oofstack.workers import machine
from oofstack.workers.cluster import dask_cluster
from oofstack.workers.local import local_processes
from oofstack.workers.pool import Workers
from oofstack.workspace.paths import Paths


def open_workers(
    paths: Paths, run: RunSettings, jobs: Sequence[Job], units: int
) -> AbstractContextManager[Workers]:
    """`units` is the most that could run at once."""
    if run.scheduler:
        files = (file.relative_to(paths.src) for file in paths.src.rglob("*.py"))
        sources = {
            f.as_posix(): (paths.src / f).read_bytes() for f in files if f.parts[0] != "oofstack"
        }
        return dask_cluster(jobs, run.scheduler, sources)
    count = _local_count(run, jobs[0], units)
    jobs[0].recipe.import_libraries()  # Once, for all the workers that are forked from here.
    return local_processes(jobs, count, machine.cores())


def _local_count(run: RunSettings, job: Job, units: int) -> int:
    if run.workers != "auto":
        return min(run.workers, units)
    if job.recipe.device != "cpu":
        return 1
    cells = sum(frame.size for frame in job.rows.frames.values())
    return machine.affordable_workers(cells, units)
