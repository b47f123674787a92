"""Running the pipeline from a command."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from oofstack.common.errors import UserError
from oofstack.common.files import read_json
from oofstack.common.live import CHANNEL
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.code import environment
from oofstack.pipeline.display import PlainDisplay, display
from oofstack.pipeline.locks import DvcRecords
from oofstack.pipeline.pending import pending_models
from oofstack.pipeline.processes import follow
from oofstack.pipeline.specs import Specs
from oofstack.settings.sections import Settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.scratch import take_failures
from oofstack.workspace.turns import take_turn


def repro(paths: Paths, *stages: str) -> None:
    """Go on past a failing model, and name every failure at the end."""
    settings = checked_settings(paths)  # DVC's own message for a broken params.yaml is little help.
    with pipeline_turn(paths), display(partial(_likely_seconds, paths, settings, stages)) as shown:
        if _was_upgraded(paths):
            run_dvc(paths, shown, "repro", "--force", "--single-item", "check")
        run_dvc(paths, shown, "repro", "--keep-going", *stages)


@contextmanager
def pipeline_turn(paths: Paths) -> Iterator[None]:
    if not any((folder / ".git").exists() for folder in (paths.root, *paths.root.parents)):
        # DVC needs a repository, and a ZIP download has none.
        subprocess.run(["git", "init", "-q"], cwd=paths.root, check=True)
    records = DvcRecords(paths)
    with take_turn(paths.work / "pipeline.lock", "running this pipeline"):
        records.mend()
        take_failures(paths)
        yield
        records.accept_lock()


def _likely_seconds(paths: Paths, settings: Settings, stages: tuple[str, ...]) -> dict[str, float]:
    pending = [] if "plan" in stages else pending_models(paths, Specs(paths, settings))
    return {each.model: each.seconds for each in pending if each.seconds}


def _was_upgraded(paths: Paths) -> bool:
    """Whether oofstack or a library has changed since `check` ran, which DVC cannot see."""
    if not paths.environment.exists():
        return paths.specs.exists()
    checked = read_json(paths.environment)
    return checked != environment(checked["libraries"])


def run_dvc(paths: Paths, shown: PlainDisplay, *arguments: str) -> None:
    """DVC's own lines are shown only for a failure that no stage has explained."""
    channel = paths.work / "stages.log"
    variables = {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
        "DVC_NO_ANALYTICS": "1",
        "OOFSTACK_RUN": str(os.getpid()),
        CHANNEL: str(channel),
    }
    with (paths.work / "dvc.log").open("w+", encoding="utf-8", errors="replace") as log:
        command = [sys.executable, "-m", "dvc", *arguments]
        if not follow(command, paths.root, variables, channel, shown.take, log):
            return
        log.seek(0)
        lines = log.read().splitlines()
    failures = dict(take_failures(paths))
    errors = [line for line in lines if line.startswith("ERROR")]
    if not failures:
        errors = lines[lines.index(errors[0]) :] if errors else lines[-20:]
    told = [f"{stage}: {message}" for stage, message in failures.items()]
    told += [line for line in errors if line and not any(f"'{s}'" in line for s in failures)]
    raise UserError("\n  ".join(["the pipeline did not finish.", *told]))
