"""The record of each run: what went in, dvc.lock, and its score."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from oofstack.common.files import digest, file_digest, read_json, require_format, write_json
from oofstack.history.changes import changes
from oofstack.history.git import Blobs, Git, GitError
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec, files_behind

FORMAT = 1
RESULTS = ("dvc.lock", "reports/metrics.json", "reports/scores.csv")
"""Those that DVC's cache does not have."""
SCORE_KEYS = ("metric", "sign", "method", "fingerprint", "submitted", "estimate")


@dataclass(frozen=True)
class Run:
    number: int
    time: str
    after: int | None
    """The run that the workspace was at before this one."""
    changes: Sequence[str]
    raw: Mapping[str, str] = field(default_factory=dict)
    """Hashes of the files in data/raw, which are not kept."""
    result: str | None = None
    """The hash of the stack's summary. None for edits that were set aside without a run."""
    score: Mapping[str, Any] = field(default_factory=dict)
    commit: str = ""


def note_inputs(paths: Paths, specs: Iterable[Spec]) -> None:
    """As a run starts, since the user may have edited them again by its end."""
    files = files_behind(specs)
    raw = {name: seen for name, seen in sorted(files.items()) if name.startswith("data/raw/")}
    with suppress(GitError):  # DVC can be set to work without git.
        blobs = Git(paths.root).store(["params.yaml", *files.keys() - raw.keys()])
        write_json(paths.inputs, {"blobs": blobs, "raw": raw})


class RunLog:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.git = Git(paths.root)

    @cached_property
    def refs(self) -> str:
        """Several workspaces may share one repository."""
        place = self.git.text("rev-parse", "--show-prefix")
        return f"refs/oofstack/{digest(place)}" if place else "refs/oofstack"

    def runs(self) -> list[Run]:
        return sorted(self._read("runs"), key=lambda run: run.number)

    def current(self) -> Run | None:
        return next(iter(self._read("current")), None)

    def _read(self, name: str) -> list[Run]:
        try:
            form = "--format=%(objectname) %(contents:body)"
            lines = self.git.text("for-each-ref", form, f"{self.refs}/{name}").split("\n")
        except GitError:
            return []
        runs = []
        for commit, text in (line.split(" ", 1) for line in lines if line):
            record = json.loads(text)
            require_format(record.pop("format"), "the history of runs", FORMAT)
            runs.append(Run(**record | {"commit": commit}))
        return runs

    def record(self, summary: Mapping[str, Any]) -> None:
        """A result that an earlier run had is a return to that run."""
        if not self.paths.inputs.exists():
            return
        result = file_digest(self.paths.stack / "summary.json")
        run = next((each for each in self.runs() if each.result == result), None)
        if run is None:
            inputs = read_json(self.paths.inputs)
            # After `dvc pull`, `check` may have run in another repository.
            blobs = self._at_hand(inputs["blobs"]) | self.git.store(RESULTS)
            score = {key: summary[key] for key in SCORE_KEYS}
            run = self.add(blobs, inputs["raw"], result=result, score=score)
        self.move_to(run)

    def _at_hand(self, blobs: Blobs) -> dict[str, str]:
        answers = self.git.text("cat-file", "--batch-check", given="\n".join(blobs.values()))
        missing = [name for name, blob in blobs.items() if f"{blob} missing" in answers]
        kept = {name: blob for name, blob in blobs.items() if name not in missing}
        return kept | self.git.store(missing)

    def add(
        self, blobs: Blobs, raw: Mapping[str, str], edited: Sequence[str] = (), **outcome: Any
    ) -> Run:
        last = self.current()
        said = ["the first run"]
        if last:
            inputs = {name: blob for name, blob in blobs.items() if name not in RESULTS}
            before = {**self.git.blobs(last.commit), **last.raw}
            said = changes(before, {**inputs, **raw}, self.git.content)
        said += [name for name in edited if name not in (*said, "params.yaml")]
        said = said or ["params.yaml" if edited else "oofstack or a library"]
        number = max((run.number for run in self.runs()), default=0) + 1
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        run = Run(number, now, last.number if last else None, said, raw, **outcome)
        message = f"Run {number}\n\n{json.dumps({'format': FORMAT} | asdict(run))}\n"
        run = replace(run, commit=self.git.commit(blobs, message, last.commit if last else None))
        self.git.output("update-ref", f"{self.refs}/runs/{number}", run.commit, "")
        return run

    def move_to(self, run: Run) -> None:
        self.git.output("update-ref", f"{self.refs}/current", run.commit)
