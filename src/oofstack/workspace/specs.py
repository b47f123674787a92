"""What goes into each spec, and so what trains again after a change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from oofstack import __version__
from oofstack.core.files import file_digest
from oofstack.core.plugins import Call, load
from oofstack.core.settings import Entry, FoldSettings, Model, Settings
from oofstack.data.outside_pair import pair_files
from oofstack.ensemble.post import POST_STEPS
from oofstack.features import STEPS, expand
from oofstack.fitting import FIT_STEPS
from oofstack.learners import LEARNERS
from oofstack.workspace import code, graph
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec_file import Spec

BUILT_IN = {"learner": LEARNERS, "steps": STEPS, "fit": FIT_STEPS, "post": POST_STEPS}


class Specs:
    def __init__(self, paths: Paths, settings: Settings) -> None:
        self.paths, self.settings = paths, settings
        self.digest = cache(file_digest)
        # The submission's shape is nothing to a model.
        data = replace(settings.data, sample=None, shape=None)
        self.shared = Settings(data, settings.metric, folds=settings.folds)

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
        return self._spec(Settings(self.settings.data, self.settings.metric), release=True)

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
        settings = replace(
            self.shared,
            features=self._feature_sets(
                entry.features for entry in metas.values() if entry.features
            ),
            models=dict.fromkeys(self.settings.models, Model()),
            stack=replace(stack, models=metas),
        )
        return self._spec(settings, metas=metas.values(), post=stack.post, release=True)

    def report(self) -> Spec:
        models = {name: Model(note=entry.note) for name, entry in self.settings.models.items()}
        settings = replace(self.shared, models=models, report=self.settings.report)
        files = sorted(filter(Path.is_file, (code.ENGINE / "report").iterdir()))
        return Spec(settings, engine=self._hashes(files, code.ENGINE))

    def _feature_sets(self, names: Iterable[str]) -> dict[str, Any]:
        needed = {each for name in names for each in graph.feature_lineage(self.settings, name)}
        return {name: replace(self.settings.features[name], note=None) for name in sorted(needed)}

    def _spec(
        self,
        settings: Settings,
        metas: Iterable[Entry] = (),
        post: Iterable[Call] = (),
        release: bool = False,
    ) -> Spec:
        """Cheap stages set `release`, to run again after any upgrade of oofstack."""
        entries: list[Entry] = [*settings.models.values(), *metas]
        calls = {
            "learner": [Call(entry.learner) for entry in entries if entry.learner],
            "steps": expand(
                [call for s in settings.features.values() for call in s.steps], "features"
            ),
            "fit": [call for entry in settings.models.values() for call in entry.fit],
            "post": [*post, *(call for entry in entries for call in entry.post)],
        }
        used = {BUILT_IN[kind].get(call.name, call.name) for kind in calls for call in calls[kind]}
        used |= {settings.metric} if "." in settings.metric else set()
        tables = [*settings.data.files, *graph.tables_named(calls["steps"] + calls["fit"])]
        files = [self.paths.raw / table for table in tables]
        for entry in settings.models.values():
            files += pair_files(self.paths.root / entry.pair) if entry.pair else ()
        modules = {getattr(load(path, path), "library", None) or path for path in used}
        libraries = dict(sorted(item for m in modules for item in code.library_version(m).items()))
        return Spec(
            settings,
            self._hashes(files, self.paths.root),
            self._hashes(
                (f for p in used for f in code.own_files(p, self.paths.src)), self.paths.root
            ),
            self._hashes((f for path in used for f in code.engine_files(path)), code.ENGINE),
            libraries | ({"oofstack": __version__} if release else {}),
        )

    def _hashes(self, files: Iterable[Path], root: Path) -> dict[str, str]:
        return {file.relative_to(root).as_posix(): self.digest(file) for file in sorted(files)}


def _in_effect(entry: Model) -> Model:
    """Without what cannot change its predictions: its note, its ranges, the order of its keys."""
    params: Mapping[str, Any] = entry.params
    features = None if entry.pair else entry.feature_set
    return replace(
        entry, features=features, note=None, search={}, params=dict(sorted(params.items()))
    )
