"""A model's study in a workspace: which study it is, and the jobs and workers behind its trials."""

import re
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

from optuna.trial import FrozenTrial

from oofstack.common.errors import UserError
from oofstack.common.files import digest
from oofstack.learners import find_learner
from oofstack.learners.space import search_space
from oofstack.problem.noise import Estimate
from oofstack.search import harvest
from oofstack.search.search import Search
from oofstack.search.study import Study
from oofstack.search.trials import (
    Judge,
    Trials,
    after_post,
    for_trials,
    prepared_folds,
    usable_oofs,
)
from oofstack.settings.sections import Settings
from oofstack.training.loop import fold_units
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.execution import open_workers
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store

Goal = Literal["model", "stack"]
MOST_LANES = 1000


def name_for_trial(settings: Settings, model: str, number: int) -> str:
    name = f"{model[:50]}_t{number}"
    while name in settings.models:  # Another study had a trial of this number.
        name += "b"
    return name


def stack_around(settings: Settings, model: str) -> list[str]:
    """The base models without this one's tuned versions, so that its study can go on."""
    tuned = re.compile(rf"{re.escape(model[:50])}_t\d+b*")
    return [name for name in settings.models if not tuned.fullmatch(name)]


class Tuner:
    def __init__(self, paths: Paths, settings: Settings, name: str, goal: Goal, seed: int) -> None:
        self.paths = paths
        self.settings = settings
        self.name = name
        self.store = Store(paths)
        self.entry = settings.models[name]
        learner = find_learner(str(self.entry.learner), name)(**self.entry.params)
        space = search_space(learner, self.entry.search, f"models.{name}.search")
        if not space:
            raise UserError(
                f"{self.entry.learner} has no search space. Give models.{name} a `search:`."
            )
        self.judge = self.stack_judge if goal == "stack" else Judge(self.store.problem)
        # A plan covers the data, folds, features and metric, so other studies never mix in.
        plans = [(paths.plans / f"{model}.yaml").read_text("utf-8") for model in self.judge.stack]
        # A frozen model's plan is not what its trials would run on.
        plans += [(paths.specs / f"models/{name}.yaml").read_text("utf-8"), self.store.digest]
        key = digest(repr([plans, sorted(space.items()), seed]))[:8]
        self.study = Study(
            paths.tuning, f"{name}-{goal}-{key}", self.store.problem.metric.sign, space, seed
        )
        self.study.recover()
        self.study.start_from(learner.params)

    @cached_property
    def stack_judge(self) -> Judge:
        names = stack_around(self.settings, self.name)
        return Judge(self.store.problem, usable_oofs(self.store, self.settings, names))

    def search(self, total: int | None, timeout: float | None) -> None:
        jobs = Assembly(self.store, self.settings).jobs(self.name)
        run = self.settings.run
        with open_workers(self.paths, run, jobs, len(fold_units(jobs))) as workers:
            prepared = prepared_folds(workers)
        jobs = [replace(job, prepared=prepared) for job in for_trials(jobs)]
        post = partial(after_post, self.store, self.name, self.entry)
        with open_workers(self.paths, run, jobs, total or MOST_LANES) as workers:
            Search(self.study, Trials(workers, self.judge, post), total, timeout).run()

    def chosen(self, keep: int | None) -> tuple[list[FrozenTrial], Estimate | None]:
        if keep:
            return harvest.best_team(self.study, self.stack_judge, keep)
        return harvest.best_trial(self.study, self.judge)
