"""Columns that are there in validation and gone in test. A model on them flatters its CV score."""

from collections.abc import Iterable

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError

LEAST_ROWS = 20
MOST_DIFFERENCE = 0.4
FILLERS = (0, -1, -99, -999, -9999)
"""What people write in place of a blank."""


def is_rarer_in_test(train: Array, test: Array, least_difference: float = 0) -> bool:
    """Whether a mask holds less than half as often in test, and not by chance."""
    share = train.mean()
    missed = share * len(test) - test.sum()
    is_sure = missed > 2.5 and missed**2 > 16 * len(test) * share * (1 - share)
    return bool(is_sure and missed > len(test) * max(0.6 * share, least_difference))


def require_filled_in_test(
    held_out: pd.DataFrame, test: pd.DataFrame, names: Iterable[str]
) -> None:
    if min(len(held_out), len(test)) < LEAST_ROWS:
        return
    for name in names:
        blank = held_out[name].isna().mean(), test[name].isna().mean()
        if blank[1] - blank[0] > MOST_DIFFERENCE:
            raise _refusal(name, "blank", *blank)
        if test[name].dtype.kind != "f" or held_out[name].nunique() < LEAST_ROWS:
            continue
        # A column of few values, such as a year, may well be constant in test.
        usual = test[name].mode().max()
        same = (held_out[name] == usual).mean(), (test[name] == usual).mean()
        if same[1] - same[0] > (MOST_DIFFERENCE if usual in FILLERS else 0.9):
            raise _refusal(name, f"{usual:g}", *same)


def _refusal(name: str, value: str, held_out: float, test: float) -> UserError:
    return UserError(
        f"the column {name!r} is {value} in {test:.0%} of the test rows and {held_out:.0%} of the "
        "held-out rows, so the CV score would not hold. Drop it, or make it as it will be in "
        "test. To train all the same, set `trust: true` on the model."
    )
