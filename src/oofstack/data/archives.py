"""A competition's download: folders, zip files and gzip files."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from oofstack.common.errors import UserError
from oofstack.data.limits import check_unpacked

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".tab", ".parquet", ".pq", ".feather", ".ftr", ".arrow"),
    *WORKBOOK_SUFFIXES,
    *JSON_SUFFIXES,
)
# Kaggle's token, under any name that a browser gives it, its client's own files, and schemas.
NO_TABLE = re.compile(
    r"(?:kaggle(?!.*(?:train|test|sub)).*|.*-metadata|.*\.schema)\.json", re.IGNORECASE
)
PACKED_SUFFIXES = (".gz", ".zip")


def is_table(name: str) -> bool:
    path = PurePosixPath(name)
    is_clutter = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
    if is_clutter or NO_TABLE.fullmatch(path.name):
        return False
    return path.suffix.lower() in TABLE_SUFFIXES + PACKED_SUFFIXES


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise UserError(f"{path.name} cannot be unpacked: {error}") from error


def tables_in(path: Path) -> list[str]:
    with _undamaged(path), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            parts = PurePosixPath(name.replace("\\", "/")).parts
            if ".." in parts or name.startswith(("/", "\\")) or name[1:2] == ":":
                raise UserError(f"{path.name} holds {name!r}, which points outside its folder.")
        members = [member for member in archive.infolist() if is_table(member.filename)]
    check_unpacked(path.name, path.stat().st_size, sum(member.file_size for member in members))
    return [member.filename for member in members if not member.is_dir()]


def unpack(path: Path, folder: Path) -> None:
    with _undamaged(path), zipfile.ZipFile(path) as archive:
        archive.extractall(folder, tables_in(path))


def read_bytes(path: Path) -> tuple[str, bytes]:
    """A file's name and content, unpacked if it is packed."""
    with _undamaged(path):
        if path.suffix.lower() == ".zip":
            names = tables_in(path)
            if len(names) != 1:
                raise UserError(f"{path.name} holds {len(names)} tables, not one. Unpack it.")
            with zipfile.ZipFile(path) as archive:
                return names[0], archive.read(names[0])
        if path.suffix.lower() != ".gz":
            return path.name, path.read_bytes()
        content = bytearray()
        with gzip.open(path) as file:
            while piece := file.read(2**24):
                content += piece
                check_unpacked(path.name, path.stat().st_size, len(content))
        return path.stem, bytes(content)


def _may_be_about_data(file: Path) -> bool:
    """Descriptions and settings come in these formats too."""
    is_document = file.suffix.lower() in WORKBOOK_SUFFIXES + JSON_SUFFIXES
    return is_document and "train" not in file.name.lower()


def gather_tables(data: Path, scratch: Path, depth: int = 0) -> tuple[Path, list[str]]:
    """The folder that holds the competition's tables, and their names in it."""
    if not data.exists():
        raise UserError(f"{data} does not exist.")
    if data.is_file():
        if data.suffix.lower() != ".zip":
            raise UserError(f"--data takes a folder or a .zip file, and {data} is neither.")
        unpack(data, scratch)
        scratch.mkdir(exist_ok=True)
        data = scratch
    files = [file for file in sorted(data.rglob("*")) if file.is_file()]
    files = [file for file in files if is_table(file.relative_to(data).as_posix())]
    bundles = [f for f in files if f.suffix.lower() == ".zip" and len(tables_in(f)) > 1]
    loose = [file for file in files if file not in bundles and not _may_be_about_data(file)]
    if len(bundles) == 1 and not loose and depth < 2:
        return gather_tables(bundles[0], scratch / "inner", depth + 1)
    files = [file for file in files if file not in bundles]
    if not files:
        raise UserError("--data holds no CSV, TSV, Parquet, Feather, JSON or Excel file.")
    folder = Path(os.path.commonpath([file.parent for file in files]))
    return folder, [file.relative_to(folder).as_posix() for file in files]
