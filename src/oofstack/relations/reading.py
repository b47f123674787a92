"""A side table as a compact Polars frame."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import polars as pl

from oofstack.common.errors import UserError, listing, require_choice
from oofstack.data.notes import to_stderr
from oofstack.data.pieces import typed_pieces
from oofstack.data.schema import Say, Schema


def read_side_table(path: Path, like: Schema, say: Say = to_stderr) -> pl.DataFrame:
    return pl.concat(typed_pieces(path, like, compact, say), how="vertical_relaxed")


def compact(frame: pd.DataFrame) -> pl.DataFrame:
    """Text becomes categories, integers take the least room, and every blank is a null."""
    columns = pl.from_pandas(frame).with_columns(pl.col(pl.String).cast(pl.Categorical))
    return pl.DataFrame(
        [each.shrink_dtype() if each.dtype.is_integer() else each for each in columns]
    )


def stacked(files: Sequence[str], tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table that came in several files, such as one for train and one for test."""
    first, *others = tables
    if not others:
        return first
    names = {bare(name): name for name in first.columns}
    tables = [first, *(each.rename(lambda name: names.get(bare(name), name)) for each in others)]
    for file, table in zip(files, tables, strict=True):
        for name in first.columns:
            require_choice(name, table.columns, "column", file)
    try:
        return pl.concat([table[first.columns] for table in tables], how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{listing(files)} have columns of different types: {error}") from error


def bare(name: str) -> str:
    """What `id_01` and `ID-01` have in common."""
    return "".join(filter(str.isalnum, name.lower()))


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.Categorical, pl.String)
