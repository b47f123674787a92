"""A step as a plain function: it gets train and test together, and returns new columns."""

import pandas as pd

SAME_TITLE = {"Mlle": "Miss", "Ms": "Miss", "Mme": "Mrs"}
COMMON_TITLES = ["Mr", "Mrs", "Miss", "Master"]


def title_and_family(passengers: pd.DataFrame) -> pd.DataFrame:
    title = passengers["Name"].str.extract(r", ([^.]+)\.", expand=False).replace(SAME_TITLE)
    return pd.DataFrame(
        {
            "Title": title.where(title.isin(COMMON_TITLES), "Other"),
            "FamilySize": passengers["SibSp"] + passengers["Parch"] + 1,
            "IsMan": (passengers["Sex"] == "male") & (title != "Master"),
        }
    )
