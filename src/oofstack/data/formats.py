"""Parquet, Feather, JSON and Excel, each read by its library."""

import io
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oofstack.common.errors import UserError
from oofstack.data import notes
from oofstack.data.limits import check_columns, check_unpacked
from oofstack.data.numbers import EXACT_IN_FLOAT

BYTES_PER_VALUE = 8


def read_parquet(name: str, content: bytes, packed: int) -> pd.DataFrame:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(pa.BufferReader(content))
    check_columns(name, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    sizes = (max(c.total_uncompressed_size, BYTES_PER_VALUE * c.num_values) for c in chunks)
    check_unpacked(name, packed, sum(sizes))
    # Text stays in its dictionaries until its full size is known.
    paths = {c.path_in_schema for c in chunks if c.has_dictionary_page}
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=list(paths))
    table = file.read()
    check_unpacked(name, packed, sum(_size(c) for column in table.columns for c in column.chunks))
    return _to_frame(table)


def read_feather(name: str, content: bytes, packed: int) -> pd.DataFrame:
    file = pa.ipc.open_file(pa.BufferReader(content))
    batches = []
    size = 0
    for at in range(file.num_record_batches):
        batches.append(file.get_batch(at))
        size += sum(map(_size, batches[-1].columns))
        check_unpacked(name, packed, size)
    return _to_frame(pa.Table.from_batches(batches, file.schema))


def _to_frame(table: pa.Table) -> pd.DataFrame:
    for at, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type):  # Far quicker here than in pandas.
            table = table.set_column(at, table.field(at).name, column.cast(column.type.value_type))
    # A blank turns integers into floats, which must not round long codes.
    gappy = (c for c in table.columns if pa.types.is_integer(c.type) and c.null_count)
    ends = (end or 0 for column in gappy for end in pc.min_max(column).as_py().values())
    return table.to_pandas(integer_object_nulls=any(abs(end) >= EXACT_IN_FLOAT for end in ends))


def _size(cells: pa.Array) -> int:
    """In bytes, with every repeated text written out."""
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _size(cells.values)
    if isinstance(cells, pa.StructArray):
        return sum(map(_size, cells.flatten()))
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return int(cells.nbytes)
    lengths = pc.binary_length(cells.dictionary).take(cells.indices)
    return int(cells.nbytes + (pc.sum(lengths).as_py() or 0))


def read_json(name: str, text: str, by_line: bool) -> pd.DataFrame:
    """Numbers keep their spelling, and are typed as in any other text file."""
    if by_line:
        text = "[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]"
    try:
        return _json_table(json.loads(text, parse_int=str, parse_float=str))
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{name} cannot be read as a table: {error}. It needs a list of records, or named "
            "columns. With a record on each line, its suffix must be .jsonl."
        ) from error


def _json_table(document: object) -> pd.DataFrame:
    columns = None
    if isinstance(document, dict) and document.keys() <= {"data", "columns", "index", "schema"}:
        columns = document.get("columns")
        document = document.get("data")
    is_records = isinstance(document, list) and all(isinstance(row, dict) for row in document)
    if not (is_records or columns or isinstance(document, dict)):
        raise ValueError("it has no names")
    return pd.DataFrame(document, columns=columns, dtype=object)


def sheet_as_csv(name: str, content: bytes, packed: int) -> tuple[str, list[str]]:
    """The fullest sheet, and a note of the others. As text, it has the layouts of a CSV file."""
    from python_calamine import CalamineError

    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(name, packed, sum(member.file_size for member in archive.infolist()))
    try:
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise UserError(f"{name} cannot be read as a workbook: {error}") from error
    fullest = max(sheets, key=lambda sheet: sheets[sheet].size)
    others = [sheet for sheet in sheets if sheet != fullest and sheets[sheet].size]
    said = notes.skipped(name, len(others), "smaller sheet", others[0] if others else "")
    return sheets[fullest].to_csv(index=False, header=False, lineterminator="\n"), said
