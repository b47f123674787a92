"""Values by key, and the target as numbers to average."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.training.step import Labels

MOST_CLASSES = 6


class Lookup:
    """Values by key, with a last row for keys that were never seen."""

    def __init__(self, keys: Array, values: Array, unseen: Array | float) -> None:
        self.keys = keys
        self.values = np.concatenate([values, np.broadcast_to(unseen, (1, *values.shape[1:]))])
        self.values = self.values.astype(np.float32)

    def __call__(self, keys: Array) -> Array:
        return np.asarray(self.values[pd.Index(self.keys).get_indexer(keys)])


def count_lookup(keys: Array) -> Lookup:
    """Unseen keys count as one, so only the repeated ones need keeping."""
    codes, distinct = pd.factorize(keys)
    counts = np.bincount(codes)
    return Lookup(distinct[counts > 1], counts[counts > 1], 1)


def title(names: Sequence[str]) -> str:
    return " & ".join(names) if len(names) <= 3 else "whole row"


class TargetColumns:
    """The target itself, or for several classes the indicators of the commonest."""

    def __init__(self, labels: Labels) -> None:
        self.suffixes = [""]
        self.classes: Array | None = None
        self.centre = 0.0
        self.unit = 1.0
        mean = labels.y.mean()
        spread = labels.y.std()
        if labels.target.kind == "multiclass":
            self.classes = np.argsort(-np.bincount(labels.y), kind="stable")[:MOST_CLASSES]
            self.suffixes = [f" [{labels.target.classes[code]}]" for code in self.classes.tolist()]
        elif spread and not (1e-3 < spread < 1e12 and abs(mean) < 1e3 * spread):
            # Learners hold columns as float32, in which these means would all look alike.
            self.centre = mean
            self.unit = spread

    def __call__(self, y: pd.Series | Array) -> Array:
        """(rows, columns)."""
        column = np.asarray(y)[:, None]
        if self.classes is not None:
            return (column == self.classes).astype(float)
        return (column - self.centre) / self.unit

    def named(self, stem: str, values: Array) -> dict[str, Array]:
        values = values.reshape(len(values), -1).astype(np.float32, copy=False)
        return {f"{stem}{suffix}": values[:, at] for at, suffix in enumerate(self.suffixes)}
