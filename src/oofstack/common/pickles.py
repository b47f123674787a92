"""Pickles that find oofstack's classes by name, so that they outlive a move within the source."""

import importlib
import io
import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from oofstack.common.errors import UserError
from oofstack.common.files import replacing, require_format

FORMAT = 2
ENGINE = Path(__file__).parents[1]


@cache
def homes() -> dict[str, list[str]]:
    """The modules that define each top-level name. Reading them is far quicker than importing."""
    found = defaultdict(list)
    for file in ENGINE.rglob("*.py"):
        module = ".".join(file.relative_to(ENGINE.parent).with_suffix("").parts)
        for name in re.findall(r"^(?:class|def) (\w+)", file.read_text("utf-8"), re.M):
            found[name].append(module.removesuffix(".__init__"))
    return dict(found)


def find_by_name(name: str) -> Any:
    modules = homes().get(name, [])
    if len(modules) != 1:
        raise UserError(f"it was saved by another oofstack, with a class {name}.")
    return getattr(importlib.import_module(modules[0]), name)


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "oofstack":
            return super().find_class(module, name)
        return find_by_name(name)


def loads(content: bytes) -> Any:
    return Unpickler(io.BytesIO(content)).load()


def write_pickle(path: Path, value: object) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        pickle.dump(FORMAT, file)
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


@contextmanager
def opened(path: Path) -> Iterator[tuple[int, BinaryIO]]:
    """The file's format, and the file at its value."""
    try:
        with path.open("rb") as file:
            version = pickle.load(file)
            require_format(version, path, FORMAT)
            yield version, file
    except (EOFError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is damaged. `dvc checkout --force` restores it.") from error


def read_pickle(path: Path) -> Any:
    with opened(path) as (_, file):
        return Unpickler(file).load()
