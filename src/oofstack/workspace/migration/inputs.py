"""Format 1 models do not hold their feature steps, their reading or the user's code.

The first run after an upgrade replaces those, so a copy is set aside before it does.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import file_digest, link_or_copy, write_bytes
from oofstack.workspace.paths import Paths
from oofstack.workspace.user_code import user_files

KEPT = "models/format-1"


def keep_format_1_inputs(paths: Paths) -> None:
    record = paths.prepared / "task.json"
    kept = paths.root / KEPT
    if kept.exists() or not record.exists() or not _is_format_1(record):
        return
    draft = Paths(kept.with_name(".format-1.draft"))
    shutil.rmtree(draft.root, ignore_errors=True)
    for folder in filter(Path.exists, (paths.prepared, paths.features)):
        shutil.copytree(folder, draft.root / paths.relative(folder), copy_function=link_or_copy)
    for file in user_files(paths.src):
        write_bytes(draft.root / paths.relative(file), file.read_bytes())
    draft.root.rename(kept)


def _is_format_1(record: Path) -> bool:
    try:
        return bool(json.loads(record.read_bytes())["format"] == 1)
    except ValueError:
        return False  # `prepare` writes it again.


def home_of_inputs(paths: Paths) -> Paths:
    return Paths(paths.root / KEPT) if (paths.root / KEPT).exists() else paths


def code_home(paths: Paths, stage: Path, code: Mapping[str, str]) -> Path:
    """The folder in which these files of the user's are as they were for that stage."""
    for home in (home_of_inputs(paths).root, paths.root):
        if all((home / n).is_file() and file_digest(home / n) == was for n, was in code.items()):
            return home
    raise gone(stage, "code")


def gone(stage: Path, what: str) -> UserError:
    return UserError(
        f"{stage.name!r} is out of date: oofstack 0.1.0 did not store its {what}, which changed "
        "since. To score new rows, run `dvc repro`, with this model not frozen."
    )
