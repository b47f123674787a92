"""Say what the next run would train."""

from oofstack.common.formatting import duration, table
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.pending import pending_models
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    settings = checked_settings(paths)
    pending = pending_models(paths, settings)
    if pending:
        times = [
            f"about {duration(each.seconds)}" if each.seconds else "from the cache"
            for each in pending
        ]
        rows = [[each.model, time, each.reason] for each, time in zip(pending, times, strict=True)]
        print(table([["model", "time", "why"], *rows]), end="\n\n")
    training = [each.seconds for each in pending if each.seconds]
    total = f", in about {duration(sum(training))}" if training else ""
    print(f"{len(training)} of {len(settings.models)} models would train{total}.")
