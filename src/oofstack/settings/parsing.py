"""From the plain values of a YAML file to the dataclasses in settings.py, and back."""

from dataclasses import MISSING, Field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from oofstack.common.errors import UserError, require_choice
from oofstack.settings.plugins import Call, as_list

WANTED = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


def parse(kind: Any, value: Any, where: str = "") -> Any:
    """Build `kind` from `value`, or say which key is wrong. `where` is the path of keys so far."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if kind is Call:
        return _call(value, where)
    if is_dataclass(kind):
        return _record(kind, _mapping(value, where), where)
    if origin in (Union, UnionType):
        return _either(arguments, value, where)
    if origin is Annotated:
        number, limits = parse(arguments[0], value, where), arguments[1]
        if not limits.low <= number <= limits.high:
            raise UserError(f"{where}: {number} is not between {limits.low} and {limits.high}.")
        return number
    if origin is Literal:
        require_choice(value, arguments, "value", where)
        return value
    if origin is list:
        return [
            parse(arguments[0], item, where) for item in as_list([] if value is None else value)
        ]
    if origin is dict:
        items = _mapping(value, where).items()
        return {str(key): parse(arguments[1], item, f"{where}.{key}") for key, item in items}
    return _scalar(kind, value, where)


def plain(value: Any) -> Any:
    """Undo `parse`. Keys at their default are left out, so a new setting changes no spec."""
    if isinstance(value, Call):
        return {value.name: value.options} if value.options else value.name
    if is_dataclass(value):
        items = [(field, getattr(value, field.name)) for field in fields(value)]
        return {_key(field): plain(item) for field, item in items if item != _default(field)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def _key(field: Field[Any]) -> str:
    return str(field.metadata.get("key", field.name))


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _mapping(value: Any, where: str) -> dict[Any, Any]:
    if value is not None and not isinstance(value, dict):
        raise UserError(f"{where or 'top level'}: expected `key: value` pairs, found {value!r}.")
    return value or {}


def _record(kind: Any, given: dict[Any, Any], where: str) -> Any:
    known = {_key(field): field for field in fields(kind)}
    for key in given:
        require_choice(key, known, "key", where or "top level")
    for key, field in known.items():
        if key not in given and _default(field) is MISSING:
            raise UserError(f"{where or 'top level'}: the key {key!r} is required.")
    values = {
        known[key].name: parse(known[key].type, item, f"{where}.{key}".lstrip("."))
        for key, item in given.items()
    }
    return kind(**values)


def _either(options: tuple[Any, ...], value: Any, where: str) -> Any:
    if value is None and NoneType in options:
        return None
    first, *others = (option for option in options if option is not NoneType)
    # Unions list a number or a mapping first, and a word or a list second.
    return parse(others[0] if others and isinstance(value, str | list) else first, value, where)


def _call(value: Any, where: str) -> Call:
    if isinstance(value, str):
        return Call(value)
    if not isinstance(value, dict) or len(value) != 1:
        raise UserError(f"{where}: write a step as `name` or `{{name: {{option: value}}}}`.")
    ((name, options),) = value.items()
    return Call(str(name), _mapping(options, f"{where}.{name}"))


def _scalar(kind: type, value: Any, where: str) -> Any:
    if kind is str and isinstance(value, int | float):
        return str(value)  # Columns and labels are often named 0, 1 or true.
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise UserError(f"{where}: expected {WANTED[kind]}, found {value!r}.")
