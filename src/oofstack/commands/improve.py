"""Search for models that help the stack, add them to params.yaml, and bring the pipeline along."""

import time
from dataclasses import replace

from oofstack.common.errors import UserError
from oofstack.ensemble.meta import base_models_behind, candidates_of
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.dvc import repro
from oofstack.pipeline.specs import Specs
from oofstack.report.leaderboard import leaderboard
from oofstack.search.handover import sources_of
from oofstack.search.improver import Improver
from oofstack.settings.sections import Model, Settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.turns import take_turn


def run(paths: Paths, timeout: float) -> None:
    end = time.monotonic() + timeout
    settings = checked_settings(paths)
    _require_open_stack(settings)
    sources = sources_of(Specs(paths, settings))
    with take_turn(paths.work / "improve.lock", "improving this workspace", patience=0):
        repro(paths)
        leaderboard(paths)  # So that the last one compares with this run.
        improver = Improver(paths, settings, sources, end)
        improver.run()
        if not improver.tried:
            print("Nothing could be tried in the time. Give a longer --timeout.")
        repro(paths)
    print(leaderboard(paths), "", "Submission: reports/submission.csv", sep="\n")


def _require_open_stack(settings: Settings) -> None:
    new = "new model"
    larger = replace(settings, models=settings.models | {new: Model()})
    candidates = [name for name in candidates_of(larger) if name in settings.stack.models]
    if not any(new in base_models_behind(larger, name) for name in candidates):
        raise UserError(
            "no new model could reach the submission. Set `stack.submit: auto`, and list a "
            "meta-model without `inputs:` under stack.models, such as `blend: {learner: weighted}`."
        )
