"""A linear model on all the words and characters of the text columns, and on the other columns."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, to_probabilities
from oofstack.learners.encoding import Dense, Levels, is_category
from oofstack.learners.rounds import loss_of
from oofstack.learners.standard import Standardised
from oofstack.learners.terms import Tfidf, characters, words
from oofstack.training.learner import Fold

MOST_WEIGHTS = 2_000_000
MOST_CHARACTERS = 20_000_000
"""Of one column. Past this, runs of characters come from the start of each text."""
LEAST_WORDS = 2.5
PENALTIES = 40 / 2.5 ** np.arange(9)


class Words(Standardised):
    """Each round has a lighter penalty than the last, so the folds choose the penalty."""

    libraries = ("sklearn.linear_model",)
    stops_early = True
    stops_on_held_out = True
    defaults = {
        "terms": 1.0,
        "characters": 1.0,
        "levels": 0.5,
        "numbers": 1.5,
        "pieces": 4,
        "rounds": 9,
    }
    space = {name: {"low": 0.1, "high": 4.0, "log": True} for name in ("levels", "numbers")}

    def fit_standardised(self, fold: Fold) -> None:
        self.target = fold.target
        matrix = self._fit_columns(fold.fit.x)
        stop = fold.stop and self._matrix(fold.stop.x)
        model = self._model()
        self.path: list[tuple[Array, Array]] = []
        curve: list[float] = []
        for penalty in PENALTIES[: fold.rounds or self.params["rounds"]]:
            model.set_params(
                **{"C": 4 / penalty} if self.target.has_probabilities else {"alpha": penalty}
            )
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model.fit(matrix, fold.fit.y, sample_weight=fold.fit.weight)
            self.classes = getattr(model, "classes_", None)
            self.path.append(
                (np.atleast_2d(model.coef_).T.astype(np.float32), np.copy(model.intercept_))
            )
            if fold.stop is not None:
                curve.append(loss_of(fold, fold.stop.y, self._predict(stop, len(self.path))))
                if len(curve) - np.argmin(curve) > 1:
                    break
        self.curve = curve

    def _model(self) -> Any:
        from sklearn.linear_model import LogisticRegression, Ridge

        if self.target.has_probabilities:
            return LogisticRegression(solver="newton-cg", warm_start=True, tol=2e-4, max_iter=20)
        return Ridge(solver="sparse_cg", tol=1e-3, max_iter=200)

    def _fit_columns(self, x: pd.DataFrame) -> Any:
        categories = [name for name in x if is_category(x[name])]
        texts = [name for name in categories if _has_words(x[name])]
        most = MOST_WEIGHTS // (10 * self.target.width * max(len(texts), 1)) + 1000
        reach = max(MOST_CHARACTERS // len(x), 30)
        kinds = {"terms": (words, 20 * reach), "characters": (characters, reach)}
        self.texts = [
            (name, self.params[weight], Tfidf(terms, most, length))
            for name in texts
            for weight, (terms, length) in kinds.items()
            if self.params[weight]
        ]
        self.levels = {name: Levels(x[name], most) for name in categories}
        numbers = x.drop(columns=categories)
        self.dense = Dense(numbers, self.params["pieces"]) if numbers.shape[1] else None
        return self._beside([weight * each.fit(x[name]) for name, weight, each in self.texts], x)

    def _matrix(self, x: pd.DataFrame) -> Any:
        return self._beside([weight * each(x[name]) for name, weight, each in self.texts], x)

    def _beside(self, parts: list[Any], x: pd.DataFrame) -> Any:
        """Together the numbers weigh about as much as one text, however many they are."""
        from scipy import sparse

        ones = np.full(len(x), self.params["levels"], np.float32)
        for name, levels in self.levels.items():
            parts.append(
                sparse.csr_array(
                    (ones, levels(x[name]), np.arange(len(x) + 1)), (len(x), levels.count)
                )
            )
        if self.dense:
            weight = self.params["numbers"] / max(len(self.dense.numbers), 9) ** 0.5
            parts.append(sparse.csr_array(self.dense(x) * np.float32(weight)))
        return sparse.hstack(parts, "csr", np.float32)

    def _predict(self, matrix: Any, rounds: int | None) -> Array:
        weights, bias = self.path[:rounds][-1]
        margins = matrix @ weights + bias
        if self.classes is None:
            return np.asarray(margins)
        found = to_probabilities(
            np.hstack([0 * margins, margins]) if len(self.classes) == 2 else margins
        )
        every_class = np.zeros((len(found), len(self.target.classes)))
        every_class[:, self.classes] = found
        return every_class

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        return self._predict(self._matrix(x), self.rounds)

    def parameter_names(self) -> Sequence[str]:
        return ()


def _has_words(column: pd.Series) -> bool:
    some = column.iloc[:: len(column) // 1000 + 1].dropna().astype(str).drop_duplicates()
    return len(some) > 20 and bool(some.str.count(r"\S+").mean() >= LEAST_WORDS)
