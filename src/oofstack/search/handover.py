"""Finishing a model whose folds a search has trained, so that its stage need not train it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from oofstack.pipeline.specs import Specs
from oofstack.training.job import Trained, Unit
from oofstack.training.loop import Watcher
from oofstack.workers.pool import Patience, no_limit
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.spec import Spec, files_behind
from oofstack.workspace.training import train_model

TrainedFolds = Mapping[Unit, Trained]


@dataclass
class _Recalled(Watcher):
    folds: TrainedFolds

    def recall(self, unit: Unit) -> Trained | None:
        return self.folds.get(unit)


def sources_of(specs: Specs) -> Spec:
    """All the user's files as a search finds them, since it keeps the code that it imported."""
    return Spec(specs.settings, code=files_behind(specs.everything().values()))


def hand_over(
    assembly: Assembly,
    name: str,
    folds: TrainedFolds,
    seconds: float,
    sources: Spec,
    patience: Patience = no_limit,
) -> None:
    """Predict test, and leave the result where the stage of this very entry looks first."""
    store = assembly.store
    paths = store.paths
    spec = Specs(paths, assembly.settings).model(name)
    folder = scratch.handover_folder(paths, name, spec.text, store.digest + store.fingerprint)
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    run = assembly.settings.run
    result = train_model(assembly, name, run, lambda _: _Recalled(folds), draft, patience)
    manifest = result.write(store, draft, spec.libraries)
    sources.require_unchanged(paths)
    scratch.record_timing(paths, name, spec.text, {"seconds": seconds, "learner": manifest.learner})
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
