"""Which spellings of a label, a level or a code mean the same, and which do not."""

import re
from collections.abc import Collection, Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MOST_LEVELS = 20_000
FEW_LEVELS = 50
LONGEST_LEVEL = 100


def without_point_zero(spelling: str) -> str:
    """A column with one blank is often saved with 2.0 for every 2."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", spelling)


def _key(level: str) -> str:
    return " ".join(without_point_zero(level).casefold().split())


def are_distinct(levels: Collection[str]) -> bool:
    """Whether case, spaces and a closing .0 tell no two of these apart."""
    return len(set(map(_key, levels))) == len(levels)


def respellings(cells: Iterable[str], levels: Collection[str]) -> dict[str, str]:
    """The level that each unknown cell plainly means: `Yes` for `yes`, and `2` for `2.0`."""
    unknown = set(cells).difference(levels)
    if not unknown or not are_distinct(levels):
        return {}
    by_key = {_key(level): level for level in levels}
    return {cell: by_key[_key(cell)] for cell in unknown if _key(cell) in by_key}


def levels_of(cells: pd.Series) -> list[str] | None:
    """None for names and free text, where new rows are expected to bring new values."""
    distinct = pd.Series(cells.unique()).dropna()
    most = min(MOST_LEVELS, max(FEW_LEVELS, len(cells) // 2))
    if len(distinct) > most or (distinct.str.len() > LONGEST_LEVEL).any():
        return None
    return sorted(distinct)


def padded_twins(text: pd.Series, are_whole: bool) -> pd.Series:
    """The cells such as 01234 or 1.10, in a column that also has 1234 or 1.1."""
    cells = pa.array(text)
    is_long = pc.greater(pc.binary_length(cells), 1)
    suspect = pc.and_(pc.starts_with(cells, "0"), is_long)
    if not are_whole:
        trailing = pc.and_not(pc.ends_with(cells, "0"), pc.ends_with(cells, ".0"))
        suspect = pc.or_(pc.and_not(suspect, pc.starts_with(cells, "0.")), trailing)
    if not pc.any(suspect).as_py():
        return text.iloc[:0]
    suspects = cells.filter(suspect).unique()
    padding = r"^0+(\d+)$|^(\d+\.\d*[1-9])0+$"
    padded = suspects.filter(pc.match_substring_regex(suspects, padding))
    if not len(padded):
        return text.iloc[:0]
    short = pc.replace_substring_regex(padded, padding, r"\1\2")
    twins = padded.filter(pc.is_in(short, cells.filter(pc.is_in(cells, short))))
    return text[pc.is_in(cells, twins).to_numpy(zero_copy_only=False)]
