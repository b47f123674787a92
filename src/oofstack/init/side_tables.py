"""A download's other tables: the steps that use them, and why any is left unused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from oofstack.data.dataset import Dataset
from oofstack.relations.declared import stem
from oofstack.settings.sections import Settings


@dataclass(frozen=True)
class Explained:
    """A step of params.yaml, with the comment beside it."""

    step: Mapping[str, Any]
    reason: str


@dataclass
class SideTables:
    rows: pd.DataFrame
    """Train's and then test's, with the columns that they look up."""
    joins: list[Explained] = field(default_factory=list)
    aggregates: list[Explained] = field(default_factory=list)
    width: int = 0
    """How many columns the aggregates make."""
    unused: dict[str, str] = field(default_factory=dict)
    """Why, by file."""


def find_side_tables(
    folder: Path, files: Sequence[str], dataset: Dataset, settings: Settings
) -> SideTables:
    """`files` are those that have no other use."""
    rows = pd.concat([dataset.train[list(dataset.test)], dataset.test], ignore_index=True)
    found = SideTables(rows)
    taken = {stem(file): file for file in settings.data.files}
    others = []
    for file in sorted(files, key=lambda name: (".csv" not in name, name)):
        if (first := taken.setdefault(stem(file), file)) == file:
            others.append(file)
        else:
            found.unused[file] = f"it is named like {first}"
    if others:
        from oofstack.init.relations import Relations  # Polars takes a while to import.

        Relations(found, dataset, settings).relate(folder, others)
    return found
