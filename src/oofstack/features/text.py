"""Free text: its commonest terms as columns, and a linear model over all of them."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.features.columns import ColumnStep, is_prose, room, with_columns
from oofstack.features.keys import target_columns
from oofstack.training.step import Context

MOST_DOCUMENTS = 100_000
MOST_TERMS = 50_000


def _documents(column: pd.Series) -> pd.Series:
    return column.astype(str).fillna("")


def _vectoriser(column: pd.Series, **options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    sample = _documents(column.iloc[sample_rows(len(column), MOST_DOCUMENTS)])
    shared = {"sublinear_tf": True, "token_pattern": r"\w+|[^\w\s]", "dtype": np.float32}
    return TfidfVectorizer(**shared, **options).fit(sample)


class Terms(ColumnStep):
    """TF-IDF of the commonest words, with the text's length."""

    def __init__(self, columns: Any = None, terms: int = 250) -> None:
        self.columns, self.terms = columns, terms

    def learn(self, frame: pd.DataFrame, context: Context) -> None:
        names = self.choose(frame, context, is_prose)
        each = max(1, room(frame, self.terms) // max(len(names), 1))
        self.vectorisers = {name: _vectoriser(frame[name], max_features=each) for name in names}

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        new = {}
        for name, vectoriser in self.vectorisers.items():
            documents = _documents(frame[name])
            new[f"{name} characters"] = documents.str.len()
            new[f"{name} words"] = documents.str.count(r"\S+")
            terms = (f"{name} has {term}" for term in vectoriser.get_feature_names_out())
            new |= dict(zip(terms, vectoriser.transform(documents).T.toarray(), strict=True))
        return with_columns(frame, new)


class TextModel(ColumnStep):
    """Cross-fitted ridge regression of the target on words and word pairs."""

    sees_target = True

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        labels, new = context.require_labels(), dict[str, Array]()
        self.suffixes, wanted = target_columns(labels)
        self.models = {}
        for name in self.choose(frame, context, is_prose):
            vectoriser = _vectoriser(frame[name], ngram_range=(1, 2), max_features=MOST_TERMS)
            terms = vectoriser.transform(_documents(frame[name]))
            crossed = np.full(wanted.shape, np.nan, np.float32)
            for fit, rows in labels.blocks.splits():
                crossed[rows] = (
                    _ridge(terms[fit], wanted[fit]).predict(terms[rows]).reshape(len(rows), -1)
                )
            self.models[name] = vectoriser, _ridge(terms, wanted)
            new |= self._named(name, crossed)
        return with_columns(frame, new)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        new: dict[str, Array] = {}
        for name, (vectoriser, model) in self.models.items():
            guess = model.predict(vectoriser.transform(_documents(frame[name])))
            new |= self._named(name, guess.reshape(len(frame), -1).astype(np.float32))
        return with_columns(frame, new)

    def _named(self, name: str, values: Array) -> dict[str, Array]:
        return {f"{name} text model{end}": values[:, at] for at, end in enumerate(self.suffixes)}


def _ridge(terms: Any, wanted: Array) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge(alpha=1.0, solver="sparse_cg", tol=1e-3).fit(terms, wanted)
