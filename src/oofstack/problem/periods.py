"""Times as whole numbers of periods, however the files spell them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice

PART = 10_000
"""Above any month, week, day or hour."""
SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
SLACK_SECONDS = 3 * 3600
"""Local midnight, once it is in UTC, moves with daylight saving."""


def time_values(frame: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """Values that sort as the times do: from one column, or from a year and its parts."""
    for name in names:
        require_choice(name, list(frame), "column", "folds.time")
    if len(names) > 1:
        columns = pd.DataFrame({name: with_months_numbered(frame[name]) for name in names})
        if not all(map(types.is_numeric_dtype, columns.dtypes)):
            raise UserError(
                "folds.time: several columns must be numbers or months' names, the year first."
            )
        return _in_order(columns)
    column = with_months_numbered(frame[names[0]])
    if column.dtype == "category":
        column = column.astype(str)
    if not types.is_string_dtype(column):
        return column
    if column.isna().all():
        return pd.Series(np.nan, column.index)
    if not names_periods(column):
        raise UserError(
            f"folds.time: column {names[0]!r} holds text, and not of one form such as 2019Q3 or "
            "era12. Give dates or numbers."
        )
    codes, periods = pd.factorize(column)
    parts = pd.Series(periods, dtype=str).str.findall(r"\d+").tolist()
    return _in_order(pd.DataFrame(parts).astype(float)).reindex(codes).set_axis(column.index)


def with_months_numbered(column: pd.Series) -> pd.Series:
    """As it is, unless it holds only English names of months, whole or cut short."""
    if column.dtype.kind != "O" or column.nunique() > 3 * len(MONTH_NAMES):
        return column
    codes, spellings = pd.factorize(column)
    numbers = [
        [at for at, name in enumerate(MONTH_NAMES, 1) if name.startswith(str(each).lower())]
        for each in spellings
    ]
    if any(len(each) != 1 for each in numbers):
        return column
    return pd.Series(np.append(numbers, np.nan)[codes], column.index)


def names_periods(column: pd.Series) -> bool:
    """Text that differs only in one number, or in numbers of which the first is a year."""
    values = column.dropna().drop_duplicates()
    is_ordered = values.str.fullmatch(r"\D*(?:\d+\D*|(?:19|20)\d\d(?:\D+\d{1,4}){1,2}\D*)")
    return bool(is_ordered.all() and values.str.replace(r"\d+", "", regex=True).nunique() == 1)


def _in_order(parts: pd.DataFrame) -> pd.Series:
    return pd.Series(parts.to_numpy(float) @ PART ** np.arange(parts.shape[1])[::-1], parts.index)


@dataclass(frozen=True)
class Frequency:
    count: float
    unit: str
    """Empty where time is a plain number."""

    @classmethod
    def written_as(cls, text: str) -> "Frequency":
        units = "|".join([*SECONDS, *MONTHS])
        found = re.fullmatch(rf"(\d+(?:\.\d+)?)? *(?:({units})s?)?", text)
        if not text or not found or not float(found[1] or 1):
            raise UserError(
                f"folds.frequency: {text!r} is neither a period, such as `day`, `month` or "
                "`15 minutes`, nor the step of a number."
            )
        return cls(float(found[1] or 1), found[2] or "")

    def __str__(self) -> str:
        if self.count == 1 and self.unit:
            return self.unit
        return f"{self.count:.10g} {self.unit}s" if self.unit else f"{self.count:.10g}"

    def dates(self, frame: pd.DataFrame, names: Sequence[str]) -> pd.Series:
        times = time_values(frame, names)
        if times.dtype.kind == "M":
            return times
        if not self.unit:
            raise UserError(f"folds.time: {names[0]!r} holds no dates.")
        codes, numbers = pd.factorize(times)
        dates = pd.Series([self._date(int(each), len(names)) for each in numbers], dtype="M8[us]")
        return dates.reindex(codes).set_axis(times.index)

    def _date(self, number: int, columns: int) -> pd.Timestamp:
        """From a year and its parts: in columns, in text such as 2019Q3, or as in 201903."""
        digits = str(number)
        width = 2 if self.unit == "day" and columns == 1 else 4
        parts = [int(digits[at : at + width]) for at in range(4, len(digits), width)] or [1]
        try:
            year = pd.Timestamp(int(digits[:4]), 1, 1)
            if parts[1:]:
                return pd.Timestamp(year.year, *parts)
            if self.unit in MONTHS:
                return year + pd.DateOffset(months=(parts[0] - 1) * MONTHS[self.unit])
            first = pd.Timestamp.fromisocalendar(year.year, 1, 1) if self.unit == "week" else year
            return first + pd.Timedelta(seconds=(parts[0] - 1) * SECONDS[self.unit])
        except (ValueError, TypeError) as error:
            raise UserError(f"folds.time: {number} is no {self.unit} of a year.") from error

    def periods(self, frame: pd.DataFrame, names: Sequence[str]) -> Array:
        """NaN where a row has no time."""
        if not self.unit:
            times = time_values(frame, names)
            if times.dtype.kind == "M":
                raise UserError(f"folds.frequency: {names[0]!r} holds dates, so name a period.")
            return np.floor(times.to_numpy(float, na_value=np.nan) / self.count + 1e-3)
        dates = self.dates(frame, names)
        if self.unit in MONTHS:
            dates = dates + pd.Timedelta(seconds=SLACK_SECONDS)
            months = (12 * dates.dt.year + dates.dt.month - 1).to_numpy(float)
            return np.floor(months / (self.count * MONTHS[self.unit]))
        step = self.count * SECONDS[self.unit]
        seconds = (dates - pd.Timestamp(0).as_unit("us")).dt.total_seconds().to_numpy(float)
        may_be_midnight = (seconds % SECONDS["hour"] == 0) & (step >= SECONDS["day"])
        return np.floor((seconds + SLACK_SECONDS * may_be_midnight) / step)
