"""DVC writes its own records in place, so a kill can leave one that stops the next run."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

from ruamel.yaml.error import YAMLError

from oofstack.common.files import file_digest, write_bytes
from oofstack.pipeline.processes import runs_command
from oofstack.workspace.params import load_yaml
from oofstack.workspace.paths import Paths


class DvcRecords:
    def __init__(self, paths: Paths) -> None:
        self.lock = paths.root / "dvc.lock"
        self.claims = paths.root / ".dvc/tmp/rwlock"
        self.runs = paths.root / ".dvc/cache/runs"
        self.accepted = paths.work / "accepted-lock"

    def mend(self) -> None:
        if not (self._has_dead_claims() or self._unfinished_runs() or self._has_damaged_lock()):
            return
        from dvc.lock import Lock, LockError

        # A live DVC may be halfway through a write. If one keeps this lock, ours will say so.
        self.claims.parent.mkdir(parents=True, exist_ok=True)
        with suppress(LockError), Lock(str(self.claims.with_name("lock"))):
            if self._has_dead_claims():
                self.claims.unlink()
            for leftover in self._unfinished_runs():
                _remove(leftover)
            if self._has_damaged_lock():
                self._set_lock_aside()

    def accept_lock(self) -> None:
        """After DVC has read it without complaint, to spare the next run a slow check."""
        if self.lock.exists() and not self._is_accepted():
            write_bytes(self.accepted, file_digest(self.lock).encode())

    def _is_accepted(self) -> bool:
        return self.accepted.exists() and self.accepted.read_text() == file_digest(self.lock)

    def _has_dead_claims(self) -> bool:
        """DVC's list of the paths in use may be cut short, or name a pid that is now another's."""
        if not self.claims.exists():
            return False
        try:
            claims = json.loads(self.claims.read_bytes())
        except ValueError:
            return True
        readers = [reader for each in claims.get("read", {}).values() for reader in each]
        holders = [*claims.get("write", {}).values(), *readers]
        return bool(holders) and not any(runs_command(h["pid"], h["cmd"]) for h in holders)

    def _unfinished_runs(self) -> list[Path]:
        """DVC takes a draft in its run cache for an entry, and fails on a folder with none."""
        leftovers = []
        for folder in self.runs.glob("*/*/"):
            entries = list(folder.iterdir())
            drafts = [entry for entry in entries if entry.suffix == ".tmp"]
            leftovers += [*drafts, folder] if drafts == entries else drafts
        return leftovers

    def _has_damaged_lock(self) -> bool:
        if not self.lock.exists() or self._is_accepted():
            return False
        from dvc.schema import COMPILED_LOCKFILE_SCHEMA
        from voluptuous import Invalid

        try:
            lock = COMPILED_LOCKFILE_SCHEMA(load_yaml(self.lock.read_bytes()))
        except (YAMLError, Invalid):
            return True
        # A cut inside `hash: md5` passes the schema, and then fails its stage in every run.
        stages = lock.get("stages", {}).values()
        files = [
            file for stage in stages for part in ("deps", "outs") for file in stage.get(part, ())
        ]
        return any(file.get("hash", "md5") != "md5" for file in files)

    def _set_lock_aside(self) -> None:
        names = (self.lock.with_name(f"dvc.lock.damaged-{number}") for number in count(1))
        aside = next(name for name in names if not name.exists())
        self.lock.rename(aside)
        print(
            f"dvc.lock is damaged, and is set aside as {aside.name}. "
            "Finished stages come back from DVC's run cache.",
            flush=True,
        )


def _remove(leftover: Path) -> None:
    if leftover.is_dir():
        leftover.rmdir()
    else:
        leftover.unlink()
