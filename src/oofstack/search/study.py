"""The stored Optuna study."""

import sqlite3
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import QueuePool

from oofstack.common.arrays import Array
from oofstack.common.files import FORMAT, replacing, require_format
from oofstack.common.pickles import read_pickle, write_pickle
from oofstack.learners.space import Space, as_choice
from oofstack.training.job import Trained, Unit
from oofstack.workspace.turns import take_turn

RANDOM_TRIALS = 8
MOST_CANDIDATES = 20
BUSY_DATABASE_SECONDS = 60


def _open_database(file: Path) -> optuna.storages.BaseStorage:
    """The first to open it makes its tables, which two cannot do at once."""
    # The path stays out of the URL, which SQLAlchemy 2.0 and 2.1 decode differently.
    connect = partial(sqlite3.connect, file, BUSY_DATABASE_SECONDS, check_same_thread=False)
    options = {"creator": connect, "poolclass": QueuePool}
    storage = optuna.storages.RDBStorage("sqlite://", engine_kwargs=options)
    return optuna.storages.get_storage(storage)


class Study:
    """One database holds every study of a workspace. Finished trials' predictions lie beside it."""

    def __init__(self, folder: Path, name: str, sign: int, space: Space, seed: int) -> None:
        """`sign` is 1 where a higher value is better, and -1 where a lower is."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        self.predictions = folder / name
        self.sign = sign
        self.space = space
        # A second command would take this one's running trials for interrupted ones.
        self._turn = ExitStack()
        self._turn.enter_context(take_turn(folder / f"{name}.lock", f"tuning {name}", patience=0))
        with take_turn(folder / "studies.lock", "opening the studies"):
            self.storage = _open_database(folder / "studies.db")
        self.optuna = optuna.create_study(
            storage=self.storage,
            study_name=name,
            direction="maximize" if sign > 0 else "minimize",
            pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
            load_if_exists=True,
        )
        require_format(self.optuna.user_attrs.get("format", FORMAT), folder / "studies.db")
        self.optuna.set_user_attr("format", FORMAT)
        # With the same seed, a resumed study would draw its first trials again.
        self.optuna.sampler = optuna.samplers.TPESampler(
            seed=seed + 1000 * len(self.optuna.trials),
            n_startup_trials=RANDOM_TRIALS,
            multivariate=True,
        )

    def close(self) -> None:
        """Let another process have the study before this one ends."""
        self._turn.close()

    def recover(self) -> None:
        """Queue whatever an interrupted run left unfinished."""
        for trial in self.optuna.get_trials(states=[TrialState.RUNNING]):
            study = self.storage.get_study_id_from_name(self.optuna.study_name)
            key = self.storage.get_trial_id_from_study_id_trial_number(study, trial.number)
            self.storage.set_trial_user_attr(key, "interrupted", True)
            self.optuna.tell(trial.number, state=TrialState.FAIL)
            if not trial.user_attrs.keys() & {"original", "retry"}:  # Twice may be its own doing.
                self.optuna.enqueue_trial(trial.params, user_attrs={"retry": True})

    def start_from(self, current: Mapping[str, Any]) -> None:
        """Queue the model's own settings."""
        live = self.optuna.get_trials(states=[TrialState.COMPLETE, TrialState.WAITING])
        if not any("original" in trial.user_attrs for trial in live):
            known = {
                n: as_choice(v)
                for n, v in current.items()
                if n in self.space and v in self.space[n]
            }
            self.optuna.enqueue_trial(known, user_attrs={"original": list(known)})

    @property
    def tried(self) -> list[FrozenTrial]:
        trials = self.optuna.get_trials(deepcopy=False)
        return [t for t in trials if t.state.is_finished() and "interrupted" not in t.user_attrs]

    @property
    def finished(self) -> list[FrozenTrial]:
        """Best first."""
        trials = self.optuna.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return sorted(trials, key=lambda trial: -self.sign * (trial.value or 0))

    def oof(self, trial: FrozenTrial) -> Array:
        return np.asarray(np.load(self.predictions / f"{trial.number}.npy"))

    def keep_oof(self, number: int, oof: Array) -> None:
        with replacing(self.predictions / f"{number}.npy") as draft, draft.open("wb") as file:
            np.save(file, oof)

    def keep_folds(self, number: int, folds: Mapping[Unit, Trained]) -> None:
        """Those of the best trials wait on disk, so that a chosen one is not trained again."""
        write_pickle(self.predictions / f"{number}.pkl", folds)
        self.discard_folds(self.finished[MOST_CANDIDATES:])

    def folds(self, trial: FrozenTrial) -> Mapping[Unit, Trained]:
        file = self.predictions / f"{trial.number}.pkl"
        return read_pickle(file) if file.exists() else {}

    def discard_folds(self, trials: Iterable[FrozenTrial]) -> None:
        for trial in trials:
            (self.predictions / f"{trial.number}.pkl").unlink(missing_ok=True)
