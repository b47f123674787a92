"""Running the pipeline from a command."""

import os
import subprocess
import sys
import sysconfig

from oofstack.common.errors import UserError
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.processes import run_dvc
from oofstack.workspace.paths import Paths
from oofstack.workspace.scratch import take_failures


def repro(paths: Paths, *stages: str) -> None:
    """Go on past a failing model, and name every failure at the end."""
    checked_settings(paths)  # DVC's own message for a broken params.yaml is of little help.
    if not any((folder / ".git").exists() for folder in (paths.root, *paths.root.parents)):
        # DVC needs a repository, and a ZIP download has none.
        subprocess.run(["git", "init", "-q"], cwd=paths.root, check=True)
    take_failures(paths)
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": search_path, "DVC_NO_ANALYTICS": "1", "OOFSTACK_RUN": "1"}
    command = [sys.executable, "-m", "dvc", "repro", "--keep-going", *stages]
    if run_dvc(command, paths.root, environment):
        failures = "".join(f"\n  {stage}: {message}" for stage, message in take_failures(paths))
        raise UserError(f"the pipeline did not finish.{failures}")
