"""Opening the workers that `run:` asks for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from oofstack.settings.sections import RunSettings
from oofstack.training.job import Job
from oofstack.workers import machine
from oofstack.workers.cluster import dask_cluster
from oofstack.workers.local import local_processes
from oofstack.workers.pool import Patience, Workers, no_limit
from oofstack.workspace.paths import Paths
from oofstack.workspace.user_code import user_files


@contextmanager
def open_workers(
    paths: Paths, run: RunSettings, jobs: Sequence[Job], units: int, patience: Patience = no_limit
) -> Iterator[Workers]:
    """`units` is the most that could run at once."""
    if run.scheduler:
        files = user_files(paths.src)
        sources = {file.relative_to(paths.src).as_posix(): file.read_bytes() for file in files}
        opening = dask_cluster(jobs, run.scheduler, sources)
    else:
        jobs[0].recipe.import_libraries()  # Once, for all the workers that are forked from here.
        opening = local_processes(jobs, _local_count(run, jobs[0], units), machine.cores())
    with opening as workers:
        yield replace(
            workers, patience=patience, idle_cores=None if run.scheduler else machine.idle_cores
        )


def _local_count(run: RunSettings, job: Job, units: int) -> int:
    if run.workers != "auto":
        return min(run.workers, units)
    if job.recipe.uses_gpu:
        return 1
    cells = sum(frame.size for frame in job.rows.frames.values())
    return machine.affordable_workers(cells, units)
