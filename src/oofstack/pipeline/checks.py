"""Everything about params.yaml that can be known to be wrong before any data is read."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from oofstack.common.errors import UserError, require_choice
from oofstack.ensemble.meta import resolve_inputs
from oofstack.ensemble.post import make_post_step
from oofstack.features import expand, make_step
from oofstack.fit_steps import make_fit_step
from oofstack.learners import find_learner
from oofstack.learners.blenders import Mean
from oofstack.problem.metrics import find_metric
from oofstack.search.space import search_space
from oofstack.settings import graph
from oofstack.settings.sections import Entry, FoldSettings, Model, Settings
from oofstack.training.learner import Learner
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
FOLD_COLUMNS = {
    "stratified": (),
    "plain": (),
    "group": ("group",),
    "stratified_group": ("group",),
    "forward": ("time",),
    "column": ("column",),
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
    find_metric(settings.metric)
    _check_files(paths, settings.data.files, "data")
    check_folds(settings.folds)
    check_names(settings.features, "features")
    check_names([*settings.models, *settings.stack.models], "models")
    for section in ("features", "models"):
        if not getattr(settings, section):
            raise UserError(f"{section}: at least one entry is needed.")
    for name, features in settings.features.items():
        graph.feature_lineage(settings, name)
        for call in expand(features.steps, f"features.{name}"):
            make_step(call, f"features.{name}.steps", {})
        _check_files(paths, graph.tables_named(features.steps), f"features.{name}")
    for name, model in settings.models.items():
        _check_model(paths, settings, name, model)
    _check_stack(settings)


def check_names(names: Iterable[str], section: str) -> None:
    """Names go into commands and become folders, on systems that ignore case too."""
    seen = {"auto"}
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
            present = [f.relative_to(paths.raw).as_posix() for f in paths.raw.rglob("*.*")]
            require_choice(name, present, "file in data/raw", where)


def check_folds(folds: FoldSettings) -> None:
    needed = FOLD_COLUMNS.get(folds.kind)
    for key in needed or ():
        if getattr(folds, key) is None:
            raise UserError(f"folds: {folds.kind} folds need `{key}:`, the name of a column.")
    allowed = {"holdout": ("group", "time"), "column": ("column", "group", "time")}.get(
        folds.kind, needed
    )
    for key in ("group", "time", "column"):
        if getattr(folds, key) is not None and key not in (allowed or ()):
            raise UserError(f"folds: {folds.kind} folds would ignore `{key}:`. Change `kind:`.")
    if folds.gap and folds.time is None:
        raise UserError("folds: `gap:` needs `time:`.")
    if folds.repeats > 1 and (folds.time or folds.column):
        raise UserError("folds: only random folds can be repeated.")


def _check_model(paths: Paths, settings: Settings, name: str, model: Model) -> None:
    where = f"models.{name}"
    if model.pair is not None:
        if model != Model(pair=model.pair, post=model.post, note=model.note):
            raise UserError(f"{where}: an entry with `pair:` takes only `post:` and `note:`.")
        if not (paths.root / model.pair).resolve().is_relative_to(paths.external.resolve()):
            raise UserError(f"{where}.pair: put it under data/external, where DVC watches it.")
        _check_post(model, where)
        return
    learner = _check_entry(settings, model, model.feature_set, where)
    if isinstance(learner, Mean):
        raise UserError(
            f"{where}: {model.learner} blends other models. List it under stack.models."
        )
    graph.model_lineage(settings, name)
    for call in model.fit:
        make_fit_step(call, f"{where}.fit")
    if "start_from" in [call.name for call in model.fit[:-1]]:
        raise UserError(f"{where}.fit: start_from must be the last step.")
    _check_files(paths, graph.tables_named(model.fit), f"{where}.fit")
    search_space(learner, model.search, f"{where}.search")


def _check_entry(settings: Settings, entry: Entry, features: str | None, where: str) -> Learner:
    if entry.learner is None:
        raise UserError(f"{where}: the key 'learner' is required.")
    if features is not None:
        require_choice(features, settings.features, "feature set", f"{where}.features")
    learner = find_learner(entry.learner, f"{where}.learner")()
    learner.check(entry.params, entry.device, f"{where}.params")
    if entry.device not in learner.devices:
        raise UserError(f"{where}.device: {entry.learner} runs on the CPU only.")
    _check_post(entry, where)
    return learner


def _check_post(entry: Entry, where: str) -> None:
    for call in entry.post:
        make_post_step(call, f"{where}.post")


def _check_stack(settings: Settings) -> None:
    stack = settings.stack
    for name, entry in stack.models.items():
        _check_entry(settings, entry, entry.features, f"stack.models.{name}")
        resolve_inputs(settings, name)
    _check_post(Entry(post=stack.post), "stack")
    require_choice(stack.submit, ["auto", *stack.models, *settings.models], "model", "stack.submit")
