"""Matching rows by a key of one or more columns, whatever its type and spelling on each side."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl

from oofstack.common.arrays import Array
from oofstack.relations.reading import is_text


def spelt(values: pl.Series) -> pl.Series:
    """As text, with 7.0 as 7 and midnight as the bare date."""
    if is_text(values):
        return values.cast(pl.String)
    return values.cast(pl.String).str.replace(r"\.0$| 00:00:00(\.0+)?$", "")


def folded(text: pl.Series) -> pl.Series:
    """Without what spreadsheets and people change: case, and zeros round a number."""
    return text.str.to_lowercase().str.replace(r"^0*(\d+)(?:\.0*)?$", "$1")


def needs_folding(ours: pl.Series, theirs: pl.Series) -> bool:
    """Of distinct texts. Where both sides tell `aB` from `Ab`, the case means something."""
    mine, their = folded(ours), folded(theirs)
    if mine.n_unique() < len(mine) and their.n_unique() < len(their):
        return False
    exact = ours.is_in(theirs.implode()).sum()
    return bool(max(mine.is_in(their.implode()).sum(), their.is_in(mine.implode()).sum()) > exact)


@dataclass
class Matcher:
    """Gives equal keys equal codes. The first rows that it meets settle how text is compared."""

    folds: dict[int, bool] = field(default_factory=dict)

    def __call__(self, ours: list[pl.Series], theirs: list[pl.Series]) -> tuple[Array, Array]:
        """Codes from 0 for our keys. A blank key, and one of theirs that we lack, gets -1."""
        mine, their = self._codes(0, ours[0], theirs[0])
        for at in range(1, len(ours)):
            parts = self._codes(at, ours[at], theirs[at])
            size = np.int64(parts[0].max(initial=0) + 1)
            mine, their = (
                np.where((codes < 0) | (part < 0), -1, codes * size + part)
                for codes, part in zip((mine, their), parts, strict=True)
            )
            known = pd.Index(pd.unique(mine[mine >= 0]))
            mine, their = known.get_indexer(mine), known.get_indexer(their)
        return mine, their

    def _codes(self, at: int, ours: pl.Series, theirs: pl.Series) -> tuple[Array, Array]:
        distinct = [column.unique().drop_nulls() for column in (ours, theirs)]
        mine, their = map(spelt, distinct)
        if at not in self.folds:
            has_text = is_text(ours) or is_text(theirs)
            self.folds[at] = has_text and needs_folding(mine, their)
        if self.folds[at]:
            mine, their = folded(mine), folded(their)
        known = mine.unique().sort()
        numbers = pl.int_range(len(known), dtype=pl.Int32, eager=True)
        first, second = (
            mapped(column, values, mapped(texts, known, numbers)).fill_null(-1).to_numpy()
            for column, values, texts in zip((ours, theirs), distinct, (mine, their), strict=True)
        )
        return first, second


def mapped(column: pl.Series, values: pl.Series, codes: pl.Series) -> pl.Series:
    table = pl.DataFrame({"value": values, "code": codes})
    joined = column.to_frame("value").join(table, "value", "left", maintain_order="left")
    return joined["code"]
