"""Numbers as people and spreadsheets spell them."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oofstack.common.arrays import Array

MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("?", "-", "--", "\u2013", "\u2014", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
}
WORDS = {"true": "1", "false": "0", "infinity": "inf", "-infinity": "-inf", "+inf": "inf"}
# Currency signs, and the spaces and apostrophes that group digits.
DECORATION = "[$\u20ac\u00a3\u00a5\u20b9 '\u2019]"
GROUPED = rf"^\D*\d{{1,3}}(?:{DECORATION}\d{{3}})+(?:[.,]\d*)?\D*$"
RAISED_DIGIT = "[\u00b2\u00b3\u00b9\u2070-\u2089]"
DURATION = r"-?\d{1,5} days \+?\d\d:\d\d:\d\d(?:\.\d+)?"
PLAIN = r"(?i)[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|true|false|[-+]?inf(?:inity)?"
TWO_WAYS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
OTHER_MARK = {".": ",", ",": "."}
ODD_SHARE = 0.05
EXACT_IN_FLOAT = 2**53
HEAD = 200


def _pattern(decimal: str) -> str:
    group = f"[{OTHER_MARK[decimal]}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    return rf"-?inf|[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"


def _bare(values: pd.Series) -> pd.Series:
    values = values.where(values.str.contains(RAISED_DIGIT), values.str.normalize("NFKC"))
    values = values.str.lower().replace(WORDS).str.replace("\u2212", "-")
    values = values.str.replace(r'^="(.*)"$', r"\1", regex=True)
    # Between digits, a space or an apostrophe must group thousands: 5'7 is a height.
    apart = values.str.contains(rf"\d{DECORATION}+\d") & ~values.str.contains(GROUPED)
    values = values.where(apart, values.str.replace(DECORATION, "", regex=True))
    return values.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True).str.removesuffix("%")


def is_missing(values: pd.Series) -> pd.Series:
    return values.str.lower().isin(MISSING)


def looks_like_numbers(values: pd.Series) -> pd.Series:
    either = f"{_pattern('.')}|{_pattern(',')}"
    return _bare(values).str.fullmatch(either) | values.str.fullmatch(DURATION)


def _cast(text: pd.Series) -> pa.Array | None:
    """The quick way, for a column of nothing but plain numbers and blanks."""
    cells = pa.array(text)
    if pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    for kind in (pa.int64(), pa.float64()):
        try:
            cells[:HEAD].cast(kind)  # A failing cast is slow, so it is tried on a few cells first.
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


class Numerals:
    """A column of text, read as numbers. Only cells such as 1,234 depend on a decimal mark."""

    def __init__(self, text: pd.Series) -> None:
        self.text = text
        self._plain = _cast(text)
        self._is_whole = self._plain is not None and self._plain.type == pa.int64()

    @cached_property
    def _factors(self) -> tuple[Array, pd.Index]:
        return pd.factorize(self.text)

    @cached_property
    def _spellings(self) -> pd.DataFrame:
        """Each distinct cell, and the decimal marks under which it is a number."""
        cells = pd.Series(self._factors[1])
        bare = _bare(cells) if self._plain is None else cells.str.lower()
        fits = {mark: bare.str.fullmatch(_pattern(mark)) for mark in ".,"}
        return pd.DataFrame({"cell": cells, "bare": bare, **fits})

    def only_under(self, mark: str) -> pd.Series:
        """The spellings that show this decimal mark."""
        spellings = self._spellings
        return spellings.cell[spellings[mark] & ~spellings[OTHER_MARK[mark]]]

    def doubtful(self, holding: str = ".,") -> pd.Series:
        """The spellings with one of these marks that can be read in two ways."""
        if self._is_whole:
            return self.text.iloc[:0]
        bare = self._spellings.bare
        return self._spellings.cell[bare.str.fullmatch(TWO_WAYS.replace(".,", holding))]

    def shows(self, mark: str, least: int = 2) -> bool:
        """Whether more than odd cells show this decimal mark.

        To make thousands of 1.234, a few cells such as 1.234,5 will do, but 4,5 needs a majority.
        """
        showing = self.only_under(mark)
        if self._count(showing) < min(least, len(self.text)):
            return False
        other = OTHER_MARK[mark]
        grouped = self._count(showing[showing.str.contains(other, regex=False)])
        thousands = self._count(self.doubtful(other))
        if self._count(showing) <= thousands and grouped <= max(1, ODD_SHARE * thousands):
            return False
        return self._count(showing) > ODD_SHARE * self._count(self.doubtful(mark))

    def _count(self, spellings: pd.Series) -> int:
        return int(np.bincount(self._factors[0])[spellings.index].sum())

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks that the column itself shows."""
        if self._is_whole:
            return []
        if self._plain is not None:
            head = pa.array(self.text.iloc[:HEAD])
            two_ways = pc.match_substring_regex(head, f"^{TWO_WAYS}$")
            showing = len(head.filter(pc.and_not(pc.match_substring(head, "."), two_ways)))
            if showing > max(1, 2 * len(head.filter(two_ways))):
                return ["."]
        return [mark for mark in ".," if self.shows(mark)]

    def is_plain(self, mark: str | None) -> bool:
        return self._is_whole or (self._plain is not None and mark != ",")

    def values(self, mark: str | None) -> pd.Series:
        """NaN where a cell is no number."""
        if self._plain is not None and self.is_plain(mark):
            return self._plain.to_pandas().set_axis(self.text.index)
        cells, bare, point, comma = (column for _, column in self._spellings.items())
        by_comma = comma if mark == "," else comma & ~point
        digits = bare.str.replace(",", "").mask(
            by_comma, bare.str.replace(".", "").str.replace(",", ".")
        )
        parsed = digits.where(point | comma).astype(float)
        parsed /= np.where(cells.str.endswith("%"), 100, 1)
        if (lasting := cells.str.fullmatch(DURATION)).any():
            parsed[lasting] = pd.to_timedelta(cells[lasting], errors="coerce").dt.total_seconds()
        return pd.Series(parsed.to_numpy()[self._factors[0]], self.text.index)
