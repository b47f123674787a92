"""Settings that `init` worked out, each with its reason."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Findings:
    given: Mapping[str, Any]
    """The user's flags, None where one is absent. They win over what is found."""
    values: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def accept(self, *keys: str) -> None:
        """Take over whichever of these the user gave."""
        for key in keys:
            if self.given.get(key) is not None:
                self.values[key] = self.given[key]
                self.reasons[key] = "as given"

    def record(self, key: str, value: Any, reason: str) -> None:
        self.values[key] = value
        self.reasons[key] = reason
        self.accept(key)

    def find(self, key: str, search: Callable[[], tuple[Any, str]]) -> None:
        """A search may refuse ambiguous files, so it is made only where no flag settles them."""
        self.accept(key)
        if key not in self.values:
            self.record(key, *search())

    def extend(self, key: str, names: Sequence[str], reason: str) -> None:
        """Add to a list, which may then have several reasons."""
        if new := [name for name in names if name not in self.values.get(key, ())]:
            self.values[key] = [*self.values.get(key, ()), *new]
            self.reasons[key] = "; ".join(filter(None, [self.reasons.get(key), reason]))
