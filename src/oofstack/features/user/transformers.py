"""Classes with `fit` and `transform` as steps."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError
from oofstack.features.columns import is_number, named, visible, with_columns
from oofstack.features.user.handover import Bound, Encoder, as_written, checked
from oofstack.training.step import Context, Step


def needs_target(transformer: type) -> bool:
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
        given = as_written(frame[self.names])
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
        return checked(result, len(frame))
