"""Dates as people and spreadsheets spell them."""

import pandas as pd

from oofstack.data.numbers import AmbiguousError

TIME = r"(?:(?:T|,? +)\d{1,2}:\d{2}.{0,24})?"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d{1,2}[-/.]\d{1,2}|-\d{2})"
YEAR_LAST = r"(?:\d{1,2}[-/]\d{1,2}[-/]|\d{2}\.\d{2}\.)\d{2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
WITH_NAME = (
    rf"(?:[A-Z][a-z]+,? )?(?:{DAY}[- ./]*{MONTH}[- ,/]*\d{{2,4}}|{MONTH}[- ]{DAY},?[- ]\d{{4}})"
    rf"|{MONTH}[- ]\d{{4}}"
)
DATE = rf"(?:{YEAR_FIRST}|{YEAR_LAST}|{WITH_NAME}){TIME}"
FIELDS = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d{2})(.*)$"


def looks_like_dates(values: pd.Series) -> pd.Series:
    return values.str.fullmatch(DATE)


def day_comes_first(values: pd.Series) -> bool | None:
    """What dates such as 31/01/2024 show, if there are any."""
    if not values.str.match(FIELDS).any():
        return None
    fields = values.str.extract(FIELDS).dropna()
    if (fields[0].astype(int) > 12).any():
        return True
    if (fields[2].astype(int) > 12).any():
        return False
    return True if (fields[1] == ".").all() else None


def to_dates(text: pd.Series, dayfirst: bool | None) -> pd.Series:
    """NaT where a cell is no date. Times with a zone become UTC."""
    codes, distinct = pd.factorize(text)
    values = pd.Series(distinct)
    values = values.where(looks_like_dates(values))
    year_last = values.str.match(FIELDS)
    if year_last.any():
        shown = day_comes_first(values[year_last])
        values[year_last] = _year_first(values[year_last], dayfirst if shown is None else shown)
    dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if (others := dates.isna() & values.notna()).any():
        spelt = pd.to_datetime(values[others], format="mixed", utc=True, errors="coerce")
        dates[others] = spelt.dt.as_unit("us")
    return dates.dt.tz_localize(None).iloc[codes].set_axis(text.index)


def _year_first(values: pd.Series, dayfirst: bool | None) -> pd.Series:
    first, _, second, year, time = (field for _, field in values.str.extract(FIELDS).items())
    if dayfirst is None and (differ := first.astype(int) != second.astype(int)).any():
        raise AmbiguousError(values[differ].iloc[0])
    day, month = (first, second) if dayfirst else (second, first)
    century = year.map(lambda digits: "" if len(digits) == 4 else "20" if digits < "69" else "19")
    return century + year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + time.str.lstrip(",")
