"""The parts of dates and times."""

from collections.abc import Callable
from itertools import pairwise

import pandas as pd

from oofstack.common.errors import UserError
from oofstack.features.columns import ColumnStep, days, glimpse, is_date
from oofstack.training.step import Columns, Context

PARTS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "year": lambda dates: dates.dt.year,
    "month": lambda dates: dates.dt.month,
    "day": lambda dates: dates.dt.day,
    "weekday": lambda dates: dates.dt.day_of_week,
    "day of year": lambda dates: dates.dt.day_of_year,
    "hour": lambda dates: dates.dt.hour,
    "minute of day": lambda dates: 60 * dates.dt.hour + dates.dt.minute,
    "day number": lambda dates: days(dates) // 1,
}
YEARLY = ("month", "day of year")
MOST_INTERVALS = 10


class DateParts(ColumnStep):
    """Also of an id that is a timestamp, and the days from each date column to the next."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        names = self.choose(frame, context, is_date)
        if self.columns is None and context.id in frame and is_date(frame[context.id]):
            names.append(str(context.id))
        if wrong := [name for name in names if not is_date(frame[name])]:
            raise UserError(f"column {wrong[0]!r} holds no dates.")
        self.parts = [
            (name, part)
            for name in names
            for part, of in PARTS.items()
            if of(glimpse(frame[name])).nunique() > 1
            and not (
                part in YEARLY and _wraps_before_a_year_is_seen(frame[name], context.train_rows)
            )
        ]
        self.intervals = list(pairwise(names))[:MOST_INTERVALS]

    def transform(self, frame: pd.DataFrame) -> Columns:
        new = {f"{name} {part}": PARTS[part](frame[name]) for name, part in self.parts}
        for first, second in self.intervals:
            new[f"days from {first} to {second}"] = days(frame[second]) - days(frame[first])
        return {name: column.astype("float32") for name, column in new.items()}


def _wraps_before_a_year_is_seen(dates: pd.Series, train_rows: int) -> bool:
    """Within one year the month stands for the trend, which would restart in January."""
    first, last = dates.iloc[:train_rows].quantile([0.01, 0.99])
    return bool(
        last.year == first.year and (dates.iloc[train_rows:].dt.year > last.year).mean() > 0.05
    )
