"""A forecast's shape: its time, its series, and how far ahead test lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import require_choice
from oofstack.common.keys import Keys
from oofstack.problem.periods import Frequency
from oofstack.settings.fields import as_list
from oofstack.settings.sections import FoldSettings

LONGEST_CYCLE = 200


@dataclass(frozen=True)
class Timeline:
    time: Sequence[str]
    frequency: Frequency
    series: Sequence[str] = ()
    horizon: int = 1
    gap: int = 0
    seasons: Sequence[int] = ()
    """In periods, from the shortest."""
    in_logs: bool = False
    """Models train on logarithms, so series differ by a level and not by a factor."""

    @classmethod
    def of(cls, folds: FoldSettings, in_logs: bool = False) -> "Timeline | None":
        if folds.kind != "forecast":
            return None
        frequency = Frequency.written_as(str(folds.frequency))
        shape = folds.series, folds.horizon or 1, folds.gap, sorted(folds.seasons)
        return cls(as_list(folds.time), frequency, *shape, in_logs)

    def periods(self, frame: pd.DataFrame) -> Array:
        return self.frequency.periods(frame, self.time)

    def keys(self, frame: pd.DataFrame, names: Sequence[str] | None = None) -> Array:
        """A number for each row's series, or for its group by these columns."""
        names = self.series if names is None else names
        for name in names:
            require_choice(name, list(frame), "column", "the series")
        return Keys(frame)(names)

    @property
    def cycle(self) -> int:
        """The longest season that comes round often, such as the week of hourly data. Or 1."""
        return max((season for season in self.seasons if season <= LONGEST_CYCLE), default=1)

    @property
    def usual_season(self) -> int:
        """The one to copy from: a week for next month's days, and a year for next year's."""
        fitting = (season for season in self.seasons if 6 * season >= self.horizon)
        return next(fitting, max(self.seasons, default=1))

    @property
    def level_window(self) -> int:
        """Whole cycles, so that a series' level does not move with the season."""
        return self.cycle * (1 if self.cycle >= 12 else 8 if self.cycle != 4 else 2)
