"""A table of any length, typed piece by piece, so that its text is never in memory whole."""

import csv
import gzip
import io
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.data import archives
from oofstack.data.limits import check_unpacked
from oofstack.data.notes import to_stderr
from oofstack.data.reading import Table, from_bytes, from_frame, read_table, readable
from oofstack.data.schema import Say, Schema, schema_beside

PIECE_BYTES = 2**24
PIECE_CELLS = 3_000_000
AT_ONCE = 4
DELIMITED = (".csv", ".tsv", ".txt", ".tab")
PARQUET = (".parquet", ".pq")


def typed_pieces[T](
    path: Path, like: Schema, keep: Callable[[pd.DataFrame], T], say: Say = to_stderr
) -> list[T]:
    """What `keep` makes of each piece. The first settles the columns' types."""
    with ExitStack() as files, readable(path):
        first, others = _pieces(path, files)
        # Codes such as 007 must stay as they are. Any other column may only share a name.
        codes = [name for name, reading in like.readings.items() if reading.kind == "text"]
        schema = schema_beside(first, like, codes)
        frame = schema.settle([first])[0]
        notes = [*first.notes, *schema.notes]

        def typed(read: Callable[[], Table]) -> T:
            return keep(schema.apply(read(), list(frame), notes.extend))

        kept = [keep(frame)]
        with ThreadPoolExecutor(AT_ONCE) as threads:
            while batch := list(islice(others, AT_ONCE)):
                kept += threads.map(typed, batch)
    say(notes[:20])
    return kept


def _pieces(path: Path, files: ExitStack) -> tuple[Table, Iterator[Callable[[], Table]]]:
    """The first, and a function that parses each of the others."""
    if path.is_file() and path.stat().st_size > PIECE_BYTES // 8:
        if path.suffix.lower() in PARQUET:
            return _parquet_pieces(path)
        name, stream = _opened(path)
        files.enter_context(stream)
        if PurePosixPath(name).suffix.lower() in DELIMITED and b"\0" not in stream.read(100):
            stream.seek(0)
            return _text_pieces(path, name, stream)
    return read_table(path), iter(())


def _opened(path: Path) -> tuple[str, Any]:
    if path.suffix.lower() == ".gz":
        return path.stem, gzip.open(path)
    if path.suffix.lower() == ".zip" and len(names := archives.tables_in(path)) == 1:
        return names[0], zipfile.ZipFile(path).open(names[0])
    return path.name, path.open("rb")


def _parquet_pieces(path: Path) -> tuple[Table, Iterator[Callable[[], Table]]]:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(path)
    batches = file.iter_batches(max(PIECE_CELLS // file.metadata.num_columns, 1000))
    pieces = (partial(from_frame, path.name, batch.to_pandas()) for batch in batches)
    return next(pieces)(), pieces


def _text_pieces(
    path: Path, name: str, stream: IO[bytes]
) -> tuple[Table, Iterator[Callable[[], Table]]]:
    blocks = _whole_rows(path, stream)
    first = from_bytes(path.name, name, next(blocks))
    header = io.StringIO()
    csv.writer(header, delimiter=first.separator).writerow(first.cells)

    def parsed(number: int, block: bytes) -> Table:
        try:
            return from_bytes(path.name, name, header.getvalue().encode() + block)
        except UserError as error:
            raise UserError(f"about {number * PIECE_BYTES // 10**6:,} MB into {error}") from error

    return first, (partial(parsed, *each) for each in enumerate(blocks, 1) if each[1].strip())


def _whole_rows(path: Path, stream: IO[bytes]) -> Iterator[bytes]:
    """Blocks that end with a line, and not inside quotes."""
    while block := stream.read(PIECE_BYTES):
        lines = [block + stream.readline()]
        quotes = lines[0].count(b'"')
        while quotes % 2 and len(lines) < 1000:  # After so many lines, it is a stray one.
            lines.append(stream.readline())
            quotes += lines[-1].count(b'"')
        check_unpacked(path.name, path.stat().st_size, stream.tell())
        yield b"".join(lines)
