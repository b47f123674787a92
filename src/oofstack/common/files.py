"""Writing files whole or not at all, and naming content by its hash."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError

FORMAT = 1
"""The version of studies, the submission log, and any record that states none of its own."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path, and move the draft into place once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_json(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT} | record, indent=1, default=str)
    write_bytes(path, f"{text}\n".encode())


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """The record with its `format`."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged. Restore it with git or `dvc checkout`.") from error
    require_format(record["format"], path, newest)
    return record


def read_json(path: Path) -> dict[str, Any]:
    record = read_versioned(path, FORMAT)
    del record["format"]
    return record


def require_format(found: int, path: object, newest: int = FORMAT) -> None:
    if found > newest:
        raise UserError(f"{path} has format {found}, from a newer oofstack. Upgrade to open it.")


def digest(content: str | bytes) -> str:
    encoded = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(encoded).hexdigest()[:16]


def link_or_copy(source: Path | str, destination: Path | str) -> None:
    """For files that are only ever replaced whole, so that two names can share their content."""
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def write_csv(path: Path, frame: Any) -> None:
    write_bytes(path, frame.to_csv(index=False, lineterminator="\n").encode())


def remembered_digest(path: Path) -> str:
    """For large files that are asked about again and again."""
    status = path.stat()
    return _digest_as_of(path, status.st_ctime_ns, status.st_mtime_ns, status.st_size)


@cache
def _digest_as_of(path: Path, *stamp: int) -> str:
    return file_digest(path)
