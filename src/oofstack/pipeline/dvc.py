"""Running the pipeline from a command."""

import os
import subprocess
import sys
import sysconfig

from oofstack.common.errors import UserError
from oofstack.common.files import read_json
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.code import environment
from oofstack.pipeline.locks import DvcRecords
from oofstack.pipeline.processes import run_dvc
from oofstack.workspace.paths import Paths
from oofstack.workspace.scratch import take_failures
from oofstack.workspace.turns import take_turn


def repro(paths: Paths, *stages: str) -> None:
    """Go on past a failing model, and name every failure at the end."""
    checked_settings(paths)  # DVC's own message for a broken params.yaml is of little help.
    if not any((folder / ".git").exists() for folder in (paths.root, *paths.root.parents)):
        # DVC needs a repository, and a ZIP download has none.
        subprocess.run(["git", "init", "-q"], cwd=paths.root, check=True)
    records = DvcRecords(paths)
    with take_turn(paths.work / "pipeline.lock", "running this pipeline"):
        records.mend()
        take_failures(paths)
        if _was_upgraded(paths):
            _dvc_repro(paths, "--force", "--single-item", "--quiet", "check")
        _dvc_repro(paths, "--keep-going", *stages)
        records.accept_lock()


def _was_upgraded(paths: Paths) -> bool:
    """Whether oofstack or a library has changed since `check` ran, which DVC cannot see."""
    if not paths.environment.exists():
        return paths.specs.exists()
    checked = read_json(paths.environment)
    return checked != environment(checked["libraries"])


def _dvc_repro(paths: Paths, *arguments: str) -> None:
    if run_dvc([sys.executable, "-m", "dvc", "repro", *arguments], paths.root, _variables()):
        failures = "".join(f"\n  {stage}: {message}" for stage, message in take_failures(paths))
        raise UserError(f"the pipeline did not finish.{failures}")


def _variables() -> dict[str, str]:
    return os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
        "DVC_NO_ANALYTICS": "1",
        "OOFSTACK_RUN": str(os.getpid()),
    }
