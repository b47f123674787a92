"""Upload the submission to Kaggle, and wait for its score."""

import os
from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import file_digest, write_csv
from oofstack.common.formatting import figure
from oofstack.data.reading import read_table
from oofstack.data.submission import check_against_sample
from oofstack.ensemble.fitted import Submitted
from oofstack.kaggle import sending
from oofstack.kaggle.client import Kaggle
from oofstack.kaggle.log import Entry, SubmissionLog
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.dvc import repro
from oofstack.settings.sections import Settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import submission_of, submitted_from

YES = ("1", "y", "yes", "true", "on")


def run(paths: Paths, message: str, again: bool, model: str | None) -> None:
    repro(paths)
    settings = checked_settings(paths)
    store = Store(paths)
    file = paths.submission
    submitted = submitted_from(store, model)
    if model:
        file = paths.reports / f"submission-{model}.csv"
        write_csv(file, submission_of(store, submitted))
    if settings.data.sample:
        check_against_sample(
            read_table(file), read_table(paths.raw / settings.data.sample), store.layout
        )
    try:
        entry = _upload(paths, settings, file, submitted, message, again and _make_agrees())
    except UserError as error:
        raise UserError(f"{error}\nThe checked file is {file}") from error
    if entry.status == "error":
        raise UserError(f"Kaggle could not score submission {entry.ref}: {entry.error}")
    public = entry.public_score or "not in yet; `oofstack submissions` fetches it later"
    print(f"CV score {figure(submitted.cv_score)}, public score {public}", flush=True)
    repro(paths, "report")


def _make_agrees() -> bool:
    """Older Makefiles pass --again for any value of AGAIN, 0 too."""
    given = os.environ.get("AGAIN", "").strip().lower()
    return "MAKELEVEL" not in os.environ or not given or given in YES


def _upload(
    paths: Paths,
    settings: Settings,
    file: Path,
    submitted: Submitted,
    message: str,
    again: bool,
) -> Entry:
    log = SubmissionLog(paths.submissions)
    competition = settings.kaggle.competition
    if not competition:
        raise UserError(
            "set kaggle.competition in params.yaml, or upload the file on Kaggle's site."
        )
    kaggle = Kaggle(competition, settings.kaggle.timeout)
    sending.require_open(kaggle.details(), competition)
    listed = sending.refresh(log, kaggle)
    if not again:
        sending.require_new(log, competition, file_digest(file), listed)
    if kaggle.submissions_left() < 1:
        raise UserError(f"you have no submissions left today in {competition}.")
    used = [paths.params, paths.root / "dvc.lock", paths.stack / "summary.json"]
    entry = log.begin(file, used, competition, submitted.model, submitted.cv_score, message)
    entry = sending.send(log, kaggle, entry, file, listed)
    print(f"Submitted {file.name} to {competition}: reference {entry.ref}", flush=True)
    return sending.await_score(log, kaggle, entry, settings.kaggle.wait)
