"""Plain functions as steps."""

from functools import partial

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.features.columns import with_columns
from oofstack.features.user.handover import Bound, Encoder, as_written, changed_columns, checked
from oofstack.training.step import Context, Step


class Function(Step):
    """`function(frame)` returns new or changed columns. It sees train and test together.

    New rows later take the test rows' place, so that counts and group means keep their meaning.
    """

    def __init__(self, function: Bound) -> None:
        self.function = function

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.train, self.id = frame.iloc[: context.train_rows], context.id
        new, returned = self._run(frame)
        # Most of the columns, or a mere selection of them, stand for the whole table.
        repeated = len(set(returned) & set(frame))
        is_whole = repeated > frame.shape[1] / 2 or (repeated > 0 and new.columns.empty)
        self.dropped = [n for n in frame if is_whole and n not in returned and n != self.id]
        return with_columns(frame.drop(columns=self.dropped), dict(new.items()))

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        new, _ = self._run(pd.concat([self.train, frame], ignore_index=True))
        new = new.iloc[len(self.train) :].set_axis(frame.index)
        return with_columns(frame.drop(columns=self.dropped), dict(new.items()))

    def _run(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The new and changed columns, and the names of all if a DataFrame came back."""
        given = as_written(frame)
        returned = self.function(given.copy())
        result = checked(returned, len(frame))
        changed = changed_columns(result, given)
        if self.id in changed and self.id in given:
            raise UserError(f"it changed the order of the rows, or their {self.id!r}.")
        names = list(result) if isinstance(returned, pd.DataFrame) else []
        return result[changed].set_axis(frame.index), names


def function_encoder(function: Bound, fit: pd.DataFrame, y: Array, context: Context) -> Encoder:
    """`function(fit, y, rows)` learns from `fit` and `y`, and returns new columns for `rows`."""
    return partial(_new_columns, function, fit, y)


def _new_columns(function: Bound, fit: pd.DataFrame, y: Array, rows: pd.DataFrame) -> pd.DataFrame:
    given = as_written(rows)
    result = checked(function(as_written(fit), pd.Series(y, copy=True), given.copy()), len(rows))
    return result[changed_columns(result, given)]
