"""Show every model's score."""

from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.report.leaderboard import leaderboard
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    print(leaderboard(paths, most=None))
    say_if_out_of_date(paths)
