"""Finding what params.yaml names: a built-in by its short name, anything else by import path."""

import importlib
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from oofstack.common.errors import UserError, blaming, require_choice


def import_path(name: str, built_in: Mapping[str, str], what: str, where: str) -> str:
    if "." in name:
        return name
    require_choice(name, built_in, what, where)
    return built_in[name]


class UsersFunction:
    """A step made of a function that takes two arguments, and then its options."""

    def __init__(
        self, function: Callable[..., Any], options: Mapping[str, Any], where: str
    ) -> None:
        check_options(function, options, where, positional=2)
        self.function = function
        self.options = options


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


def named_parameters(signature: inspect.Signature, skipped: int = 0) -> list[inspect.Parameter]:
    accepted = list(signature.parameters.values())[skipped:]
    return [item for item in accepted if item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL)]


def check_options(
    function: Callable[..., Any], given: Collection[str], where: str, positional: int = 0
) -> None:
    """Refuse options that the function, after its first arguments, does not take or does need."""
    signature = inspect.signature(function)
    named = named_parameters(signature, positional)
    if not any(item.kind is item.VAR_KEYWORD for item in signature.parameters.values()):
        for option in given:
            require_choice(option, [item.name for item in named], "parameter", where)
    for item in named:
        if item.default is item.empty and item.name not in given:
            raise UserError(f"{where}: {item.name!r} is required.")
