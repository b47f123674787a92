"""Where `--out` may write: to a new file, or over an earlier result of the same kind."""

import csv
import filecmp
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.common.files import write_csv
from oofstack.workspace.paths import Paths

OWNED = (
    ".git",
    ".dvc",
    "params.yaml",
    "dvc.yaml",
    "dvc.lock",
    "src",
    "data/raw",
    "data/external",
    "data/prepared",
    "data/folds",
    "data/features",
    "models",
    "reports/history",
    "reports/index.html",
    "reports/metrics.json",
    "reports/scores.csv",
    "reports/submission.csv",
)
LONGEST_HEADER = 2**22


def require_not_owned(paths: Paths, out: Path) -> None:
    places = (_real(out), _real(out.parent) / out.name)
    for name in OWNED:
        if any(place.is_relative_to(_real(paths.root / name)) for place in places):
            raise UserError(f"--out {out}: {name} belongs to the pipeline. Choose another place.")


def write_result(paths: Paths, out: Path, result: pd.DataFrame, *inputs: Path) -> None:
    require_not_owned(paths, out)
    file = _real(out)
    if os.path.lexists(file):
        if not file.is_file():
            raise UserError(f"--out {out} is not a file. Give a file's name.")
        if _is_input(paths, file, inputs):
            raise UserError(f"--out would overwrite {out}, which is an input or a copy of one.")
        if file.stat().st_size and _kind(_header(file)) != _kind(result.columns):
            raise UserError(
                f"--out would overwrite {out}, which is no earlier result of this kind. "
                "Choose another name, or remove it."
            )
    write_csv(file, result)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def _is_input(paths: Paths, file: Path, inputs: Iterable[Path]) -> bool:
    """The download's own sample and labels have a result's header, so their content tells."""
    read = filter(Path.is_file, [*inputs, *paths.external.rglob("*")])
    tables = filter(Path.is_file, paths.raw.rglob("*"))
    return any(map(file.samefile, read)) or any(filecmp.cmp(file, each, False) for each in tables)


def _header(file: Path) -> Sequence[str]:
    with file.open(encoding="utf-8", errors="replace", newline="") as lines:
        try:
            return next(csv.reader(iter(lambda: lines.readline(LONGEST_HEADER), "")))
        except csv.Error:
            return ()


def _kind(header: Iterable[str]) -> list[str]:
    """Exported folds are of one kind, however often they are repeated."""
    return [name for name in map(str, header) if not name.startswith("fold_repeat_")]
