"""Workers on a Dask cluster. They share no disk with us, so data and code travel together."""

import importlib
import logging
import pickle
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from oofstack import __version__
from oofstack.common.errors import UserError
from oofstack.workers.pool import DescribedJob, WorkerLostError, Workers

CONNECT_SECONDS = 4
RESTART_SECONDS = 15
_unpacking = threading.Lock()


class Parcel:
    """The jobs and the user's source files. A worker receives it once and unpacks it once."""

    def __init__(self, jobs: Sequence[DescribedJob], sources: Mapping[str, bytes]) -> None:
        self.pickled = pickle.dumps(jobs)
        self.sources = sources
        self.version = __version__
        self.jobs: Sequence[DescribedJob] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Workers pass it among themselves, and a new one has no code to open the jobs with."""
        return vars(self) | {"jobs": (), "folder": None}

    def unpack(self) -> Sequence[DescribedJob]:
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
    jobs: Sequence[DescribedJob], address: str, sources: Mapping[str, bytes]
) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError as error:
        raise UserError("run.scheduler needs Dask: pip install distributed") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"run.scheduler: no Dask scheduler answers at {address}.") from error
    # It logs a traceback for a last message that meets a closing connection.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise UserError(f"run.scheduler: the scheduler at {address} has no workers.") from error
        parcel = _send(client, Parcel(jobs, sources))
        executor = client.get_executor(pure=False)
        count = sum(client.nthreads().values())
        try:
            with _cancelled_without_workers(client, parcel):
                yield Workers(partial(executor.submit, _work, parcel), jobs, count, count)
        except (distributed.KilledWorker, CancelledError) as error:
            name = jobs[0].recipe.name
            raise WorkerLostError(
                f"model {name!r}: the cluster lost its workers: {error}"
            ) from error
        except Exception:
            # Work is being abandoned, and Dask logs a traceback for any that ends as it closes.
            for logger in ("distributed.client", "tornado.application"):
                logging.getLogger(logger).setLevel(logging.CRITICAL)
            raise


def _send(client: Any, parcel: Parcel) -> Any:
    """As a task, which the scheduler can run again. Scattered data dies with its last holder."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_hold, parcel, pure=False)


def _hold(parcel: Parcel) -> Parcel:
    return parcel


@contextmanager
def _cancelled_without_workers(client: Any, parcel: Any) -> Iterator[None]:
    """Dask would wait for a new worker for ever. All our work depends on the parcel."""
    finished = threading.Event()

    def watch() -> None:
        seconds_without = 0
        with suppress(OSError):  # Without its scheduler, the client cancels everything itself.
            while not finished.wait(1):
                seconds_without = 0 if client.nthreads() else seconds_without + 1
                if seconds_without >= RESTART_SECONDS:
                    parcel.cancel()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _work(parcel: Parcel, function: Callable[..., Any], unit: Any, _: int, *arguments: Any) -> Any:
    return function(parcel.unpack(), unit, 1, *arguments)
