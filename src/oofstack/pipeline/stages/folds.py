"""Split the training rows, once for every model."""

from oofstack.problem.splitters import make_folds
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths) -> None:
    settings, store = Spec.read(paths.built(paths.specs / "folds.yaml")).settings, Store(paths)
    folds = make_folds(settings.folds, store.frame("train"), store.tasks[0].target, store.ys[0])
    store.write_folds(folds)
    fit, predict = folds.splits[-1]
    sizes = f"fit {len(fit):,} rows, predict {len(predict):,}"
    print(f"{len(folds.splits)} x {settings.folds.kind}: {sizes}")
