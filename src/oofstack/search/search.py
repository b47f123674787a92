"""Filling a study: a trial at a time on each worker."""

import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from oofstack.common.errors import UserError
from oofstack.common.formatting import duration, figure
from oofstack.learners.space import suggest
from oofstack.search.study import Study
from oofstack.search.trials import Trials
from oofstack.workers.pool import WorkerLostError

MOST_FAILURES_IN_A_ROW = 20


class Search:
    """It goes on until the study has `total` trials or time is up."""

    def __init__(
        self, study: Study, trials: Trials, total: int | None, timeout: float | None
    ) -> None:
        self.study = study
        self.trials = trials
        self.total = total
        self.timeout = timeout
        self.started = time.monotonic()
        self.lock = threading.Lock()
        self.stopping = False
        self.begun = self.before = len(study.tried)
        self.failures = 0

    def run(self) -> None:
        threads = ThreadPoolExecutor(self.trials.workers.count)
        try:
            lanes = [threads.submit(self._lane) for _ in range(self.trials.workers.count)]
            for lane in wait(lanes, return_when=FIRST_EXCEPTION).done:
                lane.result()
        finally:
            self.stopping = True
            threads.shutdown(wait=False)

    def _lane(self) -> None:
        while found := self._next():
            self._try(*found)

    def _next(self) -> tuple[optuna.Trial, dict[str, Any]] | None:
        with self.lock:
            is_late = self.timeout is not None and time.monotonic() - self.started > self.timeout
            is_full = self.total is not None and self.begun >= self.total
            waits = self.study.optuna.get_trials(deepcopy=False, states=[TrialState.WAITING])
            needs_original = any("original" in trial.user_attrs for trial in waits)
            if self.stopping or ((is_late or is_full) and not needs_original):
                return None
            self.begun += 1
            trial = self.study.optuna.ask()
            if "original" in trial.user_attrs:
                suggest(
                    trial, {name: self.study.space[name] for name in trial.user_attrs["original"]}
                )
                return trial, {}
            return trial, suggest(trial, self.study.space)

    def _try(self, trial: optuna.Trial, params: dict[str, Any]) -> None:
        def report(folds: int, loss: float) -> None:
            with self.lock:
                trial.report(-self.study.sign * loss, folds)
                if trial.should_prune() and params:
                    raise optuna.TrialPruned(f"stopped after fold {folds}")

        try:
            oof, folds = self.trials.run(params, report)
        except optuna.TrialPruned as reason:
            self._tell(trial, TrialState.PRUNED, str(reason))
        except UserError as error:
            if isinstance(error, WorkerLostError) or not params:
                raise
            self._tell(trial, TrialState.FAIL, f"failed: {error}")
        else:
            self.study.keep_oof(trial.number, oof)
            score = self.trials.judge.score(oof)
            own = self.trials.judge.problem.score(oof)
            with self.lock:
                trial.set_user_attr("params", params)
                trial.set_user_attr("score", own)
            stacked = f", with the stack {figure(score)}" if self.trials.judge.stack else ""
            said = f"{self.trials.judge.problem.metric.name} {figure(own)}{stacked}"
            self._tell(trial, TrialState.COMPLETE, said, score)
            with self.lock:
                self.study.keep_folds(trial.number, folds)

    def _tell(
        self, trial: optuna.Trial, state: TrialState, what: str, score: float | None = None
    ) -> None:
        with self.lock:
            self.study.optuna.tell(trial, score, state)
            self.failures = self.failures + 1 if state == TrialState.FAIL else 0
            done = len(self.study.tried)
            best = next((t.value for t in self.study.finished), None)
            count = f"{done}/{self.total}" if self.total else str(done)
            left = duration(self._seconds_left(done))
            print(
                f"{count}  trial {trial.number}  {what}  best {figure(best)}  about {left} left",
                flush=True,
            )
            if self.failures >= MOST_FAILURES_IN_A_ROW:
                raise UserError(
                    f"{self.failures} trials in a row failed. Check the model's `search:`."
                )

    def _seconds_left(self, done: int) -> float:
        spent = time.monotonic() - self.started
        by_count = spent / (done - self.before) * (self.total - done) if self.total else np.inf
        return max(0.0, min(by_count, np.inf if self.timeout is None else self.timeout - spent))
