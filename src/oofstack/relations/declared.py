"""Relations and aggregates as params.yaml states them."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from oofstack.settings.fields import Between, Entries, Many, Section, Text, as_list

Statistic = Literal[
    "count",
    "sum",
    "mean",
    "std",
    "min",
    "max",
    "first",
    "last",
    "distinct",
    "since_first",
    "since_last",
]
Key = Entries[Text] | Many[Text]
Window = Annotated[float, Between(1e-9, 1e18)]


def key_columns(key: Any) -> dict[str, str]:
    """Each of our columns, with the table's."""
    pairs = key.items() if isinstance(key, dict) else ((name, name) for name in as_list(key))
    return {str(ours): str(theirs) for ours, theirs in pairs}


def stem(file: str) -> str:
    return PurePosixPath(file).name.partition(".")[0]


@dataclass(frozen=True)
class Hop(Section):
    """A lookup of a child table."""

    table: Many[Text]
    key: Key


@dataclass(frozen=True)
class Summary(Section):
    """One aggregate of a child table."""

    stat: Statistic
    of: Text | None = None
    where: Entries[Many[Text]] = field(default_factory=dict)
    window: Window | None = None

    def title(self, unit: str) -> str:
        what = self.stat.replace("since_", f"{unit or 'time'} since ")
        tests = [f"{n} = {' or '.join(map(str, as_list(v)))}" for n, v in self.where.items()]
        return (
            f"{what}{f' of {self.of}' if self.of is not None else ''}"
            f"{' where ' * bool(tests)}{' and '.join(tests)}"
            f"{f', last {self.window:g} {unit}'.rstrip() if self.window else ''}"
        )
