"""A step can be one line."""

import pandas as pd


def deck(passengers: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"Deck": passengers["Cabin"].str[0]})
