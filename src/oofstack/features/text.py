"""Free text: its commonest terms as columns, and a linear model over all of them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.features.columns import ColumnStep, Count, Names, is_prose, room
from oofstack.features.lookups import TargetColumns
from oofstack.training.step import Columns, Context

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

    libraries = ("sklearn",)

    def __init__(self, columns: Names = None, terms: Count = 250) -> None:
        self.columns = columns
        self.terms = terms

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        names = self.choose(frame, context, is_prose)
        each = max(1, room(frame, self.terms) // max(len(names), 1))
        self.vectorisers = {name: _vectoriser(frame[name], max_features=each) for name in names}

    def transform(self, frame: pd.DataFrame) -> Columns:
        new = {}
        for name, vectoriser in self.vectorisers.items():
            documents = _documents(frame[name])
            new[f"{name} characters"] = documents.str.len()
            new[f"{name} words"] = documents.str.count(r"\S+")
            terms = (f"{name} has {term}" for term in vectoriser.get_feature_names_out())
            new |= dict(zip(terms, vectoriser.transform(documents).T.toarray(), strict=True))
        return new


class TextModel(ColumnStep):
    """A ridge regression of the target on words and word pairs."""

    sees = "labels"
    screens = True
    libraries = ("sklearn.feature_extraction.text", "sklearn.linear_model")

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.wanted = TargetColumns(context.require_labels())
        self.vectorisers = {
            name: _vectoriser(frame[name], ngram_range=(1, 2), max_features=MOST_TERMS)
            for name in self.choose(frame, context, is_prose)
        }

    def encode(self, frame: pd.DataFrame) -> Any:
        """Every column's terms, side by side."""
        from scipy import sparse

        terms = [each.transform(_documents(frame[name])) for name, each in self.vectorisers.items()]
        return sparse.hstack([sparse.csr_matrix((len(frame), 0), dtype=np.float32), *terms], "csr")

    def learn(self, rows: Any, y: pd.Series) -> None:
        from sklearn.linear_model import Ridge

        self.ridges = {
            name: Ridge(alpha=1.0, solver="sparse_cg", tol=1e-3).fit(terms, self.wanted(y))
            for name, terms in self._by_column(rows)
        }

    def transform(self, rows: Any) -> Columns:
        new: dict[str, Array] = {}
        for name, terms in self._by_column(rows):
            new |= self.wanted.named(f"{name} text model", self.ridges[name].predict(terms))
        return new

    def _by_column(self, rows: Any) -> Iterator[tuple[str, Any]]:
        ends = np.cumsum([0, *(len(each.vocabulary_) for each in self.vectorisers.values())])
        for name, (start, end) in zip(self.vectorisers, pairwise(ends), strict=True):
            yield name, rows[:, start:end]
