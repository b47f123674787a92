"""Dates as people and spreadsheets spell them."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

TIME = r"(?:(?:T|,? +)\d{1,2}:\d{2}.{0,60})?"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d{1,2}[-/.]\d{1,2}|-\d{2})"
YEAR_LAST = r"(?:\d{1,2}[-/]\d{1,2}[-/]|\d{2}\.\d{2}\.)\d{2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DAY_AND_MONTH = rf"(?:[A-Z][a-z]+,? )?{DAY}[- ./]*{MONTH}[- ,/]*"
WITH_NAME = (
    rf"{DAY_AND_MONTH}\d{{2,4}}|(?:[A-Z][a-z]+,? )?{MONTH}[- ]{DAY},?[- ]\d{{4}}"
    rf"|{MONTH}[- ]\d{{4}}"
)
DATE = rf"(?:{YEAR_FIRST}|{YEAR_LAST}|{WITH_NAME}){TIME}"
FIELDS = r"^(?P<one>\d{1,2})(?P<mark>[-/.])(?P<two>\d{1,2})[-/.](?P<year>\d{4}|\d{2})(?P<time>.*)$"
SHORT_YEAR = rf"^(\d{{1,2}}[-/.]\d{{1,2}}[-/.]|{DAY_AND_MONTH})(\d\d)((?:\D.*)?)$"
ZONE = r" *\(?(?:(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?(?: \(.*)?|([A-Z]{3,4}))\)?$"
OPEN_END = r"(?:^|[-/. ])(?:[29]999|000[01])(?:\D|$)"
# Names with several meanings in wide use, such as IST, are left out.
ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12},
}
EARLIEST_MIDDLE_YEAR = 1940


def looks_like_dates(values: pd.Series) -> pd.Series:
    return values.str.fullmatch(DATE)


def real_dates(dates: pd.Series) -> pd.Series:
    """In UTC. A year such as 9999 stands for "never", and is no date to calculate with."""
    dates = pd.to_datetime(dates, utc=True).dt.tz_localize(None).dt.as_unit("us")
    return dates.where(dates.between(np.datetime64("1000-01-01"), np.datetime64("2999-01-01")))


def _offset(zone: re.Match[str]) -> str:
    sign, hours, minutes, name = zone.groups()
    if name:
        return f" {ZONE_HOURS[name]:+03}:00" if name in ZONE_HOURS else ""
    return f" {sign}{hours:0>2}:{minutes or '00'}"


def _parts(values: pd.Series, pattern: str) -> pd.DataFrame:
    """The groups of the cells that match. Finding those first is much the quicker."""
    return values[values.str.match(pattern)].str.extract(pattern)


def _cast(text: pd.Series) -> pa.Array | None:
    """The quick way, for a column of nothing but ISO dates and times."""
    cells = pa.array(text)
    try:
        cells[:20].cast(pa.timestamp("us"))  # A failing cast is slow.
        return cells.cast(pa.timestamp("us"))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


class Datings:
    """A column of text, read as dates. Only cells such as 01/02/2024 depend on an order."""

    def __init__(self, text: pd.Series) -> None:
        self.text = text
        self._plain = _cast(text)
        self._codes, distinct = pd.factorize(text if self._plain is None else text.iloc[:1])
        self._count = len(distinct)
        self._cells = pd.Series(distinct)[looks_like_dates].copy()
        self._fields = _parts(self._cells, FIELDS).astype({"one": int, "two": int})
        self.mark = str(self._fields.mark.mode()[0]) if len(self._fields) else None
        """What stands between day and month, where both are numbers."""

    def only_under(self, dayfirst: bool) -> pd.Series:
        """The spellings that show this order."""
        day, month = (self._fields[part] for part in ("one", "two")[:: 1 if dayfirst else -1])
        return self._cells[day.index[day.between(13, 31) & (month <= 12)]]

    def doubtful(self) -> pd.Series:
        one = self._fields.one
        two = self._fields.two
        return self._cells[one.index[one.between(1, 12) & two.between(1, 12) & (one != two)]]

    @cached_property
    def _short_years(self) -> pd.DataFrame:
        return _parts(self._cells, SHORT_YEAR)

    def with_short_years(self) -> pd.Series:
        return self._cells[self._short_years.index]

    def first_year(self) -> int | None:
        """The start of the hundred years in which the two-digit years lie closest together."""
        years = np.unique(self._short_years[1].astype(int))
        if not len(years):
            return None
        gaps = np.diff(years, append=years[0] + 100)
        middle = int(years[gaps.argmax()] + gaps.max() // 2 + 50)
        return EARLIEST_MIDDLE_YEAR + (middle - EARLIEST_MIDDLE_YEAR) % 100 - 50

    @cached_property
    def _zoned(self) -> pd.Series:
        return self._cells[self._cells.str.contains(r":\d\d.*[A-Z]{3}")]

    def with_unknown_zones(self) -> pd.Series:
        names = self._zoned.str.extract(ZONE)[3]
        return self._zoned[names.notna() & ~names.isin(ZONE_HOURS)]

    def values(self, dayfirst: bool | None, first_year: int | None) -> pd.Series:
        """NaT where a cell is no date. Times with a zone become UTC."""
        if self._plain is not None:
            return real_dates(self._plain.to_pandas().set_axis(self.text.index))
        cells = self._cells.copy()
        if first_year is not None and len(short := self._short_years):
            year = first_year + (short[1].astype(int) - first_year) % 100
            cells[short.index] = short[0] + year.astype(str) + short[2]
        if len(self._zoned):
            zoned = cells[self._zoned.index]
            cells[zoned.index] = zoned.str.replace(ZONE, _offset, regex=True)
        if len(self._fields):
            cells[self._fields.index] = _year_first(cells[self._fields.index], bool(dayfirst))
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
        if (others := dates.isna()).any():
            spelt = pd.to_datetime(cells[others], format="mixed", utc=True, errors="coerce")
            dates[others] = spelt.dt.as_unit("us")
        dates = real_dates(dates).reindex(range(self._count))
        return dates.iloc[self._codes].set_axis(self.text.index)


def _year_first(cells: pd.Series, dayfirst: bool) -> pd.Series:
    one, _, two, year, time = (field for _, field in cells.str.extract(FIELDS).items())
    day_is_one = (one.astype(int) > 12) | ((two.astype(int) <= 12) & dayfirst)
    day = one.where(day_is_one, two).str.zfill(2)
    month = two.where(day_is_one, one).str.zfill(2)
    return year + "-" + month + "-" + day + time.str.lstrip(",")
