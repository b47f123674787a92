"""Plain functions and scikit-learn transformers as steps."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError, blaming, require_choice
from oofstack.features.columns import is_number, named, visible
from oofstack.settings.fields import as_list
from oofstack.settings.plugins import check_options, parameters
from oofstack.training.alignment import require_distinct_names
from oofstack.training.step import Columns, Context, Sees, Step


def adapt(found: Any, options: Mapping[str, Any], where: str) -> Step:
    """`sees:` declares what it sees of the target. Without, its signature or its tags do."""
    if isinstance(found, type):
        return Transformer(found, options, where)
    takes_y = parameters(found)[1:2] == ["y"]
    sees = options.get("sees", "labels" if takes_y else "nothing")
    return (Function if sees == "nothing" else LabelFunction)(found, options, where)


class Adapter(Step):
    """Takes the options that are ours, unless the user's code has one of that name."""

    replaces = True
    own_options: tuple[str, ...] = ("sees", "files", "pretrained")
    arguments = 0
    """How many the engine passes ahead of the options."""

    def __init__(self, code: Callable[..., Any], options: Mapping[str, Any], where: str) -> None:
        self.code: Any = code
        own = {"tables", *(name for name in self.own_options if name not in parameters(code))}
        self.options = {name: value for name, value in options.items() if name not in own}
        self.declared = {name: value for name, value in options.items() if name in own}
        self.table_arguments = self.declared.get("tables", {})
        if not isinstance(self.table_arguments, dict):
            raise UserError(f"{where}: write `tables: {{argument: file.csv}}`.")
        self.tables = list(map(str, self.table_arguments.values()))
        self.files = list(map(str, as_list(self.declared.get("files"))))
        self.pretrained = list(map(str, as_list(self.declared.get("pretrained"))))
        self.sees = self.declared.get("sees", self.sees)
        require_choice(self.sees, get_args(Sees), "value", f"{where}.sees")
        check_options(code, [*self.options, *self.table_arguments], where, self.arguments)

    def call(self, *arguments: Any) -> Any:
        tables = {name: self.table(str(file)) for name, file in self.table_arguments.items()}
        return self.code(*arguments, **self.options, **tables)


class Function(Adapter):
    """`function(frame)` returns new or changed columns. It sees train and test together."""

    beside_training_rows = True
    arguments = 1

    def transform(self, rows: pd.DataFrame) -> Columns:
        given = list(rows)
        result = self.call(rows)
        if not isinstance(result, pd.DataFrame) or len(set(result) & set(given)) <= len(given) / 2:
            return result
        require_distinct_names(result)
        # Most of the given columns stand for the whole table, whatever their values.
        return dict(result.items()) | {name: None for name in given if name not in result}


class LabelFunction(Adapter):
    """`function(fit, y, rows)` learns from `fit` and `y`, and returns columns for `rows`."""

    sees: Sees = "labels"
    arguments = 3

    def learn(self, rows: pd.DataFrame, y: pd.Series) -> None:
        self.rows = rows
        self.y = y

    def transform(self, rows: pd.DataFrame) -> Columns:
        return self.call(self.rows.copy(), self.y.copy(), rows)


class Transformer(Adapter):
    """Its output is added beside the columns that it read: the named ones, or else all numbers."""

    own_options = (*Adapter.own_options, "columns")

    def __init__(self, code: type, options: Mapping[str, Any], where: str) -> None:
        if not hasattr(code, "fit") or not hasattr(code, "transform"):
            raise UserError(f"{where}: {code.__name__} needs `fit` and `transform` to be a step.")
        super().__init__(code, options, where)
        with blaming(where):
            if "sees" not in self.declared and self._needs_target():
                self.sees = "labels"

    def _needs_target(self) -> bool:
        after_x = list(inspect.signature(self.code.fit).parameters.values())[2:3]
        if any(y.default is y.empty and y.kind is y.POSITIONAL_OR_KEYWORD for y in after_x):
            return True
        if hasattr(self.code, "get_support") and {"score_func", "estimator"} & set(
            parameters(self.code)
        ):
            return True  # scikit-learn's selectors leave it to what they wrap.
        if self.tables or not hasattr(self.code, "__sklearn_tags__"):
            return False
        return bool(self.call().__sklearn_tags__().target_tags.required)

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        numbers = [name for name in visible(frame, context) if is_number(frame[name])]
        columns = self.declared.get("columns")
        self.names = numbers if columns is None else named(frame, columns)
        if self.sees == "nothing":
            self._fit_new(self.encode(frame))

    def encode(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[self.names]

    def learn(self, rows: pd.DataFrame, y: pd.Series) -> None:
        self._fit_new(rows, y.to_numpy())

    def _fit_new(self, rows: pd.DataFrame, *y: Any) -> None:
        self.transformer = self.call()
        if getattr(self.transformer, "random_state", 0) is None:
            self.transformer.random_state = 0
        self.transformer.fit(self._input(rows), *y)

    def _input(self, rows: pd.DataFrame) -> Any:
        reads_documents = hasattr(self.transformer, "build_analyzer")
        return rows.iloc[:, 0].fillna("") if reads_documents else rows.copy()

    def transform(self, rows: pd.DataFrame) -> Columns:
        result = self.transformer.transform(self._input(rows))
        if isinstance(result, pd.DataFrame | pd.Series):
            return result
        values = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
        result = pd.DataFrame(values.reshape(len(rows), -1))
        if hasattr(self.transformer, "get_feature_names_out"):
            result.columns = self.transformer.get_feature_names_out()
        return result.add_prefix(f"{type(self.transformer).__name__}({self.names[0]}…) ")
