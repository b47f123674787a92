"""Refusing, with its line, the YAML on which DVC would fail or hang."""

from typing import Any

from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

PLAIN_TAGS = ("null", "bool", "int", "float", "str", "seq", "map", "merge")
MOST_REPEATED_VALUES = 100_000


class PlainConstructor(SafeConstructor):
    def construct_document(self, node: Any) -> Any:
        _Survey().size_of(node)
        return super().construct_document(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        try:
            sorted(mapping)
        except TypeError as error:
            raise _fault(node, "DVC cannot mix words and numbers as keys. Quote them.") from error
        return mapping

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError) as error:  # Such as `0x_`, or `!!bool maybe`.
            raise _fault(node, f"this is no {_tag(node)}. Put it in quotes.") from error


class _Survey:
    """Visits each node once, so it is quick however far the anchors would expand."""

    def __init__(self) -> None:
        self.sizes: dict[int, int | None] = {}
        self.repeated = 0

    def size_of(self, node: Node) -> int:
        if id(node) in self.sizes:
            return self._repeat(node)
        self.sizes[id(node)] = None
        _require_plain(node)
        size = 1 + sum(map(self.size_of, _children(node)))
        self.sizes[id(node)] = size
        return size

    def _repeat(self, node: Node) -> int:
        size = self.sizes[id(node)]
        if size is None:
            raise _fault(node, "this anchor is used inside itself.")
        self.repeated += size
        if self.repeated > MOST_REPEATED_VALUES:
            raise _fault(node, f"anchors repeat more than {MOST_REPEATED_VALUES:,} values.")
        return size


def _require_plain(node: Node) -> None:
    if _tag(node) == "timestamp":
        raise _fault(node, f"DVC cannot read a bare date. Put it in quotes: '{node.value}'")
    if _tag(node) not in PLAIN_TAGS:
        raise _fault(node, "only text, numbers, lists and mappings can be used. Put it in quotes.")
    if isinstance(node, MappingNode):
        for key, _ in node.value:
            if not isinstance(key, ScalarNode):
                raise _fault(key, "a key must be a word or a number. Put it in quotes.")


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [part for pair in node.value for part in pair]
    return [] if isinstance(node, ScalarNode) else node.value


def _tag(node: Node) -> str:
    return str(node.tag).removeprefix("tag:yaml.org,2002:")


def _fault(node: Node, problem: str) -> ConstructorError:
    return ConstructorError(problem=problem, problem_mark=node.start_mark)
