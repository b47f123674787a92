"""The user's own functions and scikit-learn transformers as steps."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from oofstack.core.arrays import Array
from oofstack.core.errors import UserError
from oofstack.core.plugins import check_options, parameters
from oofstack.core.step import Context, Labels, Step
from oofstack.features.columns import is_number, named, visible, with_columns

Shelf = dict[str, Any]
"""Other tables by file name. Steps share one, and its owner fills it before they run."""


def user_step(found: Any, options: Mapping[str, Any], where: str, shelf: Shelf) -> Step:
    options = dict(options)
    tables = options.pop("tables", {})
    if not isinstance(tables, dict):
        raise UserError(f"{where}: write `tables: {{argument: file.csv}}`.")
    if isinstance(found, type):
        columns = None if "columns" in parameters(found) else options.pop("columns", None)
        check_options(found, [*options, *tables], where)
        transformer = Transformer(Bound(found, options, tables, shelf), columns)
        return CrossFitted(transformer.for_labels) if _needs_target(found) else transformer
    sees_target = parameters(found)[1:2] == ["y"]
    check_options(found, [*options, *tables], where, positional=3 if sees_target else 1)
    function = Bound(found, options, tables, shelf)
    return CrossFitted(partial(_function_encoder, function)) if sees_target else Function(function)


def _needs_target(transformer: type) -> bool:
    if not hasattr(transformer, "fit") or not hasattr(transformer, "transform"):
        raise UserError(f"{transformer.__name__} needs `fit` and `transform` to be a step.")
    after_x = list(inspect.signature(transformer.fit).parameters.values())[2:3]
    if after_x and after_x[0].default is inspect.Parameter.empty:
        return after_x[0].kind is after_x[0].POSITIONAL_OR_KEYWORD
    # Some declare `y=None` and need it all the same.
    return transformer.__module__.startswith(
        (
            "sklearn.feature_selection._univariate",
            "sklearn.cross_decomposition",
            "category_encoders",
        )
    )


@dataclass(frozen=True)
class Bound:
    """A function with its options and its other tables."""

    function: Callable[..., Any]
    options: Mapping[str, Any]
    tables: Mapping[str, str]
    shelf: Shelf

    def __call__(self, *arguments: Any) -> Any:
        tables = {name: self.shelf[file].copy() for name, file in self.tables.items()}
        return self.function(*arguments, **self.options, **tables)


def _as_written(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with plain text in place of categories, as users' code expects."""
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), str)).reset_index(drop=True)


def _checked(result: Any, rows: int) -> pd.DataFrame:
    if isinstance(result, pd.Series | dict):
        result = pd.DataFrame(result)
    if not isinstance(result, pd.DataFrame):
        raise UserError(f"it must return a DataFrame, not {type(result).__name__}.")
    if len(result) != rows:
        raise UserError(f"it was given {rows:,} rows and returned {len(result):,}.")
    if result.columns.has_duplicates:
        raise UserError(f"it returned {result.columns[result.columns.duplicated()][0]!r} twice.")
    if result.index.sort_values().equals(pd.RangeIndex(rows)):
        result = result.sort_index()
    return result.rename(columns=str).reset_index(drop=True)


class Function(Step):
    """`function(frame)` returns new or changed columns. It sees train and test together.

    New rows later take the test rows' place, so that counts and group means keep their meaning.
    """

    def __init__(self, function: Bound) -> None:
        self.function = function

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        self.train, self.id = frame.iloc[: context.train_rows], context.id
        return self._run(frame)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        both = pd.concat([self.train, frame], ignore_index=True)
        return self._run(both).iloc[len(self.train) :].set_axis(frame.index)

    def _run(self, frame: pd.DataFrame) -> pd.DataFrame:
        given = _as_written(frame)
        result = _checked(self.function(given.copy()), len(frame))
        if self.id in result and self.id in given and not result[self.id].equals(given[self.id]):
            raise UserError(f"it changed the order of the rows, or their {self.id!r}.")
        changed = [
            name for name in result if name not in given or not result[name].equals(given[name])
        ]
        # A result that repeats the given columns is the whole table: what it lacks was dropped.
        is_whole = len(changed) < result.shape[1]
        kept = frame[[name for name in frame if name in result or not is_whole or name == self.id]]
        return with_columns(kept, {name: result[name].set_axis(frame.index) for name in changed})


Encoder = Callable[[pd.DataFrame], pd.DataFrame]


def _function_encoder(function: Bound, fit: pd.DataFrame, y: Array, context: Context) -> Encoder:
    """`function(fit, y, rows)` learns from `fit` and `y`, and returns new columns for `rows`."""
    return partial(_new_columns, function, fit, y)


def _new_columns(function: Bound, fit: pd.DataFrame, y: Array, rows: pd.DataFrame) -> pd.DataFrame:
    given = _as_written(rows)
    result = _checked(function(_as_written(fit), pd.Series(y, copy=True), given.copy()), len(rows))
    return result[
        [name for name in result if name not in given or not result[name].equals(given[name])]
    ]


class Transformer(Step):
    """Its output is added beside the columns that it read: the named ones, or else all numbers."""

    def __init__(self, make: Bound, columns: Any) -> None:
        self.make, self.columns = make, columns

    def learn(self, frame: pd.DataFrame, context: Context, y: Any = None) -> None:
        numbers = [name for name in visible(frame, context) if is_number(frame[name])]
        self.names = numbers if self.columns is None else named(frame, self.columns)
        self.transformer = self.make()
        if getattr(self.transformer, "random_state", 0) is None:
            self.transformer.random_state = 0
        self.transformer.fit(self._input(frame), *([] if y is None else [y]))

    def for_labels(self, frame: pd.DataFrame, y: Any, context: Context) -> Encoder:
        fitted = Transformer(self.make, self.columns)
        fitted.learn(frame, context, y)
        return fitted.new_columns

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        return with_columns(frame, dict(self.new_columns(frame).set_axis(frame.index).items()))

    def _input(self, frame: pd.DataFrame) -> Any:
        given = _as_written(frame[self.names])
        reads_documents = hasattr(self.transformer, "build_analyzer")
        return given.iloc[:, 0].fillna("") if reads_documents else given

    def new_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        result = self.transformer.transform(self._input(frame))
        if not isinstance(result, pd.DataFrame | pd.Series):
            values = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
            result = pd.DataFrame(values.reshape(len(frame), -1))
            if hasattr(self.transformer, "get_feature_names_out"):
                result.columns = self.transformer.get_feature_names_out()
            result = result.add_prefix(f"{type(self.transformer).__name__}({self.names[0]}…) ")
        return _checked(result, len(frame))


class CrossFitted(Step):
    """No fit row gets values from its own label: each block is encoded by the other blocks."""

    sees_target = True

    def __init__(self, learn: Callable[[pd.DataFrame, Any, Context], Encoder]) -> None:
        self.encoder_from = learn

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        labels: Labels = context.require_labels()
        self.encode = self.encoder_from(frame, labels.y, context)
        self.names = list(self.encode(frame.iloc[:50]))
        parts = [
            self.encoder_from(frame.iloc[fit], labels.y[fit], context)(frame.iloc[rows]).set_axis(
                rows
            )
            for fit, rows in labels.blocks.splits()
        ]
        crossed = pd.concat(parts or [pd.DataFrame()]).reindex(range(len(frame)))
        return self._joined(frame, crossed)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._joined(frame, self.encode(frame))

    def _joined(self, frame: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
        return with_columns(
            frame, dict(new.reindex(columns=self.names).set_axis(frame.index).items())
        )
