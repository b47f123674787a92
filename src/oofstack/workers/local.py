"""Workers that are processes on this machine.

Each has a pipe of its own. ProcessPoolExecutor shares one, and waits for ever if a worker is killed
while it sends its result.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from oofstack.workers.pool import DescribedJob, Workers


@contextmanager
def local_processes(jobs: Sequence[DescribedJob], count: int, cores: int) -> Iterator[Workers]:
    """Forked workers share the feature matrix and the imported libraries with this process."""
    start: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    processes = _Processes()
    idle = SimpleQueue[Connection]()
    with ThreadPoolExecutor(count) as callers:
        try:
            for _ in range(count):
                ours, theirs = start.Pipe()
                processes.start(start.Process(target=_serve, args=(jobs, theirs)))
                theirs.close()
                idle.put(ours)
            yield Workers(partial(callers.submit, _call, idle), jobs, count, max(cores, count))
            for _ in range(count):
                with suppress(BrokenPipeError):
                    idle.get().send(None)
        except BaseException:
            processes.kill()
            raise
        finally:
            for process in processes.started:
                process.join()


class _Processes:
    """Ctrl-C may come while one is starting. If it were missed, the exit would wait for it."""

    def __init__(self) -> None:
        self.started: list[Any] = []
        self.lock = threading.Lock()
        self.are_killed = False

    def start(self, process: Any) -> None:
        """From a new thread: a fork would wait for ever for the OpenMP pool of one that used it."""
        starter = threading.Thread(target=self._start, args=(process,))
        starter.start()
        starter.join()
        if process.pid is None:
            raise OSError("a worker could not be started. If memory ran out, lower run.workers.")

    def _start(self, process: Any) -> None:
        with self.lock:
            if not self.are_killed:
                process.start()
                self.started.append(process)

    def kill(self) -> None:
        with self.lock:
            self.are_killed = True
            for process in self.started:
                process.kill()


def _call(idle: SimpleQueue[Connection], *call: Any) -> Any:
    pipe = idle.get()
    try:
        pipe.send(call)
        result = pipe.recv()
    except (EOFError, OSError) as error:
        raise BrokenExecutor from error
    finally:
        idle.put(pipe)
    if isinstance(result, BaseException):
        raise result
    return result


def _serve(jobs: Sequence[DescribedJob], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    for function, *arguments in iter(pipe.recv, None):
        try:
            pipe.send(function(jobs, *arguments))
        except Exception as error:
            error.add_note(traceback.format_exc())  # A traceback does not survive pickling.
            pipe.send(error)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
