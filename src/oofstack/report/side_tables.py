"""What each side table adds, and how many rows found a match in it."""

from collections.abc import Iterable, Mapping
from typing import Any


def table_rows(
    matches: Iterable[Mapping[str, Any]], importance: Mapping[str, float]
) -> list[dict[str, Any]]:
    """`matches` come from every feature set. A column that is made from a table's counts for it."""
    fullest = sorted(matches, key=lambda match: len(match["columns"]))
    rows = []
    for match in {(each["table"], *each["key"]): each for each in fullest}.values():
        gains = {
            name: share
            for name, share in importance.items()
            if any(column in name for column in match["columns"])
        }
        rows.append({**match, "share": sum(gains.values()), "strongest": next(iter(gains), "")})
    return sorted(rows, key=lambda row: -row["share"])
