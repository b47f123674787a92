"""A family of steps in params.yaml: feature steps, `fit:` steps or `post:` steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from oofstack.common.errors import blaming
from oofstack.settings.fields import Call
from oofstack.settings.plugins import check_options, import_path, load
from oofstack.settings.validation import options_model, parse


@dataclass(frozen=True)
class Family[T]:
    title: str
    contract: type[T]
    built_in: Mapping[str, str]
    """Import paths by short name."""
    adapt: Callable[[Any, Mapping[str, Any], str], T]
    """Makes a step from anything else that a user names, its options, and where it stands."""

    def path(self, call: Call, where: str = "") -> str:
        return import_path(call.name, self.built_in, self.title, where)

    def make(self, call: Call, where: str, validate: bool = False) -> T:
        """Stages do not `validate`, since `check` has."""
        found = load(self.path(call, where), where)
        where = f"{where}.{call.name}"
        if not (isinstance(found, type) and issubclass(found, self.contract)):
            return self.adapt(found, call.options, where)
        check_options(found, call.options, where)
        if validate and call.options:
            parse(options_model(found), call.options, where)
        with blaming(where):
            return found(**call.options)
