"""The kinds of value in params.yaml. Each tells pydantic about itself only when pydantic asks."""

import re
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from typing import Annotated, Any, TypeVar

from oofstack.common.errors import unknown

T = TypeVar("T")


def as_list(value: Any) -> list[Any]:
    """Settings may give one item where a list is allowed."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def key_of(setting: Field[Any]) -> str:
    return str(setting.metadata.get("alias", setting.name))


def _as_text(value: Any) -> Any:
    """Columns and labels are often named 0, 1 or true."""
    return str(value) if isinstance(value, int | float) else value


def _as_entries(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): item for key, item in value.items()}
    return {} if value is None else value


@dataclass(frozen=True)
class Tidied:
    """The value goes through `tidy` before it is validated. `spellings` tells editors so."""

    tidy: Callable[[Any], Any]
    spellings: Callable[[dict[str, Any]], list[Any]]

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.tidy, handler(kind))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        usual = handler(schema)
        return {"anyOf": [usual, *self.spellings(usual)]}


@dataclass(frozen=True)
class Between:
    low: float
    high: float

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self._require, handler(kind))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | {"minimum": self.low, "maximum": self.high}

    def _require(self, number: float) -> float:
        if not self.low <= number <= self.high:
            raise ValueError(f"{number} is not between {self.low} and {self.high}.")
        return number


def _as_pattern(value: Any) -> Any:
    try:
        captures = re.compile(str(value)).groups
    except re.error as error:
        raise ValueError(f"{value!r} is no regular expression: {error}.") from error
    if captures != 1:
        raise ValueError("put one pair of brackets round the group's part, as in '^(.*)_'.")
    return value


NULL = {"type": "null"}
# No `type` statements: `from_plain` and the editors' schema read these through to their parts.
Text = Annotated[str, Tidied(_as_text, lambda _: [{"type": ["number", "boolean"]}])]
Pattern = Annotated[str, Tidied(_as_pattern, lambda _: [])]
Many = Annotated[list[T], Tidied(as_list, lambda usual: [usual["items"], NULL])]
Entries = Annotated[dict[str, T], Tidied(_as_entries, lambda _: [NULL])]


class Section:
    """A dataclass that is written as `key: value` pairs, and has no other keys than its fields."""

    @classmethod
    def __get_pydantic_core_schema__(cls: Any, kind: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def with_known_keys(value: Any) -> Any:
            keys = [key_of(setting) for setting in fields(cls)]
            for key in value if isinstance(value, dict) else ():
                if key not in keys:
                    raise ValueError(unknown(key, keys, "key"))
            return _as_entries(value)

        schema = handler(kind)
        # YAML has no dataclasses, so only the values inside one can be held to their exact types.
        handler.resolve_ref_schema(schema)["strict"] = False
        return core_schema.no_info_before_validator_function(with_known_keys, schema)

    __pydantic_config__ = {"strict": True, "extra": "forbid"}


@dataclass(frozen=True)
class Call:
    """One step of a list in params.yaml: `name`, or `{name: {option: value}}`."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def written_as(cls, value: Any) -> "Call":
        if isinstance(value, str):
            return cls(value)
        if isinstance(value, dict) and len(value) == 1:
            ((name, options),) = value.items()
            if isinstance(options, dict | None):
                return cls(str(name), options or {})
        raise ValueError("write a step as `name` or `{name: {option: value}}`.")

    @classmethod
    def __get_pydantic_core_schema__(cls, kind: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(
            cls.written_as, core_schema.any_schema()
        )
