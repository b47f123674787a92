"""Tuning as notebooks do it: plain TPE, five folds in full, no pruning, LightGBM on every core.

notebook_recipe.py WORKSPACE TRIALS SEED stores a study in WORKSPACE/recipe.db. The features, folds,
search space and starting point are those of the workspace's `lightgbm` model.
"""

import sys

import lightgbm
import numpy as np
import optuna

from oofstack.learners.lightgbm import LightGBM
from oofstack.learners.space import search_space, suggest
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store


def main(paths, trials, seed):
    (job,) = Assembly(Store(paths), read_settings(paths)).jobs("lightgbm")
    task, y, own = job.task, job.rows.y, job.recipe.new_learner().params
    x = job.rows.frames["base"].drop(columns=list(job.recipe.hidden), errors="ignore")
    x = x.set_axis([f"f{number}" for number in range(x.shape[1])], axis=1)
    kind = task.target.kind if task.target.has_probabilities else task.metric.loss
    fixed = {
        "objective": LightGBM.usual_objectives[kind],
        "num_class": task.target.width,
        "verbosity": -1,
    }
    space = search_space(LightGBM(), {}, "")

    def objective(trial):
        trial.set_user_attr("params", params := suggest(trial, space))
        oof = np.zeros((len(y), task.target.width))
        for fit, held_out in job.folds.splits:
            train, valid = (
                lightgbm.Dataset(x.iloc[r], task.scale.forward(y[r])) for r in (fit, held_out)
            )
            stop = [lightgbm.early_stopping(50, verbose=False)]
            settings = (
                {n: v for n, v in own.items() if n not in ("rounds", "patience")} | fixed | params
            )
            model = lightgbm.train(settings, train, own["rounds"], [valid], callbacks=stop)
            oof[held_out] = model.predict(x.iloc[held_out]).reshape(len(held_out), -1)
        return task.metric.sign * task.score(y, task.bounded(task.scale.inverse(oof)))

    storage, sampler = f"sqlite:///{paths.root}/recipe.db", optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(storage=storage, sampler=sampler, direction="maximize")
    study.enqueue_trial({name: own[name] for name in space})
    study.optimize(objective, trials)


if __name__ == "__main__":
    main(Paths(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
