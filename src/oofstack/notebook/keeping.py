"""Adding a tried idea to the workspace: its entry, its feature sets, its code and its results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import read_json, write_bytes
from oofstack.notebook.trial import folder_for, with_code
from oofstack.pipeline.checks import check_names, check_settings
from oofstack.pipeline.specs import Specs
from oofstack.pipeline.stages.attempt import NAME
from oofstack.problem.pair import read_manifest, write_manifest
from oofstack.search.trials import bare
from oofstack.settings.plain import plain
from oofstack.settings.sections import FeatureSet, MetaModel, Model, Settings
from oofstack.workspace import frozen, scratch
from oofstack.workspace.components import Components
from oofstack.workspace.editing import Changes, rewrite_entries
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store

NOTE = "kept from a notebook"


@dataclass(frozen=True)
class Proposal:
    """What an idea would add."""

    entry: Model | MetaModel
    features: Mapping[str, FeatureSet]
    files: Mapping[str, str]

    def added_to(self, settings: Settings, name: str = NAME) -> Settings:
        settings = replace(settings, features=settings.features | dict(self.features))
        if isinstance(self.entry, Model):
            return replace(settings, models=settings.models | {name: self.entry})
        stack = replace(settings.stack, models=settings.stack.models | {name: self.entry})
        return replace(settings, stack=stack)


def keep(paths: Paths, proposal: Proposal, trained: Path, tries: int, name: str) -> None:
    paths.use_own_code()
    settings = read_settings(paths)
    changes = {**_new_sets(settings, proposal, name), **_new_entry(settings, proposal, name, tries)}
    _require_unedited(paths, proposal.files)
    with with_code(paths, proposal.files) as ahead:
        kept = proposal.added_to(settings, name)
        check_settings(ahead, kept)
        can_hand_over = name in kept.models and trained.exists()
        if can_hand_over and trained == folder_for(ahead, proposal.added_to(settings)):
            _hand_over(ahead, kept, name, trained)
    for file, text in proposal.files.items():
        write_bytes(paths.src / file, text.encode())
    if changes:
        rewrite_entries(paths, changes)
    print(f"{name} is in params.yaml. `dvc repro` takes it into the stack.")


def _new_entry(settings: Settings, proposal: Proposal, name: str, tries: int) -> Changes:
    """One of that name is replaced only if a notebook kept it."""
    entry = replace(proposal.entry, note=NOTE)
    if isinstance(entry, Model):
        section = "models"
        earlier = settings.models.get(name)
        is_same = earlier is not None and bare(earlier) == bare(entry)
        is_ours = earlier is not None and earlier.note == NOTE
        if earlier is not None and earlier.frozen and not is_same:
            raise UserError(f"{name!r} is frozen. Choose another name.")
        entry = replace(entry, tries=max(tries, entry.tries))
    else:
        section = "stack.models"
        meta = settings.stack.models.get(name)
        is_same = meta is not None and replace(meta, note=NOTE) == entry
        is_ours = meta is not None and meta.note == NOTE
    if not (is_same or is_ours):
        check_names([*settings.models, *settings.stack.models, name], "models")
    return {} if is_same else {(section, name): plain(entry)}


def _new_sets(settings: Settings, proposal: Proposal, model: str) -> Changes:
    """Keeping one model must not change another."""
    components = Components(settings)
    in_use = {parent for each in settings.features.values() for parent in each.parents}
    in_use |= {str(each.features) for name, each in settings.stack.models.items() if name != model}
    for other in settings.models.keys() - {model}:
        in_use.update(components.feature_sets_read(other))
    changes = {}
    for name, wanted in proposal.features.items():
        present = settings.features.get(name)
        if present and replace(present, note=wanted.note) == wanted:
            continue
        if present and (name in in_use or present.note != NOTE):
            raise UserError(f"params.yaml has another feature set {name!r}. Try a new name.")
        changes["features", name] = plain(replace(wanted, note=NOTE))
    return changes


def _require_unedited(paths: Paths, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        if (paths.src / name).exists() and (paths.src / name).read_bytes() != text.encode():
            raise UserError(f"src/{name} has been edited since. Run `try_model` again.")


def _hand_over(paths: Paths, settings: Settings, name: str, trained: Path) -> None:
    store = Store(paths)
    spec = Specs(paths, settings).model(name).text
    folder = scratch.handover_folder(paths, name, spec, store.digest + store.fingerprint)
    folder.parent.mkdir(exist_ok=True)
    frozen.copy_folder(trained, folder)
    scratch.record_timing(paths, name, spec, read_json(folder / "timing.json"))
    (folder / "timing.json").unlink()
    write_manifest(folder, replace(read_manifest(folder), model=name))
