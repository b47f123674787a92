"""Numbers as people and spreadsheets spell them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("?", "-", "--", "\u2013", "\u2014", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
}
WORDS = {"true": "1", "false": "0", "infinity": "inf", "-infinity": "-inf", "+inf": "inf"}
# Currency signs, and the spaces and apostrophes that group digits.
DECORATION = "[$\u20ac\u00a3\u00a5\u20b9 \u00a0\u202f\u2009'\u2019]"


class AmbiguousError(Exception):
    """A value can be read in two ways, and nothing in its file says which."""


def _pattern(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    return rf"-?inf|[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"


def _bare(values: pd.Series) -> pd.Series:
    values = values.str.normalize("NFKC").str.lower().replace(WORDS).str.replace("\u2212", "-")
    values = values.str.replace(r'^="(.*)"$', r"\1", regex=True)
    # A space between digits groups thousands, unless the groups are of another size.
    spaced = values.str.contains(r"\d \d") & ~values.str.contains(r"^\D*\d{1,3}(?: \d{3})+(?:\D|$)")
    values = values.where(spaced, values.str.replace(DECORATION, "", regex=True))
    return values.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True).str.removesuffix("%")


def decimal_mark(values: pd.Series) -> str | None:
    """The mark that these values show, if any can be read in one way only."""
    bare = _bare(values)
    point, comma = (bare.str.fullmatch(_pattern(mark)) for mark in ".,")
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas else "." if points > commas else ","


def number_share(values: pd.Series) -> float:
    """Under the decimal mark that suits these values better."""
    bare = _bare(values)
    return float(max(bare.str.fullmatch(_pattern(mark)).mean() for mark in ".,"))


def is_missing(values: pd.Series) -> pd.Series:
    return values.str.lower().isin(MISSING)


def to_numbers(text: pd.Series, decimal: str | None) -> pd.Series:
    """NaN where a cell is no number. `decimal` settles values such as 1,234."""
    cells = pa.array(text)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    for kind in (pa.int64(), pa.float64())[: 2 if decimal == "." else 1]:
        try:
            cells[:200].cast(kind)  # A failing cast is slow, so it is tried on a few cells first.
            return cells.cast(kind).to_pandas().set_axis(text.index)
        except pa.ArrowInvalid:
            continue
    codes, distinct = pd.factorize(text)
    values = pd.Series(distinct)
    bare, mark = _bare(values), decimal_mark(values) or decimal
    valid = bare.str.fullmatch(_pattern(mark or "."))
    if mark is None and (marked := values[valid & bare.str.contains("[.,]")]).size:
        raise AmbiguousError(marked.iloc[0])
    bare = bare.str.replace("." if mark == "," else ",", "").str.replace(",", ".")
    parsed = np.asarray(bare.where(valid).astype(float)) / np.where(
        values.str.endswith("%"), 100, 1
    )
    return pd.Series(parsed[codes], text.index)
