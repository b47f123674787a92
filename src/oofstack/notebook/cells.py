"""The source of a function or class that a notebook defined, and the names that it needs."""

import ast
import inspect
import linecache
import symtable
import textwrap
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from oofstack.common.errors import UserError


def source_of(code: Any) -> str:
    """A definition, or for a lambda an expression."""
    for text, node in _class_nodes(code) if isinstance(code, type) else _function_nodes(code):
        if isinstance(node, ast.Lambda):
            return ast.unparse(node)
        lines = text.splitlines()[_first_line(node) - 1 : node.end_lineno]
        return textwrap.dedent("\n".join(lines))
    raise UserError(
        f"the source of {code.__name__} cannot be found. Define it in a cell or in a file."
    )


def names_needed(source: str, code: Any) -> dict[str, Any]:
    """The value of each name from outside that it reads. Python's own are left out."""
    functions = _methods(code) if isinstance(code, type) else [inspect.unwrap(code)]
    known = dict(vars(inspect.getmodule(code) or code))
    for function in functions:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        known |= function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    names = _outside_names(symtable.symtable(source, "cell", "exec"))
    return {name: known[name] for name in names if name in known and not name.startswith("__")}


def _outside_names(scope: symtable.SymbolTable) -> Iterator[str]:
    for symbol in scope.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from _outside_names(inner)


def _methods(kind: type) -> list[FunctionType]:
    members = (
        getattr(each, "__func__", getattr(each, "fget", each)) for each in vars(kind).values()
    )
    functions = (inspect.unwrap(each) for each in members if isinstance(each, FunctionType))
    return [each for each in functions if each.__module__ == kind.__module__]


def _parsed(file: str) -> Iterator[tuple[str, Any]]:
    text = "".join(linecache.getlines(file))
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError:
        return
    yield from ((text, node) for node in nodes)


def _first_line(node: Any) -> int:
    return int(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))))


def _function_nodes(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = inspect.unwrap(function).__code__
    # Several lambdas may share a line. Each one's instructions lie within its own body.
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c or d]
    for text, node in _parsed(code.co_filename):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if _first_line(node) == code.co_firstlineno:
                yield text, node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            body = node.body
            if ((body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)) in spans:
                yield text, node


def _class_nodes(kind: type) -> Iterator[tuple[str, Any]]:
    """A class does not know its cell, but its methods do. Without any, the latest cell counts."""
    places = [(each.__code__.co_filename, each.__code__.co_firstlineno) for each in _methods(kind)]
    own_file = getattr(inspect.getmodule(kind), "__file__", None)
    files = [own_file] if own_file else reversed(list(linecache.cache))
    for file, line in [*places, *((file, None) for file in files)]:
        for text, node in _parsed(file):
            is_named = isinstance(node, ast.ClassDef) and node.name == kind.__name__
            if is_named and (line is None or node.lineno <= line <= node.end_lineno):
                yield text, node
