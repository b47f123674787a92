"""The rules that keep data and credentials out of git."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from oofstack.workspace.paths import Paths

DATA_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xls", ".jsonl")
ARCHIVE_SUFFIXES = (".zip", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".tar")
RULES = """\
# oofstack: credentials, data and what the pipeline can make again stay out of git.
# Outside pairs are tracked, since nothing else could bring an old one back.
!/data/
/data/*
!/data/.gitignore
!/data/raw/
/data/raw/*
!/data/external/
!/data/external/**
.env
.env.*
.envrc
.kaggle
kaggle*.json
access_token
access_token.txt
.venv
.DS_Store
.ipynb_checkpoints
__pycache__
.*.draft
/dvc.lock.damaged-*
/models/*
!/models/.gitignore
/reports/index.html
/reports/submission*.csv
/reports/final-*.csv
/reports/folds.csv
"""


def ignore_rules(paths: Paths, download: Path, tables: Sequence[str]) -> str:
    """The fixed rules, and rules for the tables and archives that lie in the folder now."""
    suffixes = DATA_SUFFIXES + ARCHIVE_SUFFIXES
    names = {PurePosixPath(table).name for table in tables}
    rules = [f"/*{suffix}" for suffix in suffixes]
    for file in _users_files(paths):
        if file.suffix.lower() in suffixes:
            rules.append(f"{_anchored(file.parent)}/*{file.suffix}")
        elif file.name in names:  # Such as train.txt, while other text files may be code or notes.
            rules.append(_anchored(file))
    download = download.resolve()
    if download.is_relative_to(paths.root) and not paths.external.is_relative_to(download):
        rules.append(_anchored(download.relative_to(paths.root)))
    return RULES + "".join(f"{rule}\n" for rule in dict.fromkeys(rules))


def _users_files(paths: Paths) -> Iterator[Path]:
    covered = (paths.raw, paths.reports / "history", paths.root / "models")
    for place, folders, files in os.walk(paths.root):
        folder = Path(place)
        if folder in covered or "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (folder.relative_to(paths.root) / name for name in sorted(files))


def _anchored(path: Path) -> str:
    """A pattern that matches this path alone, whatever signs its name has."""
    return "".join("/" + re.sub(r"([\\*?\[ ])", r"\\\1", part) for part in path.parts)
