"""A step as a transformer: what `fit` learns is saved, so each new row is scored on its own."""

from typing import Self

import pandas as pd


class TicketGroup:
    """Passengers who travelled together share a ticket, and its fare."""

    def fit(self, passengers: pd.DataFrame) -> Self:
        self.sizes = passengers["Ticket"].value_counts()
        return self

    def transform(self, passengers: pd.DataFrame) -> pd.DataFrame:
        size = passengers["Ticket"].map(self.sizes).fillna(1)
        return pd.DataFrame({"TicketGroup": size, "FareEach": passengers["Fare"] / size})
