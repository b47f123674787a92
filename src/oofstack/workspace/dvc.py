"""Running the pipeline from a command."""

import os
import re
import subprocess
import sys
import sysconfig

from ruamel.yaml.error import YAMLError

from oofstack.core.errors import UserError
from oofstack.workspace.checks import checked_settings
from oofstack.workspace.params import load_yaml
from oofstack.workspace.paths import Paths
from oofstack.workspace.processes import is_running, run_dvc
from oofstack.workspace.scratch import take_failures


def repro(paths: Paths, *stages: str) -> None:
    """Go on past a failing model, and name every failure at the end."""
    checked_settings(paths)  # DVC's own message for a broken params.yaml is of little help.
    if not any((folder / ".git").exists() for folder in (paths.root, *paths.root.parents)):
        # DVC needs a repository, and a ZIP download has none.
        subprocess.run(["git", "init", "-q"], cwd=paths.root, check=True)
    take_failures(paths)
    _discard_dead_claims(paths)
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": search_path, "DVC_NO_ANALYTICS": "1", "OOFSTACK_RUN": "1"}
    command = [sys.executable, "-m", "dvc", "repro", "--keep-going", *stages]
    if run_dvc(command, paths.root, environment):
        if _discard_damaged_lock(paths):
            repro(paths, *stages)
            return
        failures = "".join(f"\n  {stage}: {message}" for stage, message in take_failures(paths))
        raise UserError(f"the pipeline did not finish.{failures}")


def _discard_dead_claims(paths: Paths) -> None:
    """After a kill, DVC's list of the paths in use may be empty or name a zombie, and stop it."""
    claims = paths.root / ".dvc/tmp/rwlock"
    if not claims.exists():
        return
    text = claims.read_text("utf-8")
    if not text.endswith("}"):
        print("DVC's rwlock file is damaged. Removing it.", flush=True)
    if not any(is_running(int(pid)) for pid in re.findall(r'"pid": (\d+)', text)):
        claims.unlink()


def _discard_damaged_lock(paths: Paths) -> bool:
    """DVC rewrites dvc.lock in place, so a kill can cut it short. The run cache restores it."""
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA
    from voluptuous import Invalid

    lock = paths.root / "dvc.lock"
    try:
        if lock.exists():
            COMPILED_LOCKFILE_SCHEMA(load_yaml(lock.read_bytes()))
    except (YAMLError, Invalid):
        print("dvc.lock is damaged. Rebuilding it from DVC's run cache.", flush=True)
        lock.unlink()
        return True
    return False
