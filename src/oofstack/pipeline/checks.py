"""Everything about params.yaml that can be known to be wrong before any data is read."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import get_args

from oofstack.common.errors import UserError, listing, require_choice
from oofstack.ensemble.meta import resolve_inputs
from oofstack.features.adapters import Adapter
from oofstack.learners.space import search_space
from oofstack.problem.metrics import find_metric
from oofstack.problem.periods import Frequency
from oofstack.settings.plugins import parameters
from oofstack.settings.sections import FoldSettings, Model, ModelEntry, Settings
from oofstack.training.component import Component
from oofstack.training.fit_step import FitStep
from oofstack.training.learner import Learner
from oofstack.training.step import Sees, Step
from oofstack.workspace.components import Components, declared, missing_libraries
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
WINDOWS_DEVICES = (
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{p}{n}" for p in ("com", "lpt") for n in range(10)),
)
PAIR_KEYS = ("pair", "post", "note", "frozen", "trust", "tries")
FOLD_KEYS = {
    # For each kind: the keys of which it needs one, and the others that it keeps to.
    "stratified": ((), ()),
    "plain": ((), ()),
    "group": (("group", "twins"), ()),
    "stratified_group": (("group", "twins"), ()),
    "forward": (("time",), ("group", "twins")),
    "forecast": (("time",), ()),
    "holdout": ((), ("group", "twins", "time")),
    "column": (("column",), ("group", "twins", "time")),
}


def checked_settings(paths: Paths) -> Settings:
    settings = read_settings(paths)
    try:
        check_settings(paths, settings)
    except UserError as error:
        raise UserError(f"params.yaml: {error}") from error
    return settings


def check_settings(paths: Paths, settings: Settings) -> None:
    paths.use_own_code()
    metric = find_metric(settings.metric)
    if settings.data.weight and len(parameters(metric.function)) < 3:
        raise UserError(
            f"metric: with data.weight, {metric.name} needs the weights as a third argument."
        )
    if settings.data.weights and not settings.data.weight:
        raise UserError("data: `weights:` needs `weight:`, the column that has those values.")
    _check_files(paths, settings.data.files, "data")
    check_folds(settings.folds)
    check_names(settings.features, "features")
    check_names([*settings.models, *settings.stack.models], "models")
    for section in ("features", "models"):
        if not getattr(settings, section):
            raise UserError(f"{section}: at least one entry is needed.")
    components = Components(settings, validate=True)
    for name in settings.features:
        _check_needs(paths, settings, components.of_feature_set(name), f"features.{name}")
    for name, model in settings.models.items():
        _check_model(paths, components, name, model)
    _check_stack(paths, components)


def check_names(names: Iterable[str], section: str) -> None:
    """Names go into commands and become folders, on systems that ignore case too."""
    seen = {"auto", *(WINDOWS_DEVICES if os.name == "nt" else ())}
    for name in names:
        if not NAME.fullmatch(name):
            nearest = re.sub(r"^[^A-Za-z]+|_+$", "", re.sub(r"[^A-Za-z0-9_-]+", "_", name))[:64]
            raise UserError(
                f"{section}: {name!r} cannot be a name. Begin with a letter, and use letters, "
                f"digits, - and _. Did you mean {nearest or 'model_1'!r}?"
            )
        if name.lower() in seen:
            raise UserError(f"{section}: the name {name!r} is taken, whatever its case.")
        seen.add(name.lower())


def _check_files(paths: Paths, names: Iterable[str], where: str) -> None:
    for name in names:
        file = PurePosixPath(name)
        if file.is_absolute() or ".." in file.parts or not (paths.raw / name).is_file():
            present = [f.relative_to(paths.raw).as_posix() for f in paths.raw.rglob("[!.]*.*")]
            require_choice(name, present, "file in data/raw", where)


def check_folds(folds: FoldSettings) -> None:
    needed, others = FOLD_KEYS[folds.kind]
    given = [key for key in ("group", "twins", "time", "column") if getattr(folds, key)]
    if needed and not set(needed) & set(given):
        raise UserError(f"folds: {folds.kind} folds need `{needed[0]}:`, the name of a column.")
    for key in given:
        if key not in (*needed, *others):
            raise UserError(f"folds: {folds.kind} folds would ignore `{key}:`. Change `kind:`.")
    for key, needs in (("gap", "time"), ("pattern", "group"), ("days", "group")):
        if getattr(folds, key) and needs not in given:
            raise UserError(f"folds: `{key}:` needs `{needs}:`.")
    _check_windows(folds)
    if folds.pattern and folds.days:
        raise UserError("folds: give either `pattern:` or `days:`.")
    if folds.repeats > 1 and (folds.time or folds.column):
        raise UserError("folds: only random folds can be repeated.")


def _check_windows(folds: FoldSettings) -> None:
    has_windows = folds.kind == "forecast" or folds.horizon or folds.frequency
    if has_windows and folds.kind not in ("forecast", "forward"):
        raise UserError(f"folds: {folds.kind} folds would ignore `horizon:` and `frequency:`.")
    if has_windows and not (folds.horizon and folds.frequency):
        raise UserError("folds: windows need both `horizon:` and `frequency:`.")
    if (folds.series or folds.seasons) and folds.kind != "forecast":
        raise UserError(f"folds: {folds.kind} folds would ignore `series:` and `seasons:`.")
    if folds.n < 2 and not has_windows:
        raise UserError("folds.n: 1 is not between 2 and 100. For one split, use `kind: holdout`.")
    if folds.frequency:
        Frequency.written_as(folds.frequency)


def _check_needs(paths: Paths, settings: Settings, used: Sequence[Component], where: str) -> None:
    _check_files(paths, declared(used, "tables"), where)
    readers = [each for each in used if not isinstance(each, FitStep)]
    for name in set(declared(readers, "tables")) & {settings.data.labels or settings.data.train}:
        raise UserError(
            f"{where}: {name} holds the held-out rows' labels. To learn from the others', write a "
            'function(fit, y, rows), or a step with sees = "labels".'
        )
    for name in declared(used, "files"):
        file = paths.root / name
        watched = (paths.root / "src", paths.raw, paths.external)
        if ".." in file.parts or not any(map(file.is_relative_to, watched)):
            raise UserError(f"{where}: put {name} under src, data/raw or data/external.")
        if not file.exists():
            raise UserError(f"{where}: {name} is missing.")
    for each in used:
        if each.needs_forecast and settings.folds.kind != "forecast":
            raise UserError(f"{where}: {type(each).__name__} needs folds of `kind: forecast`.")
        for name in missing_libraries(each):
            how = f" It comes with oofstack's extra `{each.extra}`." if each.extra else ""
            raise UserError(f"{where}: it needs the library {name!r}, which is not installed.{how}")
    for step in (each for each in used if isinstance(each, Step)):
        require_choice(step.sees, get_args(Sees), "value of `sees`", where)
        if step.sees == "past" and settings.folds.time is None:
            raise UserError(f"{where}: a step that sees the past needs folds.time.")
        if (
            step.sees == "nothing"
            and type(step).learn is not Step.learn
            and not isinstance(step, Adapter)
        ):
            raise UserError(f'{where}: {type(step).__name__} has `learn`, so set sees = "labels".')


def _check_model(paths: Paths, components: Components, name: str, model: Model) -> None:
    where = f"models.{name}"
    if model.pair is not None:
        own = {key: getattr(model, key) for key in PAIR_KEYS}
        if model != Model(**own):
            raise UserError(f"{where}: an entry with `pair:` takes only {listing(PAIR_KEYS[1:])}.")
        if not (paths.root / model.pair).resolve().is_relative_to(paths.external.resolve()):
            raise UserError(f"{where}.pair: put it under data/external, where DVC watches it.")
        components.of_entry(model, where)
        return
    learner = _check_entry(paths, components, model, where)
    if learner.blends:
        raise UserError(
            f"{where}: {model.learner} blends other models. List it under stack.models."
        )
    components.model_lineage(name)
    for call, step in zip(model.fit, components.fit_steps(model, where)[:-1], strict=False):
        if step.gives_offset:
            raise UserError(f"{where}.fit: {call.name} must be the last step.")
    search_space(learner, model.search, f"{where}.search")


def _check_entry(paths: Paths, components: Components, entry: ModelEntry, where: str) -> Learner:
    if entry.learner is None:
        raise UserError(f"{where}: the key 'learner' is required.")
    learner = components.learner(entry, where)
    learner.check(entry.params, entry.device, f"{where}.params")
    if entry.device not in learner.devices:
        runs_on = "the CPU" if "cpu" in learner.devices else "a GPU"
        raise UserError(f"{where}.device: {entry.learner} runs on {runs_on} only.")
    _check_needs(paths, components.settings, components.of_entry(entry, where), where)
    return learner


def _check_stack(paths: Paths, components: Components) -> None:
    settings = components.settings
    stack = settings.stack
    for name, entry in stack.models.items():
        where = f"stack.models.{name}"
        _check_entry(paths, components, entry, where)
        resolve_inputs(settings, name)
        if declared(components.of_entry(entry, where), "models"):
            raise UserError(f"{where}: a meta-model gets other models through `inputs:` alone.")
    components.of_entry(ModelEntry(post=stack.post), "stack")
    require_choice(stack.submit, ["auto", *stack.models, *settings.models], "model", "stack.submit")
