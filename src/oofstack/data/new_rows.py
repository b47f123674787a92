"""Rows to be scored, read as test was."""

from collections.abc import Collection

import pandas as pd

from oofstack.common.errors import UserError, listing
from oofstack.data.dataset import copied_columns
from oofstack.data.reading import Table
from oofstack.data.schema import Schema
from oofstack.data.submission import Layout


def read_new_rows(
    table: Table, schema: Schema, layout: Layout, test: pd.DataFrame, optional: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with test's columns, and the submission's copied columns. Notes go to stderr."""
    test = test.iloc[:0]
    table = table.renamed_like(Table("", test))
    excused = {*table.cells, *optional, *schema.word_columns}
    if absent := [name for name in test if name not in excused]:
        raise UserError(f"{table.name} lacks the columns {listing(absent)}.")
    if not any(source in table.cells for source in layout.copied.values()):
        table = table.with_empty_rows()
    # Joining to no rows of test gives the absent columns their blanks and their types.
    rows = pd.concat([test, schema.apply(table, list(test))], ignore_index=True)
    return rows, copied_columns(layout, table)
