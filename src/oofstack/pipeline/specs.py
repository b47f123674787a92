"""What goes into each spec, and so what trains again after a change."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from oofstack import __version__
from oofstack.common.files import file_digest
from oofstack.ensemble.outside_pair import pair_files
from oofstack.ensemble.post import POST_STEPS
from oofstack.features import STEPS, expand
from oofstack.fit_steps import FIT_STEPS
from oofstack.learners import LEARNERS
from oofstack.pipeline import code
from oofstack.settings import graph
from oofstack.settings.plugins import Call, load
from oofstack.settings.sections import FoldSettings, Model, Settings, StackSettings
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec

BUILT_IN = {"learner": LEARNERS, "steps": STEPS, "fit": FIT_STEPS, "post": POST_STEPS}


class Specs:
    def __init__(self, paths: Paths, settings: Settings) -> None:
        self.paths, self.settings = paths, settings
        self.digest = cache(file_digest)
        # The submission's shape is nothing to a model.
        data = replace(settings.data, sample=None, shape=None)
        self.shared = Settings(data, settings.metric, folds=settings.folds, stack=StackSettings({}))

    def everything(self) -> dict[str, Spec]:
        """By file name under models/specs."""
        whole = {
            "data": self.data(),
            "folds": self.folds(),
            "stack": self.stack(),
            "report": self.report(),
        }
        return {
            **{f"{name}.yaml": spec for name, spec in whole.items()},
            **{f"features/{name}.yaml": self.features(name) for name in self.settings.features},
            **{f"models/{name}.yaml": self.model(name) for name in self.settings.models},
        }

    def data(self) -> Spec:
        settings = replace(self.shared, data=self.settings.data, folds=FoldSettings())
        return self._spec(settings, release=True)

    def folds(self) -> Spec:
        return self._spec(self.shared)

    def features(self, name: str) -> Spec:
        folds = FoldSettings(column=self.settings.folds.column)
        return self._spec(replace(self.shared, folds=folds, features=self._feature_sets([name])))

    def model(self, name: str) -> Spec:
        names = graph.model_lineage(self.settings, name)
        models = {model: _in_effect(self.settings.models[model]) for model in names}
        features = self._feature_sets(graph.feature_sets_read(self.settings, name))
        return self._spec(replace(self.shared, features=features, models=models))

    def stack(self) -> Spec:
        stack = self.settings.stack
        metas = {name: replace(entry, note=None) for name, entry in stack.models.items()}
        seen = [entry.features for entry in metas.values() if entry.features]
        settings = replace(
            self.shared,
            features=self._feature_sets(seen),
            models=dict.fromkeys(self.settings.models, Model()),
            stack=replace(stack, models=metas),
        )
        return self._spec(settings, release=True)

    def report(self) -> Spec:
        models = {name: Model(note=entry.note) for name, entry in self.settings.models.items()}
        settings = replace(self.shared, models=models, report=self.settings.report)
        files = sorted(filter(Path.is_file, (code.ENGINE / "report").iterdir()))
        return Spec(settings, engine=self._hashes(files, code.ENGINE))

    def _feature_sets(self, names: Iterable[str]) -> dict[str, Any]:
        needed = {each for name in names for each in graph.feature_lineage(self.settings, name)}
        return {name: replace(self.settings.features[name], note=None) for name in sorted(needed)}

    def _spec(self, settings: Settings, release: bool = False) -> Spec:
        """Cheap stages set `release`, to run again after any upgrade of oofstack."""
        used, paths = _import_paths(settings), self.paths
        own = [file for path in used for file in code.own_files(path, paths.src)]
        engine = [file for path in used for file in code.engine_files(path)]
        modules = sorted(
            {each for path in used for each in getattr(load(path, path), "libraries", ()) or [path]}
        )
        libraries = dict(
            item for module in modules for item in code.library_version(module).items()
        )
        return Spec(
            settings,
            self._hashes(self._data_files(settings), paths.root),
            self._hashes(own, paths.root),
            self._hashes(engine, code.ENGINE),
            libraries | ({"oofstack": __version__} if release else {}),
        )

    def _data_files(self, settings: Settings) -> list[Path]:
        calls = _calls(settings)
        tables = [*settings.data.files, *graph.tables_named(calls["steps"] + calls["fit"])]
        pairs = [self.paths.root / entry.pair for entry in settings.models.values() if entry.pair]
        outside = [file for folder in pairs for file in pair_files(folder)]
        return [*(self.paths.raw / table for table in tables), *outside]

    def _hashes(self, files: Iterable[Path], root: Path) -> dict[str, str]:
        return {file.relative_to(root).as_posix(): self.digest(file) for file in sorted(files)}


def _calls(settings: Settings) -> dict[str, list[Call]]:
    """Everything that these settings name, by the kind of thing that it is."""
    entries = [*settings.models.values(), *settings.stack.models.values()]
    steps = [call for features in settings.features.values() for call in features.steps]
    return {
        "learner": [Call(entry.learner) for entry in entries if entry.learner],
        "steps": expand(steps, "features"),
        "fit": [call for entry in settings.models.values() for call in entry.fit],
        "post": [*settings.stack.post, *(call for entry in entries for call in entry.post)],
    }


def _import_paths(settings: Settings) -> set[str]:
    named = _calls(settings).items()
    paths = {BUILT_IN[kind].get(call.name, call.name) for kind, calls in named for call in calls}
    return paths | ({settings.metric} if "." in settings.metric else set())


def _in_effect(entry: Model) -> Model:
    """Without what cannot change its predictions: its note, its ranges, the order of its keys."""
    features, params = None if entry.pair else entry.feature_set, dict(sorted(entry.params.items()))
    return replace(entry, features=features, params=params, note=None, search={})
