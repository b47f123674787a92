"""The files of a new workspace. params.yaml comes last, so a killed `init` can be run again."""

import filecmp
import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from oofstack.common.errors import UserError, listing
from oofstack.common.files import replacing, write_bytes
from oofstack.init import repository
from oofstack.init.ignores import ignore_rules
from oofstack.pipeline.editor_schema import write_editor_schema
from oofstack.workspace.paths import Paths

TEMPLATE = Path(__file__).parent / "template"
PIPELINE = TEMPLATE / "pipeline.yaml"
SMALL_FILES = {
    "data/.gitignore": "/*\n!/.gitignore\n!/external\n!/raw\n",
    "data/external/.gitkeep": "",
    "models/.gitignore": "/*\n!/.gitignore\n",
    "reports/history/.gitkeep": "",
    "src/competition/__init__.py": '"""Your steps, learners and metrics, one idea to a file."""\n',
}
ADDED_LINES = {
    # Git on Windows would change their line endings, and with them the hashes that DVC goes by.
    ".gitattributes": "/src/** -text\n/data/external/** -text\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    ".dvcignore": "__pycache__\n.ipynb_checkpoints\n.DS_Store\n.*.draft\n",
}
RAW_RULES = b"# The folder is in git, since `dvc exp run --temp` needs it.\n*\n!/.gitignore\n"
NO_CALLS_HOME = b"    analytics = false\n    check_update = false\n"


def require_no_pipeline(paths: Paths) -> None:
    if paths.root.exists() and not paths.root.is_dir():
        raise UserError(f"{paths.root} is a file, not a folder.")
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it.")
    pipeline = paths.root / "dvc.yaml"
    is_another = pipeline.exists() and _content(pipeline) != PIPELINE.read_text("utf-8").encode()
    if paths.params.exists() or is_another:
        found = paths.params if paths.params.exists() else pipeline
        raise UserError(f"{found} exists, and is left as it is. Choose a new folder.")


def without_strays(paths: Paths, source: Path, tables: Sequence[str]) -> tuple[Path, list[str]]:
    """Tables gathered from the workspace's own folder may include a token, or our own copies."""
    files = [source.resolve() / name for name in tables]
    originals = {file.name for file in files if not file.is_relative_to(paths.raw)}
    copies = [file for file in files if file.is_relative_to(paths.raw) and file.name in originals]
    tokens = [file for file in files if fnmatch(file.name, "kaggle*.json")]
    files = [file for file in files if file not in copies + tokens]
    folder = Path(os.path.commonpath([file.parent for file in files] or [source]))
    return folder, [file.relative_to(folder).as_posix() for file in files]


def write_workspace(
    paths: Paths, params: str, download: Path, source: Path, tables: Sequence[str]
) -> list[str]:
    """Returns notes on what the user already had in the folder."""
    for name in tables:
        if (paths.raw / name).exists() and not filecmp.cmp(source / name, paths.raw / name, False):
            raise UserError(f"{paths.raw / name} exists with other content. Nothing was written.")
    files, kept = _files(paths, ignore_rules(paths, download, tables))
    for name, content in files.items():
        if _content(paths.root / name) != content or not (paths.root / name).exists():
            write_bytes(paths.root / name, content)
    draft = paths.root / ".init.draft"
    shutil.rmtree(draft, ignore_errors=True)
    last = {"params.yaml": params.encode(), "data/raw/.gitignore": RAW_RULES}
    repository.start_repository(paths.root, files | last, draft)
    _copy_tables(paths, source, tables, draft)
    shutil.rmtree(draft, ignore_errors=True)
    notes = [f"your own {name} is kept" for name in kept]
    if tracked := repository.tracked_though_ignored(paths.root):
        notes.append(f"git already tracks {listing(tracked)}. `git rm --cached FILE` ends that")
    write_editor_schema(paths)
    write_bytes(paths.params, params.encode())
    return notes


def _files(paths: Paths, rules: str) -> tuple[dict[str, bytes], list[str]]:
    """What to write, with the ignore rules first, and the user's files that stay in its place."""
    files = {
        name: _extended(_content(paths.root / name), os.fsencode(lines))
        for name, lines in ({".gitignore": rules} | ADDED_LINES).items()
    }
    files[".dvc/config"] = _without_analytics(_content(paths.root / ".dvc/config"))
    kept = []
    whole = SMALL_FILES | {"Makefile": _makefile(), "dvc.yaml": PIPELINE.read_text("utf-8")}
    for name, text in whole.items():
        if os.path.lexists(paths.root / name) and _content(paths.root / name) != text.encode():
            kept.append(name)
        else:
            files[name] = text.encode()
    return files, kept


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""


def _extended(own: bytes, lines: bytes) -> bytes:
    if lines in own:
        return own
    return own + b"\n" + lines if own else lines


def _without_analytics(config: bytes) -> bytes:
    """Edited as text, since `dvc config` drops comments."""
    config = re.sub(rb"(?m)^[ \t]*(analytics|check_update)[ \t]*=.*\n?", b"", config)
    config, found = re.subn(rb"(?m)^([ \t]*\[core\].*)\n?", rb"\1\n" + NO_CALLS_HOME, config)
    return config if found else b"[core]\n" + NO_CALLS_HOME + config


def _copy_tables(paths: Paths, source: Path, tables: Sequence[str], draft: Path) -> None:
    """A new data/raw appears whole, or a second `init` could take a part for the download."""
    is_new = not paths.raw.exists()
    folder = draft / "raw" if is_new else paths.raw
    for name in tables:
        if not (folder / name).exists():
            with replacing(folder / name) as copy:
                shutil.copyfile(source / name, copy)
    write_bytes(folder / ".gitignore", _extended(_content(folder / ".gitignore"), RAW_RULES))
    if is_new:
        shutil.move(folder, paths.raw)


def _makefile() -> str:
    installed = shlex.quote(str(Path(sysconfig.get_path("scripts")) / "oofstack"))
    escaped = installed.replace("$", "$$").replace("#", r"\#")
    header = (
        "# The active environment's command, or else the one that made this workspace.\n"
        f"INSTALLED := {escaped}\n"
        "OOFSTACK ?= $(if $(shell command -v oofstack),oofstack,$(INSTALLED))\n\n"
    )
    return header + (TEMPLATE / "pipeline.mk").read_text("utf-8")
