"""An entry with a notebook's objects in it, as plain settings and the files that those name."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from types import FunctionType
from typing import Any

import numpy as np

from oofstack.common.errors import UserError
from oofstack.common.files import write_bytes
from oofstack.learners import LEARNERS
from oofstack.notebook.modules import ModuleWriter, arguments_of, import_path_of
from oofstack.settings.fields import as_list
from oofstack.settings.plugins import named_parameters
from oofstack.training.learner import Learner
from oofstack.workspace.paths import Paths

PACKAGE = "competition.notebook"
NEEDS_OUR_BOOSTER = {"early_stopping_rounds", "early_stopping_round", "od_wait", "cat_features"}
LISTS_OF_STEPS = ("steps", "fit", "post")


def is_step(thing: Any) -> bool:
    """A function of rows, or a transformer. A function of nothing makes an estimator."""
    if isinstance(thing, FunctionType):
        return any(
            each.default is each.empty for each in named_parameters(inspect.signature(thing))
        )
    return hasattr(thing, "transform") and not hasattr(thing, "predict")


@dataclass
class Transcript:
    paths: Paths
    files: dict[str, str] = field(default_factory=dict)
    """The modules that it needs, by their path under src."""

    def section(self, entry: Mapping[str, Any]) -> dict[str, Any]:
        """A model's entry, or a feature set's."""
        made: dict[str, Any] = {
            key: [self.step(each) for each in as_list(value)] if key in LISTS_OF_STEPS else value
            for key, value in entry.items()
        }
        if not isinstance(made.get("learner", ""), str):
            made["learner"], params = self.learner(made["learner"])
            made["params"] = params | made.get("params", {})
        return dict(self.plain(made))

    def plain(self, value: Any) -> Any:
        """A function among the options, such as an objective, becomes its import path."""
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        if isinstance(value, Mapping):
            return {self.plain(key): self.plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.plain(item) for item in value]
        if not _is_plain(value) and not isinstance(value, FunctionType):
            raise UserError(f"a {type(value).__name__} cannot be written in params.yaml.")
        return value if _is_plain(value) else self.path_of(value)

    def step(self, step: Any) -> Any:
        if isinstance(step, str) or (isinstance(step, Mapping) and len(step) != 1):
            return step
        thing, options = next(iter(step.items())) if isinstance(step, Mapping) else (step, {})
        if isinstance(thing, str):
            return step
        if isinstance(thing, type | FunctionType):
            return {self.path_of(thing): options}
        arguments = self._arguments(thing)
        if _is_plain(arguments):
            return {self.path_of(type(thing)): arguments | options}
        # A step is named by its class, so one is made that has these arguments.
        writer = ModuleWriter(self.paths.src)
        kind = type(thing).__name__
        given = writer.call(type(thing), kind, **arguments).partition("(")[2]
        subclass = (
            f"class My{kind}({kind}):\n    def __init__(self):\n        super().__init__({given}"
        )
        return {f"{self._module(kind, writer.text(subclass))}.My{kind}": options}

    def learner(self, thing: Any) -> tuple[str, dict[str, Any]]:
        if isinstance(thing, type | FunctionType):
            return self.path_of(thing), {}
        if isinstance(thing, Learner):
            return self.path_of(type(thing)), dict(thing.params)
        if not hasattr(thing, "fit"):
            raise UserError(f"a {type(thing).__name__} is no entry, step or estimator.")
        library = type(thing).__module__.partition(".")[0]
        if library in LEARNERS and NEEDS_OUR_BOOSTER & self._arguments(thing).keys():
            return library, {n: v for n, v in self._arguments(thing).items() if v == v}
        params = {"as_frame": True} if _reads_names(thing) else {}
        if _is_plain(arguments := self._arguments(thing)):
            return self.path_of(type(thing)), arguments | params
        writer = ModuleWriter(self.paths.src)
        kind = type(thing).__name__
        builder = f"def model():\n    return {writer.expression(thing, kind)}"
        return f"{self._module(kind, writer.text(builder))}.model", params

    def _arguments(self, thing: Any) -> dict[str, Any]:
        if (arguments := arguments_of(thing)) is None:
            raise UserError(
                f"give the class {type(thing).__name__} and its options, not an object."
            )
        return arguments

    def path_of(self, code: Any) -> str:
        if path := import_path_of(code, self.paths.src):
            return path
        name = code.__name__.replace("<lambda>", "function")
        writer = ModuleWriter(self.paths.src)
        writer.bind(name, code)
        return f"{self._module(name, writer.text())}.{name}"

    def _module(self, name: str, text: str) -> str:
        """Each version of the code has a name of its own, so keeping one never changes another."""
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        for number in count(1):
            module = f"{PACKAGE}.{stem}" + f"_{number}" * (number > 1)
            file = f"{module.replace('.', '/')}.py"
            places = [self.paths.src / file, self.paths.work / "cells" / file]
            if all(each.read_bytes() == text.encode() for each in places if each.exists()):
                break
        write_bytes(places[1], text.encode())
        self.files[file] = text
        return module


def _is_plain(value: Any) -> bool:
    """Tuples are not, since some estimators refuse a list in their place."""
    if isinstance(value, dict | list):
        return all(map(_is_plain, [*value, *value.values()] if isinstance(value, dict) else value))
    return type(value) in (type(None), bool, int, float, str) and value == value


def _reads_names(estimator: Any) -> bool:
    """Whether a pipeline begins by choosing columns, or with a transformer from elsewhere."""
    if not hasattr(estimator, "steps"):
        return False
    first = estimator.steps[0][1]
    kind = type(first)
    by_name = kind.__name__ in ("ColumnTransformer", "FunctionTransformer")
    return by_name or not kind.__module__.startswith("sklearn.") or _reads_names(first)
