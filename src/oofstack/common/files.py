"""Writing files whole or not at all, and naming content by its hash."""

import hashlib
import json
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError

FORMAT = 1
"""The version of everything stored: manifests, fitted models, studies and the submission log."""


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


def read_json(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(path.read_bytes())
    require_format(record.pop("format"), path)
    return record


def write_pickle(path: Path, value: object) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        pickle.dump(FORMAT, file)
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def read_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        require_format(pickle.load(file), path)
        return pickle.load(file)


def require_format(found: int, path: object) -> None:
    if found > FORMAT:
        raise UserError(f"{path} has format {found}, from a newer oofstack. Upgrade to open it.")


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :16
    ]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def write_csv(path: Path, frame: Any) -> None:
    write_bytes(path, frame.to_csv(index=False, lineterminator="\n").encode())
