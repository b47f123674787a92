"""Train a notebook's idea, which waits with its settings and code in a folder of models/.work."""

import time
from dataclasses import replace
from pathlib import Path

from oofstack.common.files import write_json
from oofstack.pipeline.specs import Specs
from oofstack.settings.sections import Settings
from oofstack.training.progress import Progress
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import ModelResult
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import read_summary
from oofstack.workspace.training import train_meta, train_model

NAME = "attempt_"


def run(paths: Paths, folder: str) -> None:
    started = time.perf_counter()
    scratch = paths.work / folder
    paths = Paths(paths.root, scratch / "src")
    paths.use_own_code()
    settings = Spec.read(scratch / "spec.yaml").settings
    assembly = Assembly(Store(paths), settings)
    specs = Specs(paths, settings)
    is_base = NAME in settings.models
    meta_features = filter(None, [] if is_base else [settings.stack.models[NAME].features])
    sets = assembly.components.feature_sets_read(NAME) if is_base else meta_features
    assembly.features.bring_up_to_date(sets, lambda each: specs.features(each).text)
    result = _base(assembly, scratch / "result") if is_base else _meta(assembly, settings)
    libraries = specs.model(NAME).libraries if is_base else {}
    manifest = result.write(assembly.store, scratch / "result", libraries)
    timing = {"seconds": time.perf_counter() - started, "learner": manifest.learner}
    write_json(scratch / "result/timing.json", timing)


def _base(assembly: Assembly, folder: Path) -> ModelResult:
    return train_model(assembly, NAME, assembly.settings.run, Progress, folder)


def _meta(assembly: Assembly, settings: Settings) -> ModelResult:
    """On the models of the last run."""
    store = assembly.store
    summary = read_summary(store.paths)
    pairs = {
        row["name"]: store.read_pair(store.folder_of(row["name"]))[0] for row in summary["models"]
    }
    trained = {name: entry for name, entry in settings.models.items() if name in pairs}
    metas = {name: e for name, e in settings.stack.models.items() if name in (*pairs, NAME)}
    stack = replace(settings.stack, models=metas)
    assembly.settings = replace(settings, models=trained, stack=stack)
    here = replace(settings.run, scheduler=None, save_models=False)
    return train_meta(assembly, here, NAME, pairs, summary["left_out"])
