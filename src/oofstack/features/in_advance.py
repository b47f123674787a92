"""What is known of a forecast's periods before they come: the lead, flags nearby, and holidays."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, unknown
from oofstack.common.keys import MIX
from oofstack.features.columns import ColumnStep, Names, days, is_date, is_number, named, visible
from oofstack.settings.fields import Text
from oofstack.training.step import Columns, Context, Step

MOST_COLUMNS = 12
DAYS_AROUND = 10


class Lead(Step):
    """How many periods a row lies after the origin of its fold, or of test. For meta-models."""

    needs_forecast = True
    takes_categories = True

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.timeline = context.require_timeline()
        self.end = np.nanmax(self.timeline.periods(frame.head(context.train_rows)))

    def transform(self, frame: pd.DataFrame) -> Columns:
        timeline = self.timeline
        ahead = timeline.periods(frame) - self.end
        return {
            "lead": np.where(ahead > 0, ahead, (ahead - 1) % timeline.horizon + 1 + timeline.gap)
        }


class InAdvance(ColumnStep):
    """For numbers that test has too: their values a period earlier, and against the series' mean.

    Only a flag, such as a promotion's, is also taken from the next period. An amount there might
    be a result of this period's target.
    """

    needs_forecast = True

    def __init__(self, columns: Names = None) -> None:
        self.columns = columns

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.timeline = timeline = context.require_timeline()
        series = timeline.keys(frame)
        names = self.choose(frame, context, is_number)
        if self.columns is None:
            own = [name for name in names if name not in (*timeline.time, *timeline.series)]
            varies = frame[own].groupby(series).std().max() > 0
            names = list(varies.index[varies])[:MOST_COLUMNS]
        values = frame[names].astype(np.float32)
        self.flags = [name for name in names if values[name].nunique() <= 2]
        self.means = values.groupby(series).mean()
        # A calendar's column is known also for the periods in which a series has no row.
        periods = timeline.periods(frame)
        is_shared = values.groupby(periods).std().max().fillna(0) == 0
        self.known = {
            shared: part.groupby(self._cells(series, periods, shared)).first()
            for shared in (True, False)
            if (part := values.loc[:, is_shared == shared]).shape[1]
        }

    @staticmethod
    def _cells(series: Array, periods: Array, is_shared: bool) -> Array:
        moments = np.nan_to_num(periods).astype(np.int64).view(np.uint64)
        return moments if is_shared else series * MIX + moments

    def transform(self, frame: pd.DataFrame) -> Columns:
        series, periods = self.timeline.keys(frame), self.timeline.periods(frame)
        new: dict[str, Array] = {}
        for shared, known in self.known.items():
            for title, step in (("before", -1), ("after", 1)):
                found = known.reindex(self._cells(series, periods + step, shared))
                wanted = (name for name in known if step < 0 or name in self.flags)
                new |= {f"{name} {title}": found[name].to_numpy() for name in wanted}
        means = self.means.drop(columns=self.flags).reindex(series)
        for name, mean in means.items():
            new[f"{name} against its mean"] = frame[name].to_numpy(np.float32) - mean.to_numpy()
        return new


class Holidays(Step):
    """The days to and since a public holiday, and the nearest one's name.

    `country` is a name or a code, such as `Japan` or `US-CA`. Or `column` holds each row's.
    """

    libraries = ("holidays",)
    takes_categories = True

    def __init__(
        self, country: Text | None = None, column: Text | None = None, date: Text | None = None
    ) -> None:
        if (country is None) == (column is None):
            raise UserError("give either `country:` or `column:`.")
        self.country = country
        self.column = column
        self.date = date

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        if self.country is not None:
            require_country(self.country)
        self.timeline = context.timeline if self.date is None else None
        dates = [name for name in visible(frame, context) if is_date(frame[name])]
        self.names = named(frame, self.date or dates[:1])
        if not self.timeline and not (self.names and is_date(frame[self.names[0]])):
            raise UserError("it needs a column of dates. Name it as `date:`.")

    def transform(self, frame: pd.DataFrame) -> Columns:
        timeline = self.timeline
        dates = timeline.frequency.dates(frame, timeline.time) if timeline else frame[self.names[0]]
        day = (days(dates) // 1).to_numpy()
        countries = (
            pd.Series(self.country, frame.index)
            if self.country
            else frame[named(frame, self.column)[0]]
        )
        until, since = np.full((2, len(frame)), np.nan, np.float32)
        nearest = np.full(len(frame), None, object)
        years = range(dates.min().year - 1, dates.max().year + 2) if dates.notna().any() else ()
        for country, rows in countries.groupby(countries, observed=True).indices.items():
            if calendar := _calendar(str(country), years):
                holidays = days(pd.Series(pd.to_datetime(list(calendar)))).to_numpy()
                after = np.searchsorted(holidays, day[rows]).clip(1, len(holidays) - 1)
                until[rows] = abs(holidays[after] - day[rows])
                since[rows] = np.where(until[rows] == 0, 0, abs(day[rows] - holidays[after - 1]))
                names = np.array(list(calendar.values()), object)
                nearest[rows] = names[after - (since[rows] < until[rows])]
        nearest[~(np.minimum(until, since) <= DAYS_AROUND / 2)] = None
        return {
            "days to holiday": until.clip(max=DAYS_AROUND),
            "days since holiday": since.clip(max=DAYS_AROUND),
            "nearest holiday": pd.Series(nearest, frame.index, dtype=str),
        }


@cache
def country_codes() -> dict[str, str]:
    """Each country's code, by every name and code that it has, in bare lower case."""
    from holidays.registry import COUNTRIES

    codes = {name.lower(): names[1] for names in COUNTRIES.values() for name in names}
    return codes | {"unitedstatesofamerica": "US", "england": "GB", "korea": "KR"}


def country_code(name: str) -> str | None:
    return country_codes().get("".join(filter(str.isalpha, name.lower())))


def require_country(name: str) -> None:
    if not _calendar(name, [2020]):
        raise UserError(unknown(name, list(country_codes()), "country"))


def _calendar(place: str, years: Any) -> dict[Any, str]:
    """Empty for a place that is not known."""
    import holidays

    country, _, region = (place, "", "") if country_code(place) else place.partition("-")
    code = country_code(country)
    if code is None or (region and region not in holidays.country_holidays(code).subdivisions):
        return {}
    found = holidays.country_holidays(code, region or None, years, language="en_US")
    return dict(sorted(found.items()))
