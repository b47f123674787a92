"""Finding what params.yaml names: a built-in by its short name, anything else by import path."""

import importlib
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from oofstack.common.errors import UserError, blaming, require_choice


@dataclass(frozen=True)
class Call:
    """One step of a list in params.yaml: `name`, or `{name: {option: value}}`."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)


def import_path(name: str, built_in: Mapping[str, str], what: str, where: str) -> str:
    if "." in name:
        return name
    require_choice(name, built_in, what, where)
    return built_in[name]


def load(path: str, where: str) -> Any:
    module_name, _, name = path.rpartition(".")
    with blaming(f"{where}: importing {path!r}"):
        module = importlib.import_module(module_name)
    if not hasattr(module, name):
        public = [item for item in dir(module) if not item.startswith("_")]
        require_choice(name, public, f"name in {module_name}", where)
    found = getattr(module, name)
    if not callable(found):
        raise UserError(f"{where}: {path!r} is neither a function nor a class.")
    return found


def parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def check_options(
    function: Callable[..., Any], given: Collection[str], where: str, positional: int = 0
) -> None:
    """Refuse options that the function, after its first arguments, does not take or does need."""
    accepted = list(inspect.signature(function).parameters.values())[positional:]
    named = [item for item in accepted if item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL)]
    if not any(item.kind is item.VAR_KEYWORD for item in accepted):
        for option in given:
            require_choice(option, [item.name for item in named], "parameter", where)
    for item in named:
        if item.default is item.empty and item.name not in given:
            raise UserError(f"{where}: {item.name!r} is required.")


def make_callable_step(
    call: Call, built_in: Mapping[str, str], wrap: Callable[..., Any], what: str, where: str
) -> Any:
    """A built-in class made with the options, or the user's two-argument function wrapped."""
    found = load(import_path(call.name, built_in, what, where), where)
    is_ours = call.name in built_in
    check_options(found, call.options, f"{where}.{call.name}", positional=0 if is_ours else 2)
    return found(**call.options) if is_ours else wrap(found, call.options)


def as_list(value: Any) -> list[Any]:
    """Settings may give one item where a list is allowed."""
    return list(value) if isinstance(value, list | tuple) else [value]
