"""Numbers and tables as the terminal and the report show them."""

from collections.abc import Sequence


def figure(value: float | None, signed: bool = False) -> str:
    if value is None or value != value:
        return "n/a"
    sign = "+" if signed else ""
    if 0 < abs(value) < 1e-4 or abs(value) >= 1e12:
        return f"{value:{sign}.4g}"
    return f"{value:{sign}.{5 if abs(value) < 10 else 3 if abs(value) < 1000 else 1}f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
