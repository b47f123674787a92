"""From a model's entry in the settings to the jobs that train it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.data import labels
from oofstack.data.originals import outside_table
from oofstack.features.compact import ForLearner
from oofstack.fit_steps.borrowed import AsColumns
from oofstack.fit_steps.outside_rows import OutsideRows
from oofstack.learners import find_learner
from oofstack.problem.grouping import structure_beside
from oofstack.settings.sections import ModelEntry, Settings
from oofstack.training.fit_step import FitStep
from oofstack.training.job import Job
from oofstack.training.recipe import Recipe
from oofstack.training.rows import AS_READ, Rows
from oofstack.workspace.components import Components, declared
from oofstack.workspace.feature_sets import FeatureSets, provide
from oofstack.workspace.store import Store


class Assembly:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.components = Components(settings)
        self.features = FeatureSets(store, settings)

    def jobs(self, name: str) -> list[Job]:
        """One for each target."""
        sets = self.components.feature_sets_read(name)
        recipe = self._base_recipe(name, sets)
        problem = self.store.problem
        frames = {each: self.features.frames(each) for each in sets}
        if recipe.fit_steps:
            frames[AS_READ] = self.store.frame("train"), self.store.frame("test")
        train, test = ({each: pair[side] for each, pair in frames.items()} for side in (0, 1))
        return [
            Job(
                recipe,
                task,
                Rows(train, y, problem.folds.structure, problem.weights),
                problem.folds,
                test,
            )
            for task, y in zip(problem.tasks, problem.ys, strict=True)
        ]

    def recipe(self, name: str, entry: ModelEntry, features: str | None) -> Recipe:
        """All that a meta-model has, and the part of a base model's that needs no other model."""
        learner = self.components.learner(entry, name)
        has_steps = features is not None and not learner.reads_series
        runners = self.components.steps(str(features))[1] if has_steps else []
        steps = [each.step for each in runners]
        paths = self.store.paths
        provide([*steps, learner], paths.root, paths.raw.joinpath, self.store.schema)
        # A model's predictions are for the step that asked for them, unless the learner did too.
        unasked = set(declared(steps, "models")) - set(declared([learner], "models"))
        hidden = (
            n for task in self.store.tasks for m in unasked for n in task.target.columns_of(m)
        )
        return Recipe(
            name,
            find_learner(str(entry.learner), name),
            features or "",
            entry.params,
            [*runners, ForLearner()] if has_steps else (),
            [AsColumns(model) for model in declared([*steps, learner], "models")],
            hidden=self.settings.hidden.union(hidden),
            id=self.settings.data.id,
            seeds=entry.seeds,
            device=entry.device,
            libraries=declared(steps, "libraries"),
            provided=learner.provided,
        )

    def require_suitable(self, recipe: Recipe, where: str) -> None:
        has_start = any(step.gives_offset for step in recipe.fit_steps)
        learner = recipe.new_learner()
        for target in (task.target for task in self.store.tasks):
            if has_start and target.has_probabilities and not learner.takes_offset:
                raise UserError(
                    f"{where}: for classes, only a booster or `network` can `start_from`."
                )
            learner.check_task(target.kind, has_start, recipe.device, f"{where}.params")

    def _base_recipe(self, name: str, sets: Sequence[str]) -> Recipe:
        entry = self.settings.models[name]
        recipe = self.recipe(name, entry, entry.feature_set)
        fit_steps = [*self.components.fit_steps(entry, f"models.{name}"), *recipe.fit_steps]
        recipe = replace(recipe, fit_steps=fit_steps)
        self.require_suitable(recipe, f"models.{name}")
        for step in fit_steps:
            self._provide(step, sets)
        made_in_reading = self.store.schema.word_columns
        columns = [n for n in self.store.record["features"] if n not in made_in_reading]
        return replace(
            recipe,
            timeline=self.store.timeline(self.settings),
            data_columns=[name for name in columns if name not in self.settings.hidden],
            refit=self.settings.folds.time is not None if entry.refit is None else entry.refit,
            suspects=None if entry.trust else self.features[entry.feature_set].suspects,
        )

    def _provide(self, step: FitStep, sets: Sequence[str]) -> None:
        sources = {
            model: replace(self._base_recipe(model, sets), refit=False) for model in step.models
        }
        step.provided = sources | {file: self._outside_rows(file, sets) for file in step.tables}

    def _outside_rows(self, file: str, sets: Sequence[str]) -> OutsideRows:
        store = self.store
        targets = self.settings.data.target
        train = store.frame("train")
        table = outside_table(store.paths.raw / file, list(train), targets)
        typed = store.schema.apply(table, list(train))
        compared = [
            n for n in store.record["features"] if n in typed and n not in self.settings.hidden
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
        structure = structure_beside(
            self.settings.folds, train, store.problem.folds.structure, rows
        )
        return OutsideRows(frames, ys, structure, compared)
