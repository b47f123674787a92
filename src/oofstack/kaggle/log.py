"""The submission log: a folder for each, with the exact file and the settings that made it."""

import gzip
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from oofstack.common.files import digest, read_json, write_bytes, write_json
from oofstack.kaggle.client import Submission


@dataclass(frozen=True)
class Entry:
    number: int
    time: str
    competition: str
    file_hash: str
    model: str
    cv_score: float
    message: str
    status: str = "unknown"
    """unknown or not sent, until Kaggle gives a reference; then pending, complete or error."""
    ref: int | None = None
    public_score: str | None = None
    error: str | None = None

    @property
    def description(self) -> str:
        return f"{self.message or f'{self.model}, CV {self.cv_score:.5g}'} {tag(self.file_hash)}"


def tag(file_hash: str) -> str:
    """It ends each description, so that a file can be found among Kaggle's submissions."""
    return f"[oofstack {file_hash}]"


@dataclass(frozen=True)
class SubmissionLog:
    folder: Path

    def entries(self) -> list[Entry]:
        entries = (Entry(**read_json(path)) for path in self.folder.glob("*/entry.json"))
        return sorted(entries, key=lambda entry: entry.number)

    def folder_of(self, entry: Entry) -> Path:
        return self.folder / f"{entry.number:04}-{entry.file_hash[:8]}"

    def begin(
        self,
        file: Path,
        settings: Iterable[Path],
        competition: str,
        model: str,
        score: float,
        message: str,
    ) -> Entry:
        """Written before the upload, so that no crash can lose the fact that one was tried."""
        content = file.read_bytes()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        number = max((entry.number for entry in self.entries()), default=0) + 1
        entry = Entry(number, now, competition, digest(content), model, score, message)
        write_bytes(self.folder_of(entry) / "submission.csv.gz", gzip.compress(content, 6, mtime=0))
        for path in settings:
            # Under their own names, DVC would take them for a second pipeline's.
            write_bytes(self.folder_of(entry) / f"used-{path.name}", path.read_bytes())
        return self.save(entry)

    def save(self, entry: Entry) -> Entry:
        write_json(self.folder_of(entry) / "entry.json", asdict(entry))
        return entry

    def update(self, entry: Entry, found: Submission) -> Entry:
        entry = replace(entry, ref=found.ref or entry.ref, status=found.status)
        return self.save(replace(entry, public_score=found.public_score, error=found.error))
