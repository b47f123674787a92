"""Settings as plain values for a spec, and back from a spec, which needs no validating again."""

from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Annotated, Any, get_args, get_origin

from oofstack.settings.fields import Call, key_of


def plain(value: Any) -> Any:
    """Keys at their default are left out, so a new setting changes no spec."""
    if isinstance(value, Call):
        return {value.name: value.options} if value.options else value.name
    if is_dataclass(value):
        items = [(field, getattr(value, field.name)) for field in fields(value)]
        return {key_of(field): plain(item) for field, item in items if item != _default(field)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def from_plain(kind: Any, value: Any) -> Any:
    """Undo `plain`."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if kind is Call:
        return Call.written_as(value)
    if isinstance(kind, type) and is_dataclass(kind):
        given = [field for field in fields(kind) if key_of(field) in value]
        return kind(**{field.name: from_plain(field.type, value[key_of(field)]) for field in given})
    if origin is Annotated:
        return from_plain(arguments[0], value)
    if origin is list:
        return [from_plain(arguments[0], item) for item in value]
    if origin is dict:
        return {key: from_plain(arguments[1], item) for key, item in value.items()}
    return value


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()
