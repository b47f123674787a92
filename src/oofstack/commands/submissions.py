"""List past submissions, and fill in late scores."""

from oofstack.common.errors import UserError
from oofstack.common.formatting import figure, table
from oofstack.kaggle.client import Kaggle
from oofstack.kaggle.log import SubmissionLog
from oofstack.kaggle.sending import refresh
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    log = SubmissionLog(paths.submissions)
    timeout = read_settings(paths).kaggle.timeout
    for competition in {e.competition for e in log.entries() if e.status in ("unknown", "pending")}:
        try:
            refresh(log, Kaggle(competition, timeout))
        except UserError as error:
            print(f"Late scores were not fetched: {error}")
    rows = [
        [
            log.folder_of(entry).name,
            entry.time,
            entry.model,
            figure(entry.cv_score),
            entry.public_score or entry.status,
            " ".join(entry.message.split()),
        ]
        for entry in log.entries()
    ]
    if not rows:
        print("Nothing has been submitted yet.")
        return
    print(table([["submission", "time", "model", "CV", "public", "message"], *rows]))
    print(f"\nEach one's file and settings are in its folder under {paths.relative(log.folder)}.")
