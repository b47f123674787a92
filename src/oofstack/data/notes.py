"""What was skipped, blanked or retyped, in words."""

import sys
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

MOST_LINES_OF_A_KIND = 5


class Remark(NamedTuple):
    """What happened to some cells of a column."""

    column: str
    cells: int
    example: str
    what: str


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def skipped(file: str, count: int, thing: str, example: str = "") -> list[str]:
    """No note where nothing was skipped."""
    shown = f"{', such as' if count > 1 else ':'} {example[:80]!r}" if example else ""
    return [f"{file}: skipped {counted(count, thing)}{shown}"] if count else []


def summary(file: str, remarks: Iterable[Remark]) -> list[str]:
    """A line for each remark. What happened to many columns takes one line."""
    lines = []
    for what, group in groupby(sorted(remarks, key=lambda r: r.what), lambda r: r.what):
        alike = list(group)
        if len(alike) <= MOST_LINES_OF_A_KIND:
            lines += [
                f"{file}, column {r.column!r}: {counted(r.cells, 'cell')} {what} ({r.example})"
                for r in alike
            ]
        else:
            cells = counted(sum(remark.cells for remark in alike), "cell")
            example = f"{alike[0].example} in {alike[0].column!r}"
            lines.append(f"{file}, {len(alike):,} columns: {cells} {what} ({example})")
    return lines


def to_stderr(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
