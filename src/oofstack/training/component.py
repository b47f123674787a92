"""What steps and learners declare. Specs, checks and workers read this, and know none by name."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from oofstack.data.reading import read_table
from oofstack.data.schema import Schema, typed_alone


class Component:
    """Declare each need on the class, or in `__init__` where it depends on the options."""

    tables: Sequence[str] = ()
    """Files in data/raw. `self.table(file)` gives each as a typed DataFrame."""
    files: Sequence[str] = ()
    """Other files or folders that it reads, such as weights, by their path in the workspace."""
    models: Sequence[str] = ()
    """Base models that it builds on. Each is trained again on every fold's fit rows."""
    libraries: Sequence[str] = ()
    """Modules to import before the workers start. Another version makes the model out of date."""
    imports: Sequence[str] = ()
    """Modules that it imports by a name in its options. An edit makes the model out of date."""
    pretrained: Sequence[str] = ()
    """Models that it loads from the Hugging Face Hub, which a bundle must hold."""
    extra: str | None = None
    """The extra of oofstack that installs those libraries, if one does."""
    devices: Sequence[str] = ("cpu",)
    """Where it can run: `cpu`, `cuda`."""
    needs_forecast: bool = False
    """The folds must be of `kind: forecast`."""

    provided: Mapping[str, Any] = {}
    """What the engine loaded for the declared needs, by name."""

    def own_class_state(self) -> Self:
        """A dict or list on a user's class would carry one fold's labels to the next, unsaved."""
        users = [base for base in type(self).__mro__ if not base.__module__.startswith("oofstack")]
        for name in {name for base in users for name in vars(base) if not name.startswith("__")}:
            if isinstance(value := inspect.getattr_static(self, name), dict | list | set):
                vars(self).setdefault(name, copy.deepcopy(value))
        return self

    @staticmethod
    def read(path: Path, like: Schema) -> Any:
        """How each of its tables is loaded. `like` is how train was typed."""
        return typed_alone(read_table(path), like)

    def table(self, file: str) -> Any:
        """A copy of a declared table."""
        return self.provided[file].copy()
