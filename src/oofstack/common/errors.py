"""Errors that the user can mend. The command line prints them without a traceback."""

import difflib
import traceback
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class UserError(Exception):
    """A fault in the user's files, settings or code, described well enough to mend it."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"error: {self}"]


def listing(items: Iterable[object], most: int = 8) -> str:
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def unknown(name: object, choices: Collection[str], what: str) -> str:
    """Words for a name that is not among the choices, with the nearest one."""
    by_spelling = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), by_spelling, n=1, cutoff=0)
    hint = f"Did you mean {by_spelling[nearest[0]]!r}?" if nearest else "There is none to choose."
    distinct = dict.fromkeys(choices)
    others = f" The choices are {listing(distinct, 25)}." if 1 < len(distinct) <= 25 else ""
    return f"unknown {what} {name!r}. {hint}{others}"


def require_choice(name: object, choices: Collection[str], what: str, where: str) -> None:
    if not (isinstance(name, Hashable) and name in choices):
        raise UserError(f"{where}: {unknown(name, choices, what)}")


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Name what was running when a library or the user's code failed, and the user's own line."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{culprit}: {error}") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "competition" in Path(frame.filename).parts[-3:]]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        reason = str(error).split("Stack trace:")[0].strip()
        raise UserError(f"{culprit} failed{place}: {type(error).__name__}: {reason}") from error
