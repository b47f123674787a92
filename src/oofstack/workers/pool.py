"""Where units of work run. Each is `function(jobs, unit, threads, *arguments)`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from oofstack.common.errors import UserError


class PartOfJob(Protocol):
    @property
    def job(self) -> int:
        """The job's position among the workers' jobs."""


class Named(Protocol):
    @property
    def name(self) -> str: ...


class DescribedJob(Protocol):
    """All that workers need of a job: the words to say which work was lost."""

    @property
    def recipe(self) -> Named: ...

    def describe(self, unit: Any) -> str: ...


type Calls[U] = Mapping[U, tuple[Any, ...]]


Patience = Callable[[], float | None]
"""Asked before each wait for a result: how many seconds it may last."""


def no_limit() -> None:
    return None


class WorkerLostError(UserError):
    """A worker died, which says nothing about the parameters that it was trying."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., "Future[Any]"]
    """Takes `function, unit, threads, *arguments`. The workers already hold the jobs."""
    jobs: Sequence[Any]
    """As they were given, so that a caller gets its own kind back."""
    count: int
    cores: int
    patience: Patience = no_limit
    idle_cores: Callable[[], int] | None = None

    def _threads(self, sharing: int) -> int:
        """OpenMP's threads wait for each other, and crawl if one has to share its core."""
        threads = self.cores // sharing
        if threads > 1 and self.idle_cores:
            return max(min(threads, self.idle_cores()), 1)
        return threads

    def as_finished[U: PartOfJob](
        self, function: Callable[..., Any], calls: Calls[U]
    ) -> Iterator[tuple[U, Any]]:
        """Start a call only when a worker is free, so that stopping early wastes nothing."""
        waiting = list(calls)
        running: dict[Future[Any], U] = {}
        last_round = len(waiting) % self.count
        while waiting or running:
            while waiting and len(running) < self.count:
                sharing = last_round if len(waiting) <= last_round else self.count
                unit = waiting.pop(0)
                with self._naming(unit):
                    running[self.submit(function, unit, self._threads(sharing), *calls[unit])] = (
                        unit
                    )
            done = wait(running, self.patience(), FIRST_COMPLETED).done
            if not done:
                raise TimeoutError
            for future in sorted(done, key=lambda future: future.exception() is not None):
                unit = running.pop(future)
                with self._naming(unit):
                    result = future.result()
                yield unit, result

    def in_order[U: PartOfJob](
        self, function: Callable[..., Any], calls: Calls[U]
    ) -> Iterator[tuple[U, Any]]:
        """Results in the calls' order, so that sums over them do not depend on timing."""
        expected = list(calls)
        early = {}
        for unit, result in self.as_finished(function, calls):
            early[unit] = result
            while expected and expected[0] in early:
                yield expected[0], early.pop(expected.pop(0))

    @contextmanager
    def _naming(self, unit: PartOfJob) -> Iterator[None]:
        try:
            yield
        except BrokenExecutor as error:
            job: DescribedJob = self.jobs[unit.job]
            raise WorkerLostError(
                f"model {job.recipe.name!r}, {job.describe(unit)}: a worker died. "
                "If memory ran out, lower run.workers."
            ) from error


def in_this_process(jobs: Sequence[DescribedJob], threads: int) -> Workers:
    def submit(function: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        future.set_result(function(jobs, *arguments))
        return future

    return Workers(submit, jobs, 1, threads)
