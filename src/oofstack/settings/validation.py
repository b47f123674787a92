"""Validating settings and steps' options with pydantic, and saying in plain words what is wrong."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from oofstack.common.errors import UserError, unknown
from oofstack.settings.plugins import named_parameters

WANTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "dict": "`key: value` pairs",
    "dataclass": "`key: value` pairs",
}


def parse(kind: Any, value: Any, where: str = "") -> Any:
    """Build `kind` from plain values, or say which key is wrong. `where` is the keys so far."""
    from pydantic import ValidationError

    try:
        return adapter(kind).validate_python(value)
    except ValidationError as error:
        raise UserError(_message(error.errors(), value, where)) from None


@cache
def adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def options_model(kind: Callable[..., Any]) -> Any:
    """A step's options, as its constructor annotates them."""
    from pydantic import ConfigDict, Field, create_model

    options: dict[str, Any] = {
        f"option_{item.name}": (
            Any if item.annotation is item.empty else item.annotation,
            Field(alias=item.name)
            if item.default is item.empty
            else Field(default_factory=list, alias=item.name),
        )
        for item in named_parameters(inspect.signature(kind, eval_str=True))
    }
    config = ConfigDict(strict=True, arbitrary_types_allowed=True)
    return create_model(kind.__name__, __config__=config, __doc__=kind.__doc__, **options)


def _message(errors: Sequence[Mapping[str, Any]], value: Any, where: str) -> str:
    """A union reports each of its kinds. The one that got furthest into the value is meant."""
    paths = [_keys(error["loc"], value) for error in errors]
    same_value = [at for at, path in enumerate(paths) if path[: len(paths[0])] == paths[0]]
    path = max((paths[at] for at in same_value), key=len)
    found = [error for error, own in zip(errors, paths, strict=True) if own == path]
    place = ".".join(filter(None, [where, *path])) or "top level"
    return f"{place}: {_fault(found)}"


def _keys(location: Sequence[Any], value: Any) -> list[str]:
    """The user's own keys along a location, which also holds positions and the names of kinds."""
    keys = []
    for part in location:
        entries = {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}
        if part in entries:
            keys.append(part)
            value = entries[part]
    return keys


def _fault(errors: Sequence[Mapping[str, Any]]) -> str:
    for error in errors:
        if error["type"] == "value_error":
            return str(error["ctx"]["error"])
        if error["type"] == "missing":
            return f"the key {error['loc'][-1]!r} is required."
        if error["type"] == "literal_error" and (isinstance(error["input"], str) or not errors[1:]):
            choices = ast.literal_eval(error["ctx"]["expected"].replace("' or '", "', '") + ",")
            return unknown(error["input"], choices, "value")
    wanted = dict.fromkeys(WANTED.get(error["type"].removesuffix("_type")) for error in errors)
    if words := " or ".join(filter(None, wanted)):
        return f"expected {words}, found {errors[0]['input']!r}."
    return f"{errors[0]['msg']}, found {errors[0]['input']!r}."
