"""DVC rewrites its two lock files in place, so a kill can leave one that stops the next run."""

import re
from functools import cache
from pathlib import Path

from ruamel.yaml.error import YAMLError

from oofstack.pipeline.processes import is_running
from oofstack.workspace.params import load_yaml


@cache  # In a virtual environment, Python reads a .pth file twice.
def mend_locks() -> None:
    """oofstack.pth calls this as any `dvc repro` starts. Other pipelines are left alone."""
    pipeline = Path("dvc.yaml")
    if pipeline.is_file() and b"cmd: oofstack stage" in pipeline.read_bytes():
        _discard_dead_claims(Path(".dvc/tmp/rwlock"))
        _discard_damaged_lock(Path("dvc.lock"))


def _discard_dead_claims(claims: Path) -> None:
    """DVC's list of the paths in use may be cut short, or name a zombie."""
    if not claims.exists():
        return
    text = claims.read_text("utf-8")
    if not text.endswith("}"):
        print("oofstack: DVC's rwlock file is damaged. Removing it.", flush=True)
    if not any(is_running(int(pid)) for pid in re.findall(r'"pid": (\d+)', text)):
        claims.unlink(missing_ok=True)


def _discard_damaged_lock(lock: Path) -> None:
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA
    from voluptuous import Invalid

    try:
        if lock.exists():
            COMPILED_LOCKFILE_SCHEMA(load_yaml(lock.read_bytes()))
    except (YAMLError, Invalid):
        print("oofstack: dvc.lock is damaged. Rebuilding it from DVC's run cache.", flush=True)
        lock.unlink()
