"""Where units of work run. Each is `function(jobs, unit, threads, *arguments)`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from oofstack.common.errors import UserError
from oofstack.training.job import Job, Unit

Calls = Mapping[Unit, tuple[Any, ...]]


class WorkerLostError(UserError):
    """A worker died, which says nothing about the parameters that it was trying."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., "Future[Any]"]
    """Takes `function, unit, threads, *arguments`. The workers already hold the jobs."""
    jobs: Sequence[Job]
    count: int
    cores: int

    def as_finished(self, function: Callable[..., Any], calls: Calls) -> Iterator[tuple[Unit, Any]]:
        """Start a call only when a worker is free, so that stopping early wastes nothing."""
        waiting, running = list(calls), dict["Future[Any]", Unit]()
        last_round = len(waiting) % self.count
        while waiting or running:
            while waiting and len(running) < self.count:
                sharing = last_round if len(waiting) <= last_round else self.count
                unit = waiting.pop(0)
                with self._naming(unit):
                    running[self.submit(function, unit, self.cores // sharing, *calls[unit])] = unit
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):
                unit = running.pop(future)
                with self._naming(unit):
                    result = future.result()
                yield unit, result

    def in_order(self, function: Callable[..., Any], calls: Calls) -> Iterator[tuple[Unit, Any]]:
        """Results in the calls' order, so that sums over them do not depend on timing."""
        expected, early = list(calls), {}
        for unit, result in self.as_finished(function, calls):
            early[unit] = result
            while expected and expected[0] in early:
                yield expected[0], early.pop(expected.pop(0))

    @contextmanager
    def _naming(self, unit: Unit) -> Iterator[None]:
        try:
            yield
        except BrokenExecutor as error:
            job = self.jobs[unit.job]
            raise WorkerLostError(
                f"model {job.recipe.name!r}, {job.describe(unit)}: a worker died. "
                "If memory ran out, lower run.workers."
            ) from error


def in_this_process(jobs: Sequence[Job], threads: int) -> Workers:
    def submit(function: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        future.set_result(function(jobs, *arguments))
        return future

    return Workers(submit, jobs, 1, threads)
