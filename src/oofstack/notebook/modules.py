"""A module that builds an object of a notebook again, with all that it needs from other cells."""

import copyreg
import inspect
import math
import site
import sys
import sysconfig
from functools import partial
from itertools import accumulate
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError
from oofstack.common.pickles import ENGINE
from oofstack.notebook.cells import names_needed, source_of
from oofstack.settings.plugins import named_parameters

MOST_ITEMS = 100
"""A longer list may be a column or a table of means, and so hold the labels."""


def is_importable(module: str, src: Path) -> bool:
    """By a stage, which knows the installed libraries and `src`, and not the notebook's folder."""
    file = getattr(sys.modules.get(module), "__file__", None)
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    homes = [each.resolve() for each in (src, ENGINE, *map(Path, libraries))]
    is_at_home = file is None or any(map(Path(file).resolve().is_relative_to, homes))
    return module != "__main__" and is_at_home


def import_path_of(value: Any, src: Path) -> str | None:
    """The shortest that a stage could import, if there is one."""
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or not callable(value):
        return None
    home = getattr(value, "__module__", None) or "numpy"  # Its functions may name none.
    for module in accumulate(home.split("."), "{}.{}".format) if is_importable(home, src) else ():
        if getattr(sys.modules.get(module), name, None) is value:
            return f"{module}.{name}"
    return None


def arguments_of(instance: Any) -> dict[str, Any] | None:
    """Those that make it again, unfitted, but for the defaults. None if they are unknown."""
    try:
        named = named_parameters(inspect.signature(type(instance)))
    except ValueError:
        return None
    defaults = {each.name: each.default for each in named}
    if hasattr(instance, "get_params"):
        given = instance.get_params(deep=False)
    elif hasattr(instance, "__dict__") and defaults.keys() <= vars(instance).keys():
        given = {name: getattr(instance, name) for name in defaults}
    else:
        return None
    return {name: v for name, v in given.items() if repr(v) != repr(defaults.get(name))}


def _may_hold_labels(value: Any) -> bool:
    """A list of names, all different, does not."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return True
    if not isinstance(value, dict | list | tuple | set | frozenset | np.ndarray | pd.Index):
        return False
    items = list(value.values() if isinstance(value, dict) else getattr(value, "flat", value))
    are_names = all(isinstance(each, str) for each in items) and len(set(items)) == len(items)
    return len(items) > MOST_ITEMS and not are_names


class ModuleWriter:
    def __init__(self, src: Path) -> None:
        self.src = src
        self.imports: set[str] = set()
        self.blocks: list[str] = []
        self.bound: dict[str, Any] = {}

    def text(self, *last_blocks: str) -> str:
        head = '"""Kept from a notebook."""\n\n' + "\n".join(sorted(self.imports))
        return "\n\n\n".join([head.strip(), *self.blocks, *last_blocks]) + "\n"

    def bind(self, name: str, value: Any) -> None:
        """Make `name` mean `value` in the module."""
        if name in self.bound:
            if self.bound[name] is not value:
                raise UserError(f"two different things are named {name!r}. Rename one.")
            return
        self.bound[name] = value
        if isinstance(value, ModuleType):
            self._import_module(name, value)
        elif path := import_path_of(value, self.src):
            module, _, own = path.rpartition(".")
            self.imports.add(f"from {module} import {own}" + f" as {name}" * (own != name))
        elif isinstance(value, type) or isinstance(
            getattr(value, "__wrapped__", value), FunctionType
        ):
            self._define(name, value)
        else:
            self.blocks.append(f"{name} = {self.expression(value, name)}")

    def _import_module(self, name: str, module: ModuleType) -> None:
        own = module.__name__
        if not is_importable(own, self.src):
            raise UserError(f"a stage cannot import {own}. Move it to src/competition.")
        self.imports.add(f"import {own}" + f" as {name}" * (own != name))

    def _define(self, name: str, code: Any) -> None:
        if code.__name__ not in (name, "<lambda>"):
            self.bind(code.__name__, code)
            self.blocks.append(f"{name} = {code.__name__}")
            return
        source = source_of(code)
        for needed, value in names_needed(source, code).items():
            self.bind(needed, value)
        if code.__name__ == "<lambda>":  # Pickle finds a function by its name.
            arguments, _, body = source.removeprefix("lambda").partition(": ")
            source = f"def {name}({arguments.strip()}):\n    return {body}"
        self.blocks.append(source)

    def expression(self, value: Any, name: str) -> str:
        """`name` is the variable that holds it, for an error."""
        part = partial(self.expression, name=name)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if type(value) in (type(None), bool, int, float, str, bytes, range):
            return repr(value)
        if _may_hold_labels(value):
            raise UserError(
                f"it reads the notebook's {name!r}, which holds data and so perhaps the labels. "
                "Take `y` as the second argument, or name a file of data/raw under `tables:`."
            )
        if type(value) is dict:
            return "{" + ", ".join(f"{part(key)}: {part(v)}" for key, v in value.items()) + "}"
        if type(value) is list:
            return f"[{', '.join(map(part, value))}]"
        if type(value) is tuple:
            return f"({', '.join(map(part, value))}{',' * (len(value) == 1)})"
        if type(value) in (set, frozenset):
            return f"{type(value).__name__}([{', '.join(sorted(map(part, value)))}])"
        if isinstance(value, pd.Index | np.ndarray):
            maker = pd.Index if isinstance(value, pd.Index) else np.array
            return self.call(maker, name, value.tolist())
        return self._object(value, name)

    def _object(self, value: Any, name: str) -> str:
        if isinstance(value, type | FunctionType) or import_path_of(value, self.src):
            known = (each for each, bound in self.bound.items() if bound is value)
            own = next(known, value.__name__.replace("<lambda>", f"function_{len(self.bound)}"))
            self.bind(own, value)
            return own
        if isinstance(value, partial):
            return self.call(partial, name, value.func, *value.args, **value.keywords)
        if (arguments := arguments_of(value)) is not None and not isinstance(
            value, np.random.RandomState
        ):
            made = self.call(type(value), name, **arguments)
            output = getattr(value, "_sklearn_output_config", {}).get("transform")
            return f"{made}.set_output(transform={output!r})" if output else made
        reducer: Any = copyreg.dispatch_table.get(type(value), type(value).__reduce__)
        try:
            function, given = reducer(value)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"{name!r} holds a {type(value).__name__}, which cannot be written as code. "
                "Make it inside the function."
            ) from error
        return self.call(function, name, *given)

    def call(self, function: Any, name: str, /, *given: Any, **named: Any) -> str:
        parts = [self.expression(each, name) for each in given]
        parts += [f"{key}={self.expression(each, name)}" for key, each in named.items()]
        return f"{self.expression(function, name)}({', '.join(parts)})"
