"""Workers on a Dask cluster. They share no disk with us, so data and code travel together."""

import importlib
import pickle
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oofstack import __version__
from oofstack.common.errors import UserError
from oofstack.training.job import Job
from oofstack.workers.pool import WorkerLostError, Workers

CONNECT_SECONDS = 4
_unpacking = threading.Lock()


class Parcel:
    """The jobs and the user's source files. A worker receives it once and unpacks it once."""

    def __init__(self, jobs: Sequence[Job], sources: Mapping[str, bytes]) -> None:
        self.pickled, self.sources, self.version = pickle.dumps(jobs), sources, __version__
        self.jobs: Sequence[Job] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Workers pass it among themselves, and a new one has no code to open the jobs with."""
        return vars(self) | {"jobs": (), "folder": None}

    def unpack(self) -> Sequence[Job]:
        with _unpacking:
            if self.version != __version__:
                raise UserError(f"a worker has oofstack {__version__}, not {self.version}.")
            if not self.jobs:
                self._install_sources()
                self.jobs = pickle.loads(self.pickled)
            return self.jobs

    def _install_sources(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="oofstack-")
        folder = Path(self.folder.name)
        for name, content in self.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        # A worker outlives a run, and may hold the code as it was before an edit.
        packages = {Path(name).parts[0].removesuffix(".py") for name in self.sources}
        for module in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[module]
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()


@contextmanager
def dask_cluster(
    jobs: Sequence[Job], address: str, sources: Mapping[str, bytes]
) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError as error:
        raise UserError("run.scheduler needs Dask: pip install distributed") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"run.scheduler: no Dask scheduler answers at {address}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise UserError(f"run.scheduler: the scheduler at {address} has no workers.") from error
        parcel = client.scatter(Parcel(jobs, sources), broadcast=True, hash=False)
        executor, count = client.get_executor(pure=False), sum(client.nthreads().values())
        try:
            yield Workers(lambda *call: executor.submit(_work, parcel, *call), jobs, count, count)
        except (distributed.KilledWorker, CancelledError) as error:
            name = jobs[0].recipe.name
            raise WorkerLostError(
                f"model {name!r}: the cluster lost its workers: {error}"
            ) from error


def _work(parcel: Parcel, function: Callable[..., Any], unit: Any, _: int, *arguments: Any) -> Any:
    return function(parcel.unpack(), unit, 1, *arguments)
