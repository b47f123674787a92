"""Run one stage of dvc.yaml."""

import importlib
import os
from contextlib import suppress

from oofstack.common.errors import UserError
from oofstack.common.live import announce, join_channel
from oofstack.pipeline.processes import die_with_dvc
from oofstack.workspace.paths import Paths
from oofstack.workspace.scratch import record_failure


def run(paths: Paths, stage: str, name: str | None) -> None:
    if "DVC_STAGE" in os.environ:
        die_with_dvc()
        # No way of quoting a name in dvc.yaml would suit both sh and cmd.exe.
        name = name or os.environ["DVC_STAGE"].rpartition(":")[2].partition("@")[2] or None
    if (stage in ("features", "oof", "attempt")) != bool(name):
        raise UserError(f"the stage {stage} takes {'no' if name else 'a'} name.")
    names = [name] if name else []
    join_channel()
    announce(stage=stage, name=name)
    try:
        importlib.import_module(f"oofstack.pipeline.stages.{stage}").run(paths, *names)
    except (UserError, OSError) as error:
        with suppress(OSError):  # The disk may be full.
            record_failure(paths, "@".join([stage, *names]), str(error))
        raise
