"""A fold's columns as the float32 matrix that a family of learners needs."""

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


class Levels:
    """Renumbers a category's commonest levels from 1. Blank, rare and unseen levels share 0."""

    def __init__(self, column: pd.Series, most: int, least_rows: int = 2) -> None:
        counts = np.bincount(column.cat.codes.to_numpy(int) + 1)[1:]
        common = np.argsort(-counts, kind="stable")[:most]
        common = common[counts[common] >= least_rows]
        self.count = len(common) + 1
        self.new_code = np.zeros(common.max(initial=-1) + 2, np.int32)
        self.new_code[common] = np.arange(1, self.count)

    def __call__(self, column: pd.Series) -> Array:
        # Both a blank's -1 and codes past the table land on its last entry, which is 0.
        return self.new_code[column.cat.codes.to_numpy(int).clip(max=len(self.new_code) - 1)]


class AsCategories:
    """Turns these columns into categories, commonest first, where they hold numbers."""

    def __init__(self, x: pd.DataFrame) -> None:
        self.levels = {name: x[name].value_counts().index for name in x if not is_category(x[name])}

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        x = x.copy(deep=False)
        for name, levels in self.levels.items():
            x[name] = pd.Categorical.from_codes(levels.get_indexer(x[name]), levels)
        return x


class Ordinal:
    """For trees: numbers as they are, NaN included, and each category as one column of codes."""

    def __init__(self, x: pd.DataFrame, most_levels: int = 250) -> None:
        self.names = list(x)
        self.levels = {name: Levels(x[name], most_levels) for name in x if is_category(x[name])}
        self.categories = [self.names.index(name) for name in self.levels]

    def __call__(self, x: pd.DataFrame) -> Array:
        matrix = np.empty((len(x), len(self.names)), np.float32, order="F")
        for position, name in enumerate(self.names):
            matrix[:, position] = self.levels[name](x[name]) if name in self.levels else x[name]
        return matrix


class Dense:
    """For distances and gradients: scaled numbers, flags for blanks, and one-hot categories.

    With `pieces`, each number also comes as that many ramps between its quantiles, from which a
    linear layer can build any curve.
    """

    MOST_CELLS = 100_000_000

    def __init__(self, x: pd.DataFrame, pieces: int = 0, most_levels: int = 40) -> None:
        room = min(self.MOST_CELLS // len(x), 1000) // x.shape[1]
        pieces = min(pieces, room - 1)
        most_levels = min(most_levels, max(room, 4) * 4)
        self.levels = {name: Levels(x[name], most_levels) for name in x if is_category(x[name])}
        self.numbers = [name for name in x if name not in self.levels]
        values = x[self.numbers].iloc[sample_rows(len(x), 20_000)].to_numpy(float, copy=True)
        blank = np.isnan(values)
        self.flagged = np.flatnonzero(blank.any(axis=0))
        values[:, blank.all(axis=0)] = 0
        self.fill = np.nanmedian(values, axis=0)
        values = np.where(np.isnan(values), self.fill, values)
        # Beyond these, a few wild values would set the scale for all the rest.
        low, high = np.quantile(values, [0.002, 0.998], axis=0, method="nearest")
        core = np.where(low < high, values.clip(low, high), values)
        self.centre = core.mean(axis=0)
        self.spread = core.std(axis=0)
        self.spread[self.spread == 0] = 1
        self.spread[((values == 0) | (values == 1)).all(axis=0)] = 0.5
        self._place_ramps(values, pieces)
        one_hot = sum(levels.count for levels in self.levels.values())
        self.width = len(self.numbers) + len(self.ramp_of) + len(self.flagged) + one_hot

    def _place_ramps(self, values: Array, pieces: int) -> None:
        ramps = []
        for position in range(values.shape[1] if pieces > 1 else 0):
            marks = np.linspace(0.005, 0.995, pieces + 1)
            knots = np.unique(np.quantile(values[:, position], marks, method="nearest"))
            knots = (knots - self.centre[position]) / self.spread[position]
            if len(knots) > 2:
                ramps += [(position, *ends) for ends in zip(knots, np.diff(knots), strict=False)]
        table = np.array(ramps, np.float32).reshape(-1, 3)
        self.ramp_of = table[:, 0].astype(int)
        self.ramp_start, self.ramp_length = table.T[1:]

    def __call__(self, x: pd.DataFrame) -> Array:
        values = x[self.numbers].to_numpy(float)
        blank = np.isnan(values)
        scaled = (np.where(blank, self.fill, values) - self.centre) / self.spread
        scaled = scaled.clip(-1e6, 1e6).astype(np.float32)
        ramps = (scaled[:, self.ramp_of] - self.ramp_start) / self.ramp_length.clip(1e-12)
        parts = [scaled.clip(-6, 6), ramps.clip(0, 1) - 0.5, blank[:, self.flagged]]
        for name, levels in self.levels.items():
            parts.append(levels(x[name])[:, None] == np.arange(levels.count))
        return np.ascontiguousarray(np.hstack(parts, dtype=np.float32))


class Tamed:
    """For distances: as `Dense`, with long-tailed amounts such as counts in logarithms."""

    def __init__(self, x: pd.DataFrame, pieces: int = 0) -> None:
        sample = x.iloc[sample_rows(len(x), 20_000)].select_dtypes("number").astype(float)
        amounts = sample.loc[:, (sample.min() >= 0) & (sample.skew() > 1.5)]
        self.units = amounts[amounts > 0].quantile(0.25).to_dict() if amounts.shape[1] else {}
        self.dense = Dense(self._in_logarithms(x), pieces)
        self.origin = (-self.dense.centre / self.dense.spread).clip(-6, 6)
        self.origin = np.pad(self.origin, (0, self.dense.width - len(self.origin)))
        """Where a row of zeros lies."""

    def _in_logarithms(self, x: pd.DataFrame) -> pd.DataFrame:
        names = list(self.units)
        logs = np.arcsinh(x[names].to_numpy(float) / list(self.units.values()))
        return pd.concat([x.drop(columns=names), pd.DataFrame(logs, x.index, names)], axis=1)

    def __call__(self, x: pd.DataFrame) -> Array:
        return self.dense(self._in_logarithms(x))


class Separate:
    """For learners that embed each column: scaled numbers with flags for blanks, and codes."""

    def __init__(self, x: pd.DataFrame, most_levels: int) -> None:
        self.levels = {name: Levels(x[name], most_levels) for name in x if is_category(x[name])}
        self.names = [name for name in x if name not in self.levels]
        self.tamed = Tamed(x[self.names]) if self.names else None

    def numbers(self, x: pd.DataFrame) -> Array:
        return self.tamed(x[self.names]) if self.tamed else np.empty((len(x), 0), np.float32)

    def codes(self, x: pd.DataFrame) -> Array:
        codes = [levels(x[name]) for name, levels in self.levels.items()]
        return np.array(codes, np.int32).reshape(len(codes), len(x)).T
