"""Commands that would spoil each other's work take turns."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from oofstack.common.errors import UserError

PATIENCE_SECONDS = 20


def take_turn(
    file: Path, doing: str, patience: float = PATIENCE_SECONDS
) -> AbstractContextManager[object]:
    """The turn ends with its `with` block or with the process, so a kill leaves no stale lock."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(file, thread_local=False, is_singleton=True).acquire(timeout=patience)
    except Timeout as error:
        raise UserError(f"another command is {doing}. Try again when it has ended.") from error
