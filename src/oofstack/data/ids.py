"""Joining the sample's rows to test's by id."""

import re

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing
from oofstack.data.reading import Table

ROW_NUMBER = "row"
ID_NAME = re.compile(
    r"(?i:^id[\W_]|(?:^|[\W_])id$|^(?:index|row|row.?number|unnamed: 0)$)|^id[A-Z]|[a-z]I[Dd]$"
)


def exact_ids(table: Table, name: str | None) -> pd.Series:
    """Integers where that keeps their spelling, else text. Without a column, the row's number."""
    if name not in table.cells:
        return pd.Series(table.cells.index, name=name or ROW_NUMBER)
    text = table.text(str(name)).reset_index(drop=True)
    return text.astype("int64[pyarrow]").astype("int64") if are_plain_integers(text) else text


def are_plain_integers(text: pd.Series) -> bool:
    return bool(text.str.fullmatch(r"0|-?[1-9]\d{0,17}").all())


def require_unique(table: Table, name: str) -> None:
    ids = table.text(name)
    if (ids == "").any():
        raise UserError(f"{table.place(name, int(np.argmax(ids == '')))}: the id is blank.")
    if (repeated := ids.duplicated()).any():
        row = int(repeated.argmax())
        raise UserError(f"{table.place(name, row)}: the id {ids.iloc[row]} occurs more than once.")


def first_row_number(sample: Table, name: str) -> int | None:
    """0 or 1 if the column just numbers the rows from there, in any order."""
    ids = exact_ids(sample, name)
    if ids.dtype != np.int64 or ids.min() not in (0, 1) or not ids.is_unique:
        return None
    return int(ids.min()) if ids.max() - ids.min() == len(ids) - 1 else None


def test_rows_of(sample: Table, sample_id: str | None, test: Table, test_id: str | None) -> Array:
    """For each row of the sample, its row in test."""
    if sample_id is None or test_id is None:
        if len(sample.cells) != len(test.cells):
            counts = f"{len(sample.cells):,} rows, and {test.name} has {len(test.cells):,}"
            raise UserError(f"{sample.name} has {counts}.")
        if sample_id is None:
            return np.arange(len(test.cells))
        if (first := first_row_number(sample, sample_id)) is None:
            raise UserError(
                f"{sample.name}, column {sample_id!r} is no row number, and no id column is "
                f"named for {test.name}. Give --id, or data.id in params.yaml."
            )
        return np.asarray(exact_ids(sample, sample_id) - first)
    require_unique(sample, sample_id)
    wanted = sample.text(sample_id)
    present = test.text(test_id)
    rows: Array = pd.Index(present).get_indexer(wanted)
    if (rows < 0).any():
        raise UserError(
            f"{sample.name} has ids that {test.name} lacks: {listing(wanted[rows < 0], 5)}."
        )
    if len(rows) < len(present):
        extra = present[~present.isin(wanted)]
        raise UserError(f"{test.name} has ids that {sample.name} lacks: {listing(extra, 5)}.")
    return rows
