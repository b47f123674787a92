"""An idea that has been tried, and keeping it."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.common.files import read_json, write_bytes
from oofstack.common.formatting import figure
from oofstack.notebook.trial import folder_for, with_code
from oofstack.pipeline.checks import check_names, check_settings
from oofstack.pipeline.specs import Specs
from oofstack.pipeline.stages.attempt import NAME
from oofstack.problem.noise import Estimate
from oofstack.problem.pair import read_manifest, write_manifest
from oofstack.report.leaderboard import describe
from oofstack.search.trials import bare
from oofstack.settings.plain import plain
from oofstack.settings.sections import FeatureSet, MetaModel, Model, Settings
from oofstack.workspace import frozen, scratch
from oofstack.workspace.components import Components
from oofstack.workspace.editing import rewrite_entries
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store

NOTE = "kept from a notebook"


@dataclass(frozen=True)
class Proposal:
    """What an idea would add to the workspace."""

    entry: Model | MetaModel
    features: Mapping[str, FeatureSet]
    files: Mapping[str, str]

    def added_to(self, settings: Settings, name: str = NAME) -> Settings:
        settings = replace(settings, features=settings.features | dict(self.features))
        if isinstance(self.entry, Model):
            return replace(settings, models=settings.models | {name: self.entry})
        stack = replace(settings.stack, models=settings.stack.models | {name: self.entry})
        return replace(settings, stack=stack)


@dataclass(frozen=True, repr=False)
class Attempt:
    score: float
    against: str
    gain: Estimate
    """Over that model, paired. Positive is better, whichever way the metric runs."""
    stack_gain: Estimate
    """Of a blend with it over the blend without. For a meta-model, over the submitted model."""
    oof: pd.DataFrame
    test: pd.DataFrame
    keep: Callable[[str], None]
    """Add it to params.yaml under a name, and its code to src/competition/notebook."""

    def _rows(self) -> dict[str, str]:
        return {
            f"Against {self.against}": describe(self.gain),
            "The stack with it": describe(self.stack_gain),
        }

    def __repr__(self) -> str:
        return "\n".join([f"CV {figure(self.score)}", *map(": ".join, self._rows().items())])

    def _repr_html_(self) -> str:
        rows = {"CV": figure(self.score)} | self._rows()
        cell = "<td style='text-align: left'>"
        lines = (f"<tr><th>{html.escape(key)}{cell}{value}" for key, value in rows.items())
        return f"<table>{''.join(lines)}</table>"


def keep(paths: Paths, proposal: Proposal, trained: Path, tries: int, name: str) -> None:
    """An entry of that name is replaced only if a notebook kept it."""
    paths.use_own_code()
    settings = read_settings(paths)
    is_base = isinstance(proposal.entry, Model)
    entries = settings.models if is_base else settings.stack.models
    earlier = entries.get(name)
    if earlier is None or earlier.note != NOTE or getattr(earlier, "frozen", False):
        if (
            earlier is not None
            and _bare(earlier) == _bare(proposal.entry)
            and not _changed_sets(settings, proposal)
        ):
            return
        check_names([*settings.models, *settings.stack.models, name], "models")
    _require_own_sets(settings, proposal, name)
    with with_code(paths, proposal.files) as ahead:
        check_settings(ahead, proposal.added_to(settings, name))
        if (
            is_base
            and trained.exists()
            and trained == folder_for(ahead, proposal.added_to(settings))
        ):
            _hand_over(ahead, proposal.added_to(settings, name), name, trained)
    _write_code(paths, proposal.files)
    sets = {
        name: replace(each, note=each.note or NOTE)
        for name, each in _changed_sets(settings, proposal).items()
    }
    changes = {("features", each): plain(value) for each, value in sets.items()}
    if earlier is None or _bare(earlier) != _bare(proposal.entry):
        entry = replace(proposal.entry, note=NOTE)
        entry = replace(entry, tries=max(tries, entry.tries)) if isinstance(entry, Model) else entry
        changes["models" if is_base else "stack.models", name] = plain(entry)
    if changes:
        rewrite_entries(paths, changes)
    print(f"{name} is in params.yaml. `dvc repro` takes it into the stack.")


def _bare(entry: Model | MetaModel) -> Model | MetaModel:
    return bare(entry) if isinstance(entry, Model) else replace(entry, note=None)


def _changed_sets(settings: Settings, proposal: Proposal) -> dict[str, FeatureSet]:
    return {
        name: each
        for name, each in proposal.features.items()
        if name not in settings.features or replace(settings.features[name], note=each.note) != each
    }


def _require_own_sets(settings: Settings, proposal: Proposal, name: str) -> None:
    """Keeping one model must not change another."""
    components = Components(settings)
    others = [
        *(
            each
            for model in settings.models
            if model != name
            for each in components.feature_sets_read(model)
        ),
        *(entry.features for meta, entry in settings.stack.models.items() if meta != name),
        *(parent for each in settings.features.values() for parent in each.parents),
    ]
    for each in _changed_sets(settings, proposal).keys() & settings.features.keys():
        if each in others or settings.features[each].note != NOTE:
            raise UserError(
                f"params.yaml has another feature set named {each!r}. Try it under a new name."
            )


def _write_code(paths: Paths, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        if (paths.src / name).exists() and (paths.src / name).read_bytes() != text.encode():
            raise UserError(f"src/{name} has been edited since. Run `try_model` again.")
    for name, text in files.items():
        if not (paths.src / name).exists():
            write_bytes(paths.src / name, text.encode())


def _hand_over(paths: Paths, settings: Settings, name: str, trained: Path) -> None:
    store = Store(paths)
    spec = Specs(paths, settings).model(name).text
    folder = scratch.handover_folder(paths, name, spec, store.digest + store.fingerprint)
    folder.parent.mkdir(exist_ok=True)
    frozen.copy_folder(trained, folder)
    scratch.record_timing(paths, name, spec, read_json(folder / "timing.json"))
    (folder / "timing.json").unlink()
    write_manifest(folder, replace(read_manifest(folder), model=name))
