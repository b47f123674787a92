"""The source files and library versions that a stage's result depends on."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from oofstack.common.files import digest
from oofstack.common.pickles import ENGINE
from oofstack.workspace.user_code import user_files

DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost", "xgboost-cpu"]}
NEVER_READ = (".py", ".pyc", ".md", ".ipynb", ".swp", ".bak", ".orig", ".log", "~")
NO_EFFECT = re.compile(
    r"oofstack\.(settings|workers|common\.(errors|files|formatting|live|pickles)|workspace\.migration)"
)
"""Engine code that no prediction depends on."""


class UserCode:
    def __init__(self, src: Path) -> None:
        self.src = src
        files = user_files(src)
        self.sources = {file: file.read_bytes() for file in files if file.suffix == ".py"}
        self.readers = {
            file: self._naming(file) for file in files if not file.name.endswith(NEVER_READ)
        }

    def _naming(self, data_file: Path) -> set[Path]:
        name = data_file.name.encode()
        return {file for file, source in self.sources.items() if name in source}

    def behind(self, modules: Iterable[str]) -> tuple[list[Path], set[str]]:
        """The user's files that these modules need, and the outside modules that those import.

        A data file belongs to the modules that name it. One that none names may be read by any.
        """
        found: set[Path] = set()
        outside: set[str] = set()
        waiting = list(modules)
        while waiting:
            module = waiting.pop()
            files = set(self._files_of(module))
            if not files:
                outside.add(module.partition(".")[0])
            for file in files - found:
                found.add(file)
                waiting += _imports(self.sources[file], file.relative_to(self.src).parts[:-1])
                waiting += [text for text in _texts(self.sources[file]) if self._is_module(text)]
        data = [f for f, readers in self.readers.items() if (readers or found) & found]
        return sorted([*found, *data]), outside

    def _is_module(self, text: str) -> bool:
        return "." in text and self.src / f"{text.replace('.', '/')}.py" in self.sources

    def file_names_in(self, files: Iterable[Path]) -> set[str]:
        """The last part of every string in these files, any of which may name a file."""
        texts = (text for file in files for text in _texts(self.sources.get(file, b"")))
        return {text.rpartition("/")[2] for text in texts}

    def _files_of(self, module: str) -> Iterator[Path]:
        """Importing a module also runs the `__init__.py` of each package above it."""
        parts = module.split(".")
        for depth in range(1, len(parts) + 1):
            stem = self.src.joinpath(*parts[:depth])
            files = (stem / "__init__.py", stem.parent / f"{stem.name}.py")
            yield from (file for file in files if file in self.sources)


@cache
def _nodes(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return []  # Importing it reports the error, with its line.


def _texts(source: bytes) -> list[str]:
    constants = (node.value for node in _nodes(source) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _imports(source: bytes, package: tuple[str, ...]) -> list[str]:
    names = []
    for node in _nodes(source):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1] if node.level else ()
            base = [*above, *filter(None, [node.module])]
            names += [".".join([*base, alias.name]) for alias in node.names]
    return names


@cache
def engine_digests(roots: frozenset[str]) -> dict[str, str]:
    """By package, a hash of these modules of ours and all that they import.

    Packages' own files are left out: they hold the tables of built-ins, which may grow freely.
    """
    found: set[str] = set()
    waiting = list(roots)
    while waiting:
        module = waiting.pop()
        if module not in found and not NO_EFFECT.match(module) and _engine_source(module):
            found.add(module)
            waiting += _engine_imports(module)
    sources = defaultdict(list)
    for module in sorted(found):
        sources[module.split(".")[1]].append(_engine_source(module))
    return {package: digest("".join(texts)) for package, texts in sources.items()}


@cache
def _engine_source(module: str) -> str:
    file = ENGINE.parent / f"{module.replace('.', '/')}.py"
    return file.read_text("utf-8") if module.startswith("oofstack.") and file.is_file() else ""


@cache
def _engine_imports(module: str) -> list[str]:
    lines = re.findall(r"^ *from (oofstack\S*) import (.*)", _engine_source(module), re.M)
    inside = [f"{home}.{name}" for home, names in lines for name in names.split(", ")]
    return [*(home for home, _ in lines), *inside]


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    tops = sorted({module.partition(".")[0] for module in modules})
    return {top: version for top in tops if (version := _version(top))}


@cache
def _version(top: str) -> str | None:
    if top in sys.stdlib_module_names or top in ("oofstack", "competition"):
        return None
    return _installed(DISTRIBUTIONS.get(top, [top])) or _installed(_providers().get(top, ()))


def _installed(names: Iterable[str]) -> str | None:
    found = (each for name in names for each in metadata.distributions(name=name))
    return next((distribution.version for distribution in found), None)


@cache
def _providers() -> Mapping[str, list[str]]:
    """Slow, so only for a module that is not named after its distribution."""
    return metadata.packages_distributions()


def environment(libraries: Iterable[str]) -> dict[str, object]:
    """What DVC cannot watch: all of oofstack, and the versions of these libraries."""
    files = sorted(file for file in ENGINE.rglob("*") if file.suffix in (".py", ".html"))
    engine = digest(b"".join(file.read_bytes() for file in files))
    return {"engine": engine, "libraries": library_versions(libraries)}
