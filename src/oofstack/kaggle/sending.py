"""Sending a file at most once, and finding out what became of it."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError
from oofstack.kaggle.client import Kaggle, KaggleError, KaggleRefusalError, Submission
from oofstack.kaggle.log import Entry, SubmissionLog, tag

AGAIN = "To send it all the same: make submit AGAIN=1"


def require_open(details: Any, name: str) -> None:
    if details.is_kernels_submissions_only:
        raise UserError(f"{name} takes notebooks only. `oofstack bundle` makes one.")
    if details.submissions_disabled:
        raise UserError(f"{name} takes no submissions at present.")
    if not details.user_has_entered:
        raise UserError(f"you have not entered {name}. Join it and accept its rules on Kaggle.")


def refresh(log: SubmissionLog, kaggle: Kaggle) -> list[Submission]:
    """Fill in late scores, and settle uploads whose outcome was unknown. Returns Kaggle's list."""
    listed = kaggle.submissions()
    for entry in log.entries():
        if entry.competition == kaggle.competition and entry.status in ("unknown", "pending"):
            if found := _find(entry, listed, {other.ref for other in log.entries()}):
                log.update(entry, found)
            elif entry.ref is None:
                log.save(replace(entry, status="not sent"))
    return listed


def _find(
    entry: Entry, listed: Sequence[Submission], taken: Collection[int | None]
) -> Submission | None:
    if entry.ref:
        return next((found for found in listed if found.ref == entry.ref), None)
    return next(
        (s for s in listed if tag(entry.file_hash) in s.description and s.ref not in taken), None
    )


def require_new(
    log: SubmissionLog, competition: str, file_hash: str, listed: Sequence[Submission]
) -> None:
    for entry in log.entries():
        if (entry.competition, entry.file_hash) == (competition, file_hash) and entry.ref:
            score = f"public score {entry.public_score}" if entry.public_score else entry.status
            raise UserError(
                f"this very file was sent on {entry.time} (reference {entry.ref}, {score}). {AGAIN}"
            )
    for found in listed:
        if tag(file_hash) in found.description:
            raise UserError(f"Kaggle already has this very file (reference {found.ref}). {AGAIN}")


def send(
    log: SubmissionLog, kaggle: Kaggle, entry: Entry, file: Path, listed: Sequence[Submission]
) -> Entry:
    """`listed` is Kaggle's list from before. Returns only with a reference from the server."""
    try:
        if ref := kaggle.upload(file, entry.description):
            return log.save(replace(entry, ref=ref, status="pending"))
        trouble = "Kaggle's reply had no reference."
    except KaggleRefusalError as error:
        log.save(replace(entry, status="not sent", error=str(error)))
        raise UserError(f"{error} The file was not sent, and no submission was used.") from error
    except KaggleError as error:
        trouble = str(error)
    with suppress(KaggleError):
        if found := _find(entry, kaggle.submissions(), {earlier.ref for earlier in listed}):
            return log.update(entry, found)
    raise UserError(
        f"{trouble} It is not known whether the submission was made. "
        "The next `make submit` looks it up before it sends anything."
    )


def await_score(log: SubmissionLog, kaggle: Kaggle, entry: Entry, seconds: float) -> Entry:
    deadline = time.monotonic() + seconds
    pause = 0.25
    while entry.ref and entry.status == "pending" and time.monotonic() < deadline:
        time.sleep(min(pause, seconds))
        pause = min(2 * pause, 10)
        with suppress(KaggleError):
            entry = log.update(entry, kaggle.submission(entry.ref))
    return entry
