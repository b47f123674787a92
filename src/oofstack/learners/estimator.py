"""A scikit-learn estimator as a learner."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows, to_probabilities
from oofstack.common.errors import UserError
from oofstack.learners.class_weights import class_weights
from oofstack.learners.encoding import Dense, Levels, is_category
from oofstack.learners.standard import Freedom, Standardised
from oofstack.settings.plugins import parameters
from oofstack.training.learner import Fold, Part

Encoder = Callable[[pd.DataFrame], Array]


class Estimator(Standardised):
    """Subclasses give `kinds`, and may change the encoding or the settings."""

    libraries: Sequence[str] = ("sklearn.base",)
    own_parameters: tuple[str, ...] = ("max_rows",)
    """Parameters of ours, which the estimator never sees."""

    def kinds(self) -> tuple[Any, Any]:
        """The classifier and the regressor."""
        raise NotImplementedError

    def encoder(self, fold: Fold) -> Encoder:
        return Dense(fold.fit.x)

    def build(self, fold: Fold, **settings: Any) -> Any:
        """`settings` are proposals: the user's parameters win, and unknown ones are dropped."""
        kind = self.kinds()[not fold.target.has_probabilities]
        proposed = {**settings, **self.params}
        proposed["random_state"] = fold.seed_from(self.params.get("random_state"))
        if isinstance(proposed.get("class_weight"), dict):
            weights = class_weights(proposed["class_weight"], fold)
            proposed["class_weight"] = dict(enumerate(weights[code] for code in self.classes))
        return kind(**{name: proposed[name] for name in parameters(kind) if name in proposed})

    def fit_standardised(self, fold: Fold) -> None:
        rows = len(fold.fit.y)
        used = sample_rows(rows, self.params.get("max_rows") or rows, fold.seed)
        part = fold.fit.take(used)
        y = part.y
        if fold.target.has_probabilities:
            self.classes, y = np.unique(y, return_inverse=True)
        self.target = fold.target
        self.encode = self.encoder(fold)
        self.model = self.build(fold)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sampled = replace(fold, fit=part, structure=fold.structure.take(used))
            self.train(self.encode(part.x), y, part, sampled)

    def train(self, matrix: Array, y: Array, part: Part, fold: Fold) -> None:
        """`fold` holds the rows that were sampled."""
        if part.weight is None:
            self.model.fit(matrix, y)
        elif "sample_weight" in parameters(self.model.fit):
            self.model.fit(matrix, y, sample_weight=part.weight)
        elif (steps := getattr(self.model, "steps", ())) and "sample_weight" in parameters(
            steps[-1][1].fit
        ):
            self.model.fit(matrix, y, **{f"{steps[-1][0]}__sample_weight": part.weight})
        else:
            raise UserError(f"{type(self.model).__name__} cannot weigh rows.")

    def probabilities(self, matrix: Array) -> Array:
        """A column for each class that the fit rows had."""
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict_proba(matrix))
        if not hasattr(self.model, "decision_function"):
            raise UserError(f"{type(self.model).__name__} gives no class probabilities.")
        margins = self.model.decision_function(matrix).reshape(len(matrix), -1)
        return to_probabilities(
            np.hstack([0 * margins, margins]) if margins.shape[1] == 1 else margins
        )

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        if not self.target.has_probabilities:
            return np.asarray(self.model.predict(self.encode(x)))
        every_class = np.zeros((len(x), len(self.target.classes)))
        every_class[:, self.classes] = self.probabilities(self.encode(x))
        return every_class

    def parameter_names(self) -> Sequence[str] | None:
        return [*self.own_parameters, *(name for kind in self.kinds() for name in parameters(kind))]


def softened(shares: Array, votes: int) -> Array:
    """No class is impossible just because none of a few voters chose it."""
    return (shares * votes + 0.5 / shares.shape[1]) / (votes + 0.5)


class Filled:
    """Numbers unscaled and with blanks filled, and categories one-hot."""

    def __init__(self, x: pd.DataFrame) -> None:
        self.levels = {name: Levels(x[name], 40) for name in x if is_category(x[name])}
        self.medians = x.drop(columns=list(self.levels)).median().fillna(0)

    def __call__(self, x: pd.DataFrame) -> Array:
        numbers = x[self.medians.index].to_numpy(float)
        parts = [np.where(np.isnan(numbers), self.medians.to_numpy(float), numbers)]
        parts += [
            code(x[name])[:, None] == np.arange(code.count) for name, code in self.levels.items()
        ]
        return np.hstack(parts)


class Imported(Estimator):
    """Any estimator class, or a function that returns an estimator, by its import path."""

    own_parameters = ("as_frame",)

    def __init__(self, kind: Callable[..., Any], /, **params: Any) -> None:
        self.kind = kind
        self.params = params

    def freedom(self) -> Freedom:
        """Any of its parameters, or their defaults, may be in the target's unit."""
        return "as_is"

    def encoder(self, fold: Fold) -> Encoder:
        return copy.copy if self.params.get("as_frame") else Filled(fold.fit.x)

    def build(self, fold: Fold, **settings: Any) -> Any:
        model = self.kind(**{n: v for n, v in self.params.items() if n not in self.own_parameters})
        if not fold.target.has_probabilities and hasattr(model, "predict_proba"):
            raise UserError(f"{type(model).__name__} is a classifier, and the target is a number.")
        present = model.get_params() if hasattr(model, "get_params") else {}
        seeds = {
            name: fold.seed_from(value)
            for name, value in present.items()
            if name.endswith("random_state") and isinstance(value, int | None)
        }
        # Folds already have a core each, and LightGBM would start a thread on every one.
        threads = {
            n: 1 for n, value in present.items() if n.endswith("n_jobs") and value in (None, -1)
        }
        return model.set_params(**seeds, **threads) if seeds or threads else model

    def parameter_names(self) -> Sequence[str] | None:
        names = parameters(self.kind)
        return None if {"kwargs", "params"} & set(names) else [*self.own_parameters, *names]
