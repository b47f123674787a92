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
    processes = []
    idle = SimpleQueue[Connection]()
    with ThreadPoolExecutor(count) as callers:
        try:
            for _ in range(count):
                ours, theirs = start.Pipe()
                process = start.Process(target=_serve, args=(jobs, theirs))
                _start_from_a_new_thread(process)
                processes.append(process)
                theirs.close()
                idle.put(ours)
            yield Workers(partial(callers.submit, _call, idle), jobs, count, max(cores, count))
            for _ in processes:
                with suppress(BrokenPipeError):
                    idle.get().send(None)
        except BaseException:
            for process in processes:
                process.kill()
            raise
        finally:
            for process in processes:
                process.join()


def _start_from_a_new_thread(process: Any) -> None:
    """OpenMP keeps a pool for each thread that used it, and a fork would wait for it for ever."""
    starter = threading.Thread(target=process.start)
    starter.start()
    starter.join()
    if process.pid is None:
        raise OSError("a worker could not be started. If memory ran out, lower run.workers.")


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
