"""The files of a new workspace."""

import filecmp
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import replacing, write_bytes
from oofstack.workspace.paths import Paths

TEMPLATE = Path(__file__).parent / "template"
PIPELINE_FILES = ("params.yaml", "dvc.yaml")
# Ignore rules sit beside what they cover, so that a user's own .gitignore needs no edit.
SMALL_FILES = {
    ".gitignore": ".venv\n.env\nkaggle.json\n.ipynb_checkpoints\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    ".dvcignore": "__pycache__\n.ipynb_checkpoints\n.DS_Store\n.*.draft\n",
    "data/.gitignore": "/*\n!/.gitignore\n!/external\n/external/*\n!/external/.gitkeep\n",
    "data/external/.gitkeep": "",
    "models/.gitignore": "/*\n!/.gitignore\n",
    "reports/.gitignore": "/index.html\n/submission*.csv\n/folds.csv\n",
    "reports/history/.gitkeep": "",
    "src/.gitignore": "__pycache__\n",
    "src/competition/__init__.py": '"""Your steps, learners and metrics, one idea to a file."""\n',
}


def require_no_pipeline(paths: Paths) -> None:
    if paths.root.exists() and not paths.root.is_dir():
        raise UserError(f"{paths.root} is a file, not a folder.")
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it.")
    for name in PIPELINE_FILES:
        if (paths.root / name).exists():
            raise UserError(
                f"{paths.root / name} exists, and is left as it is. Choose a new folder."
            )


def write_workspace(paths: Paths, params: str, source: Path, tables: Sequence[str]) -> list[str]:
    """Returns the user's own files that were kept in place of ours."""
    for name in tables:
        if (paths.raw / name).exists() and not filecmp.cmp(source / name, paths.raw / name, False):
            raise UserError(f"{paths.raw / name} exists with other content. Nothing was written.")
    for name in tables:
        if not (paths.raw / name).exists():
            with replacing(paths.raw / name) as draft:
                shutil.copyfile(source / name, draft)
    files = SMALL_FILES | {
        "Makefile": _makefile(),
        "dvc.yaml": (TEMPLATE / "pipeline.yaml").read_text(),
    }
    kept = [name for name in files if (paths.root / name).exists()]
    written = {name: text for name, text in files.items() if name not in kept} | {
        "params.yaml": params
    }
    for name, text in written.items():
        write_bytes(paths.root / name, text.encode())
    _start_git(paths, list(written))
    return kept


def _makefile() -> str:
    installed = shlex.quote(str(Path(sysconfig.get_path("scripts")) / "oofstack"))
    escaped = installed.replace("$", "$$").replace("#", r"\#")
    header = (
        "# The command that made this workspace, or else the one on the PATH.\n"
        f"INSTALLED := {escaped}\n"
        "OOFSTACK ?= $(if $(shell test -x $(INSTALLED) && echo yes),$(INSTALLED),oofstack)\n\n"
    )
    return header + (TEMPLATE / "pipeline.mk").read_text()


def _start_git(paths: Paths, written: Sequence[str]) -> None:
    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=paths.root, capture_output=True, text=True)

    is_new = not (paths.root / ".git").exists()
    if is_new and (started := git("init", "-q")).returncode:
        raise UserError(f"git init failed: {started.stderr.strip()}")
    if git("check-ignore", "-q", "data/raw/table").returncode:  # The user's own data/.gitignore.
        write_bytes(paths.raw / ".gitignore", b"*\n")
    if is_new:
        # `dvc exp run` needs a commit. Without a git identity there is none, and the rest works.
        git("add", "--", *written)
        git("commit", "-q", "-m", "Start an oofstack workspace")
