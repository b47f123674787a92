"""Split the training rows, once for every model."""

import numpy as np

from oofstack.common.errors import UserError
from oofstack.problem.grouping import structure_of
from oofstack.problem.splitters import make_folds
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def run(paths: Paths) -> None:
    settings = Spec.read(paths.built(paths.specs / "folds.yaml")).settings
    store = Store(paths)
    train = store.frame("train")
    features = [name for name in store.record["features"] if name not in settings.hidden]
    reading = store.schema.readings.get(group := settings.folds.group or "")
    if reading and reading.kind == "number" and reading.levels:
        raise UserError(
            f"folds.group: {group!r} is read as numbers, so codes such as "
            f"{reading.levels[0]!r} are lost. Set data.types: {{{group}: text}}."
        )
    structure = structure_of(settings.folds, train, features)
    folds = make_folds(settings.folds, train, structure, store.tasks[0].target, store.ys[0])
    store.write_folds(folds)
    fit, predict = folds.splits[-1]
    sizes = f"fit {len(fit):,} rows, predict {len(predict):,}"
    print(f"{len(folds.splits)} x {settings.folds.kind}: {sizes}")
    if structure.times is not None and (blank := np.isnan(structure.times).sum()):
        print(f"{blank:,} rows have no time, so only a refit learns from them")
