"""Format 1 of the fitted models: each object is rebuilt as it comes out of the pickle."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np
import pandas as pd

from oofstack.common import pickles
from oofstack.common.files import file_digest, read_versioned
from oofstack.ensemble.fitted import FittedModel, Submitted
from oofstack.features.adapters import Function, LabelFunction, Transformer
from oofstack.features.compact import ForLearner
from oofstack.features.lookups import TargetColumns
from oofstack.training.alignment import Made, changed_columns
from oofstack.training.fold_model import Bag, FoldModel
from oofstack.training.step_runner import StepRunner
from oofstack.workspace.migration import trees
from oofstack.workspace.migration.inputs import gone, home_of_inputs
from oofstack.workspace.migration.records import upgraded_record
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec

State = dict[str, Any]


def upgraded_pickle(paths: Paths, path: Path, file: BinaryIO) -> Any:
    found = Format1Unpickler(file).load()
    if not isinstance(found, FittedModel):
        return found
    home = home_of_inputs(paths)
    record = read_versioned(home.built(home.prepared / "task.json"), 2)
    if record["format"] != 1:
        raise gone(path.parent, "feature steps")
    chains = {name: _chain(home, path.parent, name) for name in found.feature_sets}
    record = upgraded_record(home, record)
    reading = {key: record[key] for key in ("schema", "types", "digest")}
    return FittedModel(found.bags, found.post, chains, reading, found.inputs)


def _chain(home: Paths, folder: Path, name: str) -> bytes:
    table = home.features / name / "table.arrow"
    plan = folder / "spec.yaml"
    is_replaced = not (home.features / name / "steps.pkl").exists() or (
        plan.exists() and Spec.read(plan).reads[f"features {name}"] != file_digest(table)
    )
    if is_replaced:
        raise gone(folder, "feature steps")
    with pickles.opened(home.features / name / "steps.pkl") as (_, file):
        return trees.pickled_again(Format1Unpickler(file).load().steps)


class Format1Runner(StepRunner):
    """A step's columns were not fixed then: it made whichever it returned new or changed."""

    def _settled(self, made: Made, frame: pd.DataFrame) -> Made:
        return {name: made[name] for name in changed_columns(made, frame)}


class Format1Object:
    """Stands in for a class that has changed, and becomes today's once it has its state."""

    upgrade: ClassVar[Callable[[State], Any] | None] = None

    def __setstate__(self, state: State) -> None:
        upgrade = type(self).upgrade
        new = upgrade(state) if upgrade else None
        vars(self).update(state if new is None else vars(new))
        if new is not None:
            self.__class__ = type(new)

    # A pickled method is looked up by name, and then only its owner is of use.
    def for_labels(self) -> None: ...

    def new_columns(self) -> None: ...


class Format1Unpickler(pickles.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "oofstack" and name in UPGRADES:
            return type(name, (Format1Object,), {"upgrade": UPGRADES[name]})
        if trees.HAVE_CHANGED and (module, name) == ("sklearn.tree._tree", "Tree"):
            return trees.Format1Tree
        return super().find_class(module, name)


def _made(kind: type | str, state: State, **changes: Any) -> Any:
    if isinstance(kind, str):
        kind = pickles.find_by_name(kind)
    made: Any = object.__new__(kind)
    vars(made).update(state | changes)
    return made


def _bag(old: State) -> Bag:
    models = ((Format1Unpickler(io.BytesIO(model)).load(), at) for model, at in old["members"])
    return Bag([(trees.pickled_again(model), at) for model, at in models])


def _fold_model(old: State) -> FoldModel:
    front = old["front"]
    start = front.start.__self__ if front.start else None
    return FoldModel(
        front.task, front.features, front.steps, front.scale, start, {}, old["learner"]
    )


def _named(old: State) -> StepRunner:
    step = old["step"]
    kind = type(step).__name__
    if kind == "CrossFitted":  # Only its columns were fixed.
        runner = StepRunner(_cross_fitted(step.encode), old["label"])
        runner.names = {name: name for name in step.names}
        return runner
    if kind == "Function":
        runner = Format1Runner(_adapter(Function, step.function), old["label"])
        runner.training_rows = step.train
    else:
        runner = Format1Runner(_transformer(step) if kind == "Transformer" else step, old["label"])
    runner.dropped = getattr(step, "dropped", [])
    return runner


def _cross_fitted(encode: Any) -> Any:
    if not hasattr(encode, "args"):
        return _transformer(encode.__self__)
    bound, rows, y = encode.args
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("category"), str))
    return _adapter(LabelFunction, bound, rows=rows.reset_index(drop=True), y=pd.Series(y))


def _adapter(kind: type, bound: Any, **fitted: Any) -> Any:
    tables = {"tables": list(bound.tables.values()), "table_arguments": bound.tables}
    return _made(
        kind, tables | fitted, code=bound.function, options=bound.options, provided=bound.shelf
    )


def _transformer(old: Any) -> Any:
    return _adapter(Transformer, old.make, names=old.names, transformer=old.transformer)


def _wanted(old: State) -> TargetColumns:
    wanted: TargetColumns = _made(TargetColumns, {"suffixes": old["suffixes"]})
    return wanted


def _target_encode(old: State) -> Any:
    known = [(names, lookup.keys) for names, lookup in old["lookups"]]
    means = [lookup.values for _, lookup in old["lookups"]]
    return _made("TargetEncode", {}, wanted=_wanted(old), known=known, means=means)


def _nearby(old: State) -> Any:
    places, maps = ([pair[at] for pair in old["maps"]] for at in (0, 1))
    return _made("Nearby", {}, wanted=_wanted(old), places=places, maps=maps)


def _text_model(old: State) -> Any:
    vectorisers, ridges = ({n: pair[at] for n, pair in old["models"].items()} for at in (0, 1))
    return _made("TextModel", {}, wanted=_wanted(old), vectorisers=vectorisers, ridges=ridges)


UPGRADES: dict[str, Callable[[State], Any] | None] = {
    "Finish": lambda old: Submitted(**old),
    "FittedModel": lambda old: FittedModel(reading={}, **old),
    "Bag": _bag,
    "FoldModel": _fold_model,
    "Named": _named,
    "ForLearner": lambda old: _made(
        ForLearner, {}, columns=old["columns"], types=old["compact"].types
    ),
    "TargetEncode": _target_encode,
    "Nearby": _nearby,
    "TextModel": _text_model,
    "LightGBM": lambda old: _made("LightGBM", old, gives_rates=False),
    "XGBoost": lambda old: _made(
        "XGBoost", old, is_linear=False, missing=np.nan, names=old["encode"].names
    ),
    "CatBoost": lambda old: _made(
        "CatBoost", old, loss="Logloss" if old["has_probabilities"] else "RMSE"
    ),
    "_Complete": lambda old: _made("_Complete", old, units=1),
    # These are taken apart by whatever holds them.
    **dict.fromkeys(["Front", "FittedSteps", "Bound", "Function", "Transformer", "CrossFitted"]),
    **dict.fromkeys(["function_encoder", "_new_columns"]),
}
