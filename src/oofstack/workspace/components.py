"""The steps and learners that settings name, and what their declarations add up to."""

import importlib.util
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from oofstack.common.errors import blaming, require_choice
from oofstack.ensemble.post_steps import POST_STEPS
from oofstack.features import STEPS, expand
from oofstack.fit_steps import FIT_STEPS
from oofstack.learners import find_learner
from oofstack.settings.fields import as_list
from oofstack.settings.graph import feature_lineage, lineage
from oofstack.settings.sections import Model, ModelEntry, Settings
from oofstack.training.component import Component
from oofstack.training.fit_step import FitStep
from oofstack.training.learner import Learner
from oofstack.training.step_runner import StepRunner


@dataclass
class Components:
    """Every method makes new objects, but for `of_feature_set` and those that build on it."""

    settings: Settings
    validate: bool = False
    declared: dict[str, list[Component]] = field(default_factory=dict)

    def steps(self, name: str) -> tuple[list[StepRunner], list[StepRunner]]:
        """A feature set's steps with its parents': those fitted once, and those for each fold."""
        runners = [
            StepRunner(
                STEPS.make(call, f"features.{owner}.steps", self.validate),
                f"feature set {owner!r}, step {call.name}",
                is_users="." in call.name,
            )
            for owner in feature_lineage(self.settings, name)
            for call in expand(self.settings.features[owner].steps, f"features.{owner}")
        ]
        once = list(takewhile(lambda runner: not runner.step.runs_in_folds, runners))
        once += [runner for runner in runners[len(once) :] if runner.step.costly]
        return once, [runner for runner in runners if runner not in once]

    def learner(self, entry: ModelEntry, where: str) -> Learner:
        kind = find_learner(str(entry.learner), f"{where}.learner")
        with blaming(f"{where}.params"):
            return kind(**entry.params)

    def fit_steps(self, entry: Model, where: str) -> list[FitStep]:
        return [FIT_STEPS.make(call, f"{where}.fit", self.validate) for call in entry.fit]

    def of_feature_set(self, name: str) -> list[Component]:
        if name not in self.declared:
            self.declared[name] = [runner.step for part in self.steps(name) for runner in part]
        return self.declared[name]

    def of_entry(self, entry: ModelEntry, where: str) -> list[Component]:
        """Without those of the models that it builds on."""
        found: list[Component] = [
            POST_STEPS.make(call, f"{where}.post", self.validate) for call in entry.post
        ]
        if entry.learner is None:
            return found
        features = entry.features
        if isinstance(entry, Model):
            features = entry.feature_set
            found += self.fit_steps(entry, where)
        if features is not None:
            require_choice(features, self.settings.features, "feature set", f"{where}.features")
            found += self.of_feature_set(features)
        return [*found, self.learner(entry, where)]

    def model_lineage(self, name: str) -> list[str]:
        """The models that one builds on, however indirectly, and then itself."""
        models = self.settings.models
        trained = [model for model, entry in models.items() if not entry.pair]

        def sources(child: str) -> list[str]:
            found = declared(self.of_entry(models[child], f"models.{child}"), "models")
            for source in found:
                require_choice(source, trained, "trained model", f"models.{child}")
            return found

        return lineage(name, sources, "models")

    def feature_sets_read(self, model: str) -> list[str]:
        entries = (self.settings.models[name] for name in self.model_lineage(model))
        return sorted({entry.feature_set for entry in entries if not entry.pair})


def declared(components: Iterable[Component], need: str) -> list[str]:
    """Each of their tables, files, models or libraries, once."""
    return list(dict.fromkeys(item for each in components for item in as_list(getattr(each, need))))


def missing_libraries(component: Component) -> list[str]:
    tops = (library.partition(".")[0] for library in declared([component], "libraries"))
    return [top for top in tops if not importlib.util.find_spec(top)]
