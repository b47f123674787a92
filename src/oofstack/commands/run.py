"""Bring the pipeline up to date, and show the leaderboard."""

from oofstack.pipeline.dvc import repro
from oofstack.report.leaderboard import leaderboard
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    repro(paths)
    print(
        leaderboard(paths),
        "",
        "Submission: reports/submission.csv",
        "Report: reports/index.html",
        sep="\n",
    )
