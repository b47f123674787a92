"""The source files and library versions behind an import path."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import oofstack

ENGINE = Path(oofstack.__file__).parent
DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost", "xgboost-cpu"]}


def own_files(path: str, src: Path) -> list[Path]:
    """The user's module that holds `path`, and every module of theirs that it imports."""
    module = path.rpartition(".")[0]
    return [] if module.startswith("oofstack") else _reachable(module, src, "")


def engine_files(path: str) -> list[Path]:
    """A built-in's module, and those of the same package that it imports."""
    module = path.rpartition(".")[0]
    if not module.startswith("oofstack."):
        return []
    files = _reachable(module, ENGINE.parent, module.rpartition(".")[0])
    return [file for file in files if file.name != "__init__.py"]


def _reachable(module: str, root: Path, within: str) -> list[Path]:
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if not name.startswith(within) or (name.startswith("oofstack") and not within):
            continue
        for file in set(_files_of(name, root)) - found:
            found.add(file)
            if not within or file.name != "__init__.py":
                waiting += _imports(file.read_bytes(), file.relative_to(root).parts[:-1])
    return sorted(found)


def _files_of(module: str, root: Path) -> Iterator[Path]:
    """Importing a module also runs the `__init__.py` of each package above it."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        stem = root.joinpath(*parts[:depth])
        yield from filter(Path.is_file, (stem / "__init__.py", stem.parent / f"{stem.name}.py"))


@cache
def _imports(source: bytes, package: tuple[str, ...]) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return []  # Importing it reports the error, with its line.
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1] if node.level else ()
            base = [*above, *filter(None, [node.module])]
            names += [".".join([*base, alias.name]) for alias in node.names]
    return names


@cache
def library_version(module: str) -> dict[str, str]:
    """Empty for a module that no installed distribution is named after."""
    top = module.partition(".")[0]
    for name in DISTRIBUTIONS.get(top, [] if top in ("oofstack", "competition") else [top]):
        for distribution in metadata.distributions(name=name):
            return {top: distribution.version}
    return {}
