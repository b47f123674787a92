"""Texts as sparse TF-IDF of their words, word pairs and runs of characters.

Terms are hashed in NumPy, which is several times as quick as scikit-learn's loop over them.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oofstack.common.arrays import Array
from oofstack.common.keys import MIX, fingerprints

BITS = 21
TEXTS_AT_ONCE = 2000
Hashes = Iterator[tuple[Array, Array]]
"""Terms' hashes, each with the number of its text."""


def words(texts: pa.Array) -> Hashes:
    spaced = pc.replace_substring_regex(texts, r"([^\pL\pN\s])", r" \1 ")
    lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))
    yield from _runs(fingerprints(lists.flatten().to_pandas()), pc.list_value_length(lists), 1, 2)


def characters(texts: pa.Array) -> Hashes:
    padded = [f" {' '.join(text.split())} ".encode() for text in texts.to_pylist()]
    letters = np.frombuffer(b"".join(padded), np.uint8).astype(np.uint64)
    yield from _runs(letters, list(map(len, padded)), 3, 5)


def _runs(items: Array, lengths: Any, shortest: int, longest: int) -> Hashes:
    text = np.repeat(np.arange(len(lengths), dtype=np.int32), np.asarray(lengths))
    hashes = items * MIX
    for length in range(1, longest + 1):
        if length >= shortest:
            within = text[: len(hashes)] == text[length - 1 :]
            yield hashes[within], text[length - 1 :][within]
        hashes = ((hashes[:-1] ^ (hashes[:-1] >> np.uint64(29))) + items[length:]) * MIX


class Tfidf:
    """Of the terms in two texts or more. `reach` is how many of a text's characters count."""

    def __init__(self, terms: Callable[[pa.Array], Hashes], most: int, reach: int) -> None:
        self.terms = terms
        self.most = most
        self.reach = reach

    def fit(self, column: pd.Series) -> Any:
        counts = self._counts(column)
        texts = np.bincount(counts.indices, minlength=counts.shape[1])
        common = np.flatnonzero(texts > 1)
        self.kept = np.sort(common[np.argsort(-texts[common], kind="stable")[: self.most]])
        self.kept = self.kept.astype(np.int32)
        self.rarity = (1 + np.log((1 + len(column)) / (1 + texts[self.kept]))).astype(np.float32)
        return self._weighed(counts)

    def __call__(self, column: pd.Series) -> Any:
        return self._weighed(self._counts(column))

    def _weighed(self, counts: Any) -> Any:
        matrix = counts[:, self.kept]
        matrix.data = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
        lengths = np.sqrt(matrix.power(2).sum(axis=1))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix

    def _counts(self, column: pd.Series) -> Any:
        from scipy import sparse

        texts = column.astype(str).fillna("").str.slice(0, self.reach).str.lower()
        parts = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            some = pa.array(texts.iloc[start : start + TEXTS_AT_ONCE].tolist(), pa.large_string())
            hashes, rows = map(np.concatenate, zip(*self.terms(some), strict=True))
            cells = (rows.astype(np.int64) << BITS) + (hashes >> np.uint64(64 - BITS)).astype(
                np.int64
            )
            cells, counts = np.unique(cells, return_counts=True)
            ends = np.searchsorted(cells, np.arange(len(some) + 1) << BITS).astype(np.int32)
            places = (cells % 2**BITS).astype(np.int32)
            parts.append(
                sparse.csr_array((counts.astype(np.float32), places, ends), (len(some), 2**BITS))
            )
        return sparse.vstack(parts, "csr")
