"""What steps and learners declare. Specs, checks and workers read this, and know none by name."""

from collections.abc import Mapping, Sequence
from typing import Any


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
    devices: Sequence[str] = ("cpu",)
    """Where it can run: `cpu`, `cuda`."""

    provided: Mapping[str, Any] = {}
    """What the engine loaded for the declared needs, by name."""

    def table(self, file: str) -> Any:
        """A copy of a declared table."""
        return self.provided[file].copy()
