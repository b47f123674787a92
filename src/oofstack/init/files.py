"""Which of a competition's files are train, test and the sample submission."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from oofstack.common.errors import UserError, listing, require_choice
from oofstack.data.archives import JSON_SUFFIXES, PACKED_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES

ROLES = {
    "train": {"train", "training", "trainset", "traindata"},
    "test": {"test", "testing", "testset", "testdata"},
    "sample": {"submission", "samplesubmission", "submit", "sample", "entry", "benchmark"},
}
ANSWERS = {"label", "labels", "target", "targets", "y", "answers"}
FILLER = {"data", "set", "dataset", "values", "features", "x"}


def _stem(file: str) -> str:
    name = PurePosixPath(file).name
    for suffixes in (PACKED_SUFFIXES, TABLE_SUFFIXES):
        name = PurePosixPath(name).stem if name.lower().endswith(suffixes) else name
    return name


def _words(file: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", _stem(file))}


def _role(file: str) -> str | None:
    words = _words(file)
    roles = [role for role, names in ROLES.items() if words & names]
    if words & {"submission", "samplesubmission"}:
        return "sample"
    if words & ANSWERS:
        return "labels" if "train" in roles else None
    return roles[0] if roles else None


def locate(files: Sequence[str], role: str, given: str | None) -> str | None:
    """The file for a role: the one given, or the one whose name says it most plainly."""
    if given is not None:
        require_choice(given, files, "file", f"--{role}")
        return given

    def extra_words(file: str) -> int:
        words = _words(file)
        return len(words - ROLES.get(role, ROLES["train"]) - FILLER) - ("sample" in words)

    candidates = [file for file in files if _role(file) == role]
    plainest = [
        file for file in candidates if extra_words(file) == min(map(extra_words, candidates))
    ]
    if len({(PurePosixPath(file).parent, _stem(file)) for file in plainest}) > 1:
        raise UserError(f"the {role} file could be any of {listing(plainest)}. Give --{role}.")
    # What remains is one table in several formats.
    return min(plainest, key=_preference, default=None)


def _preference(file: str) -> tuple[bool, bool, int]:
    return ".csv" not in file, file.lower().endswith(WORKBOOK_SUFFIXES + JSON_SUFFIXES), len(file)
