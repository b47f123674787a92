"""The entries that `improve` writes to params.yaml. It changes none that the user has touched."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from oofstack.common.errors import UserError
from oofstack.search.journal import Journal
from oofstack.settings.graph import feature_lineage
from oofstack.settings.plain import plain
from oofstack.settings.sections import Model, Settings
from oofstack.workspace.components import Components
from oofstack.workspace.editing import rewrite_entries
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths


def free_name(wanted: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+|^_", "", wanted.rpartition(".")[2])[:60].lower()
    while name in map(str.lower, taken):
        name += "b"
    return name


@dataclass
class Roster:
    paths: Paths
    journal: Journal

    def own(self, settings: Settings, section: str = "models") -> list[str]:
        """Those that are as it wrote them, with no comment added."""
        commented = re.findall(r"^ *([\w-]+):.*\} *#", self.paths.params.read_text("utf-8"), re.M)
        return [
            name
            for name, entry in getattr(settings, section).items()
            if [section, name, plain(entry)] in self.journal.written and name not in commented
        ]

    def droppable(self) -> list[str]:
        """Its own models that nothing else names."""
        settings = read_settings(self.paths)
        components = Components(settings)
        sources = (n for model in settings.models for n in components.model_lineage(model)[:-1])
        inputs = (n for entry in settings.stack.models.values() for n in entry.inputs if n != "*")
        needed = {settings.stack.submit, *sources, *inputs}
        return [
            name for name in self.own(settings) if not any(fnmatchcase(name, n) for n in needed)
        ]

    def write(
        self, proposed: Settings, added: dict[str, Model], dropped: Collection[str] = ()
    ) -> None:
        """Feature sets come from `proposed` with their first model, and go with their last."""
        settings = read_settings(self.paths)
        if taken := added.keys() & settings.models:
            raise UserError(f"a model named {min(taken)!r} was added to params.yaml meanwhile.")
        models = {n: entry for n, entry in settings.models.items() if n not in dropped} | added
        own = [name for name in [*self.own(settings), *added] if name in models]
        changes: dict[tuple[str, str], Any] = {("models", name): None for name in dropped}
        if own:  # The last answers for every try that no other entry does.
            last = own[-1]
            tries = len(self.journal.tries) + len(added) - sum(models[n].tries for n in own[:-1])
            entry = replace(models[last], tries=max(tries, models[last].tries, 2))
            changes["models", last] = plain(entry)
        for name in {entry.feature_set for entry in added.values()} - set(settings.features):
            changes["features", name] = plain(proposed.features[name])
        for name in self._unused_sets(replace(settings, models=models), proposed):
            changes["features", name] = None
        self.journal.claim([*key, entry] for key, entry in changes.items() if entry)
        rewrite_entries(self.paths, changes)

    def _unused_sets(self, settings: Settings, proposed: Settings) -> list[str]:
        own = self.own(settings, "features")
        entries = [*settings.models.values(), *settings.stack.models.values()]
        named = {entry.features for entry in entries} | (settings.features.keys() - set(own))
        every = replace(settings, features=proposed.features | settings.features)
        used = {each for name in named if name for each in feature_lineage(every, name)}
        return [name for name in own if name not in used]
