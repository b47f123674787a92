"""Files in git's object store, byte for byte. Branches and the index stay as they are."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from oofstack.common.errors import UserError

Blobs = Mapping[str, str]
"""Git's name for each file's content, by its path in the workspace."""

IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "oofstack"), ("EMAIL", ""))
}


class GitError(UserError):
    """Git refused, or this folder is in no repository."""


@dataclass(frozen=True)
class Git:
    root: Path

    def output(self, *arguments: str, given: str = "", **variables: str) -> bytes:
        # Predictions hardly compress, and trying takes most of the time.
        command = ["git", "-c", "core.looseCompression=0", *arguments]
        environment = os.environ | IDENTITY | variables
        done = subprocess.run(
            command, cwd=self.root, input=os.fsencode(given), env=environment, capture_output=True
        )
        if done.returncode:
            raise GitError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def text(self, *arguments: str, given: str = "", **variables: str) -> str:
        return os.fsdecode(self.output(*arguments, given=given, **variables)).strip()

    def store(self, names: Iterable[str]) -> dict[str, str]:
        """Those of these files that exist."""
        present = sorted(name for name in set(names) if (self.root / name).is_file())
        lines = "".join(f"{self.root / name}\n" for name in present)
        hashes = self.text("hash-object", "-w", "--no-filters", "--stdin-paths", given=lines)
        return dict(zip(present, hashes.split(), strict=True))

    def content(self, blob: str) -> bytes:
        return self.output("cat-file", "blob", blob)

    def commit(self, blobs: Blobs, message: str, parent: str | None) -> str:
        entries = "".join(f"100644 {blob}\t{name}\0" for name, blob in blobs.items())
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            self.output("update-index", "-z", "--index-info", given=entries, **index)
            tree = self.text("write-tree", **index)
        parents = ["-p", parent] if parent else []
        return self.text("commit-tree", "--no-gpg-sign", *parents, tree, given=message)

    def blobs(self, commit: str) -> dict[str, str]:
        entries = self.text("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]
        return {name: about.split()[2] for about, name in (each.split("\t", 1) for each in entries)}
