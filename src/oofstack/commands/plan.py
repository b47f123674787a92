"""Say what the next run would train."""

from oofstack.common.formatting import duration, table
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.pending import Pending, pending_models
from oofstack.pipeline.specs import Specs
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    settings = checked_settings(paths)
    pending = pending_models(paths, Specs(paths, settings))
    if pending:
        rows = [[each.model, _time(each), each.reason] for each in pending]
        print(table([["model", "time", "why"], *rows]), end="\n\n")
    training = [each for each in pending if each.seconds]
    total = f", in about {duration(sum(each.seconds for each in training))}" if training else ""
    could_stay = any("oofstack's" in e.reason or "the version of" in e.reason for e in training)
    hint = " `oofstack freeze` keeps them as they are." if could_stay else ""
    print(f"{len(training)} of {len(settings.models)} models would train{total}.{hint}")


def _time(pending: Pending) -> str:
    if pending.seconds:
        return f"about {duration(pending.seconds)}"
    return "frozen" if pending.frozen else "from the cache"
