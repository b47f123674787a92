"""Run one stage of dvc.yaml."""

import importlib
import os
from contextlib import suppress

from oofstack.common.errors import UserError
from oofstack.pipeline.processes import die_with_dvc
from oofstack.workspace.paths import Paths
from oofstack.workspace.scratch import record_failure


def run(paths: Paths, stage: str, name: str | None) -> None:
    names = [name] if name else []
    if "DVC_STAGE" in os.environ:
        die_with_dvc()
    try:
        importlib.import_module(f"oofstack.pipeline.stages.{stage}").run(paths, *names)
    except (UserError, OSError) as error:
        with suppress(OSError):  # The disk may be full.
            record_failure(paths, "@".join([stage, *names]), str(error))
        raise
