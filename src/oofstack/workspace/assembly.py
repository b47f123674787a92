"""From a model's entry in the settings to the jobs that train it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.data import labels
from oofstack.data.reading import Table, read_table
from oofstack.ensemble.meta import resolve_inputs
from oofstack.fit_steps import make_fit_step
from oofstack.fit_steps.outside_rows import OutsideRows
from oofstack.learners import find_learner
from oofstack.settings import graph
from oofstack.settings.plugins import Call
from oofstack.settings.sections import Entry, Settings
from oofstack.training.job import Job
from oofstack.training.recipe import FitStep, Recipe
from oofstack.training.rows import AS_READ, Rows
from oofstack.workspace.feature_sets import FeatureSets
from oofstack.workspace.store import Store


@dataclass
class Assembly:
    store: Store
    settings: Settings

    def __post_init__(self) -> None:
        self.store.paths.use_own_code()
        self.features = FeatureSets(self.store, self.settings)

    def jobs(self, name: str) -> list[Job]:
        """One for each target."""
        sets = graph.feature_sets_read(self.settings, name)
        recipe, problem = self._base_recipe(name, sets), self.store.problem
        frames = {each: self.features.frames(each) for each in sets}
        if recipe.fit_steps:
            frames[AS_READ] = self.store.frame("train"), self.store.frame("test")
        train, test = ({each: pair[side] for each, pair in frames.items()} for side in (0, 1))
        return [
            Job(recipe, task, Rows(train, y, problem.folds.structure), problem.folds, test)
            for task, y in zip(problem.tasks, problem.ys, strict=True)
        ]

    def meta_recipe(self, name: str) -> Recipe:
        entry = self.settings.stack.models[name]
        return replace(
            self._recipe(name, entry, entry.features), inputs=resolve_inputs(self.settings, name)
        )

    def _recipe(self, name: str, entry: Entry, features: str | None) -> Recipe:
        return Recipe(
            name,
            find_learner(str(entry.learner), name),
            features or "",
            entry.params,
            self.features.fold_steps(features) if features else (),
            hidden=self.features.hidden,
            seeds=entry.seeds,
            device=entry.device,
        )

    def _base_recipe(self, name: str, sets: list[str]) -> Recipe:
        entry = self.settings.models[name]
        recipe = self._recipe(name, entry, entry.feature_set)
        has_probabilities = any(task.target.has_probabilities for task in self.store.tasks)
        starts = any(call.name == "start_from" for call in entry.fit)
        if starts and has_probabilities and not recipe.new_learner().takes_offset:
            raise UserError(
                f"models.{name}: for classes, only the boosters can start_from a model."
            )
        return replace(
            recipe,
            fit_steps=[self._fit_step(call, f"models.{name}.fit", sets) for call in entry.fit],
            refit=self.settings.folds.time is not None if entry.refit is None else entry.refit,
        )

    def _fit_step(self, call: Call, where: str, sets: list[str]) -> FitStep:
        resolved: Mapping[str, object] = {}
        if call.name in graph.BORROWING_STEPS:
            resolved = {
                "model": replace(self._base_recipe(call.options["model"], sets), refit=False)
            }
        if call.name == "append":
            resolved = {"table": self._outside_rows(call.options["table"], sets)}
        return make_fit_step(Call(call.name, {**call.options, **resolved}), where)

    def _outside_rows(self, file: str, sets: list[str]) -> OutsideRows:
        store, train, folds = self.store, self.store.frame("train"), self.settings.folds
        table = read_table(store.paths.raw / file)
        table = table.renamed_like(
            Table("", pd.DataFrame(columns=[*train, *self.settings.data.target]))
        )
        table = labels.labelled_rows(table, self.settings.data.target)
        typed = store.schema.apply(table, list(train))
        compared = [
            n for n in store.record["features"] if n in typed and n not in self.features.hidden
        ]
        if not compared:
            raise UserError(f"{file} has none of train's feature columns.")
        # Joining to no rows of train gives the absent columns their blanks and their types.
        rows = pd.concat([train.iloc[:0], typed], ignore_index=True)
        frames = {AS_READ: rows} | {name: self.features.apply(name, rows) for name in sets}
        ys = {
            task.target.name: labels.encode(table, task.target, store.schema)
            for task in store.tasks
        }
        return OutsideRows(frames, ys, compared, folds.group, folds.time)
