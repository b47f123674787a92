"""Grouping rows by the values of one or more columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array

MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(column: pd.Series) -> Array:
    """A 64-bit number for each value, the same in whichever rows and dtype it comes."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan) + 0.0  # Makes -0.0 into 0.0.
        return np.asarray(pd.util.hash_array(np.where(np.isnan(values), np.nan, values)))
    codes, levels = pd.factorize(column)
    hashes = pd.util.hash_array(np.asarray(levels, object), categorize=False)
    return np.asarray(np.append(hashes, MIX)[codes])


class Keys:
    """The key of each row of one frame, for any combination of its columns."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.known: dict[str, Array] = {}

    def __call__(self, names: Sequence[str]) -> Array:
        key = np.zeros(len(self.frame), np.uint64)
        for name in names:
            column = self.known[name] if name in self.known else fingerprints(self.frame[name])
            if len(names) <= 3:
                self.known[name] = column
            key = key * MIX + column
        return key
