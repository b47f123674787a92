"""Show every model's score."""

from oofstack.report.leaderboard import leaderboard
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    print(leaderboard(paths, most=None))
