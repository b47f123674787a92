"""The git repository that DVC needs."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import write_bytes


def start_repository(root: Path, files: Mapping[str, bytes], draft: Path) -> None:
    """It is made in `draft` and then moved, since a killed git leaves locks behind."""
    if (root / ".git").exists() or _git(root, "ls-files").stdout:  # Or a parent's has this folder.
        return
    for name, content in files.items():
        write_bytes(draft / name, content)
    if (started := _git(draft, "init", "-q")).returncode:
        raise UserError(f"git init failed: {started.stderr.strip()}")
    _git(draft, "add", "--force", "--", *files)
    commit = ("commit", "-q", "-m", "Start an oofstack workspace")
    if _git(draft, *commit).returncode:  # `dvc exp run` needs one, and git may know no author.
        _git(draft, "-c", "user.name=oofstack", "-c", "user.email=", *commit)
    (draft / ".git").rename(root / ".git")


def tracked_though_ignored(root: Path) -> list[str]:
    listed = _git(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return listed.stdout.split("\0")[:-1]


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["git", *arguments]
    return subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
    )
