"""How much each training row counts in the metric."""

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, require_choice
from oofstack.data.labels import identity
from oofstack.settings.plugins import load
from oofstack.settings.sections import DataSettings

TRUTHS = {"true": "1", "false": "0"}


def row_weights(settings: DataSettings, train: pd.DataFrame, counted: Array | None) -> Array | None:
    """`counted` says which rows the metric itself counts, if not all. The weights' mean is 1."""
    if settings.weight is None and (counted is None or counted.all()):
        return None
    weights = (
        _declared(settings.weight, settings, train) if settings.weight else np.ones(len(train))
    )
    weights = weights if counted is None else weights * counted
    if not weights.any():
        raise UserError("no training row counts in the metric. Check data.weight and the target.")
    return np.asarray(weights / weights.mean())


def _declared(name: str, settings: DataSettings, train: pd.DataFrame) -> Array:
    if name not in train and "." in name:
        function = load(name, "data.weight")
        with blaming(f"data.weight: {name}"):
            given = function(train.copy())
            weights = np.asarray(pd.Series(given, train.index), float)
    else:
        require_choice(name, list(train), "column", "data.weight")
        weights = (
            _by_value(train[name], settings.weights)
            if settings.weights
            else pd.to_numeric(train[name], errors="coerce").to_numpy(float)
        )
    if (odd := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise UserError(
            f"data.weight: {name!r} is no number from 0 up in training row {odd.argmax() + 1:,}."
        )
    return np.asarray(weights)


def _by_value(column: pd.Series, weights: dict[str, float]) -> Array:
    """Values that are not listed count once."""

    def spelt(value: object) -> str:
        return TRUTHS.get(str(value).lower(), identity(str(value).removesuffix(" 00:00:00")))

    codes, values = pd.factorize(column, use_na_sentinel=False)
    present = list(map(spelt, values))
    for value in weights:
        require_choice(spelt(value), present, f"value of {column.name!r}", "data.weights")
    given = {spelt(value): weight for value, weight in weights.items()}
    return np.array([given.get(value, 1.0) for value in present])[codes]
