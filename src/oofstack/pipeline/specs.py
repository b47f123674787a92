"""What goes into each spec, and so what trains again after a change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from oofstack.common.files import remembered_digest
from oofstack.common.pickles import ENGINE
from oofstack.ensemble.outside_pair import pair_files
from oofstack.pipeline import code
from oofstack.settings.graph import feature_lineage
from oofstack.settings.sections import FeatureSet, FoldSettings, Model, Settings, StackSettings
from oofstack.training.component import Component
from oofstack.workspace.components import Components, declared
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec

FOLD_LOOP = ("training.loop", "features.compact")
OUTSIDE_PAIRS = ("ensemble.outside_pair", "ensemble.vetting")


class Specs:
    def __init__(self, paths: Paths, settings: Settings) -> None:
        self.paths = paths
        self.settings = settings
        self.components = Components(settings)
        self.user_code = code.UserCode(paths.src)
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
        return self._spec(settings, ["pipeline.stages.prepare"])

    def folds(self) -> Spec:
        return self._spec(self.shared, ["pipeline.stages.folds"])

    def features(self, name: str) -> Spec:
        folds = self.settings.folds
        is_forecast = folds.kind == "forecast"
        folds = replace(folds, n=2, seed=0) if is_forecast else FoldSettings(column=folds.column)
        settings = replace(self.shared, folds=folds, features=self._feature_sets([name]))
        return self._spec(
            settings, ["pipeline.stages.features"], self.components.of_feature_set(name)
        )

    def model(self, name: str) -> Spec:
        names = self.components.model_lineage(name)
        models = {model: _in_effect(self.settings.models[model]) for model in names}
        features = self._feature_sets(self.components.feature_sets_read(name))
        used = [each for n in names for each in self.components.of_entry(models[n], f"models.{n}")]
        engine = [*(OUTSIDE_PAIRS if models[name].pair else FOLD_LOOP)]
        engine += ["ensemble.post"] * bool(models[name].post)
        return self._spec(replace(self.shared, features=features, models=models), engine, used)

    def stack(self) -> Spec:
        stack = self.settings.stack
        metas = {name: replace(entry, note=None) for name, entry in stack.models.items()}
        settings = replace(
            self.shared,
            features=self._feature_sets(filter(None, (each.features for each in metas.values()))),
            models={
                name: Model(trust=entry.trust, tries=entry.tries)
                for name, entry in self.settings.models.items()
            },
            stack=replace(stack, models=metas),
        )
        used = [each for name in metas for each in self.components.of_entry(metas[name], name)]
        return self._spec(settings, ["pipeline.stages.stack"], used)

    def report(self) -> Spec:
        models = {name: Model(note=entry.note) for name, entry in self.settings.models.items()}
        features = dict.fromkeys(self.settings.features, FeatureSet())
        settings = replace(
            self.shared, features=features, models=models, report=self.settings.report
        )
        files = filter(Path.is_file, (ENGINE / "report").iterdir())
        return Spec(settings, engine=self._hashes(files, ENGINE))

    def _feature_sets(self, names: Iterable[str]) -> dict[str, FeatureSet]:
        needed = {each for name in names for each in feature_lineage(self.settings, name)}
        return {name: replace(self.settings.features[name], note=None) for name in sorted(needed)}

    def _spec(
        self, settings: Settings, engine: Sequence[str], used: Sequence[Component] = ()
    ) -> Spec:
        """`engine` names the modules of ours that do the stage's work."""
        own, imported = self.user_code.behind(
            {*_modules_named(settings), *declared(used, "imports")}
        )
        modules = {base.__module__ for each in used for base in type(each).__mro__}
        return Spec(
            settings,
            self._hashes(
                [*self._data_files(settings, used), *self._named_by(own)], self.paths.root
            ),
            self._hashes(own, self.paths.src.parent),
            code.engine_digests(frozenset([*modules, *(f"oofstack.{name}" for name in engine)])),
            code.library_versions([*declared(used, "libraries"), *imported]),
        )

    def _data_files(self, settings: Settings, used: Sequence[Component]) -> list[Path]:
        root = self.paths.root
        tables = [*settings.data.files, *declared(used, "tables")]
        pairs = [root / entry.pair for entry in settings.models.values() if entry.pair]
        named = [root / name for name in declared(used, "files")]
        return [
            *(self.paths.raw / table for table in tables),
            *(file for folder in pairs for file in pair_files(folder)),
            *(file for path in named for file in (path, *path.rglob("*")) if file.is_file()),
        ]

    def _named_by(self, own: Sequence[Path]) -> list[Path]:
        """Files under data/ that the user's code opens itself, as a notebook would."""
        names = self.user_code.file_names_in(own)
        folders = (self.paths.raw, self.paths.external) if names else ()
        return [
            f for folder in folders for f in folder.rglob("*.*") if f.name in names and f.is_file()
        ]

    def _hashes(self, files: Iterable[Path], root: Path) -> dict[str, str]:
        return {
            file.relative_to(root).as_posix(): remembered_digest(file) for file in sorted(files)
        }


def _modules_named(settings: Settings) -> set[str]:
    """The module of everything that these settings give by import path."""
    entries = [*settings.models.values(), *settings.stack.models.values()]
    calls = [
        *(call for features in settings.features.values() for call in features.steps),
        *(call for entry in settings.models.values() for call in entry.fit),
        *(call for entry in entries for call in entry.post),
        *settings.stack.post,
    ]
    names = [settings.metric, *(e.learner or "" for e in entries), *(call.name for call in calls)]
    names.append(settings.data.weight or "")
    return {name.rpartition(".")[0] for name in names if "." in name}


def _in_effect(entry: Model) -> Model:
    """Without what cannot change its predictions, such as its note and the order of its keys."""
    return replace(
        entry,
        features=None if entry.pair else entry.feature_set,
        params=dict(sorted(entry.params.items())),
        note=None,
        search={},
        frozen=False,
        tries=1,
    )
