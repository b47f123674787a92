"""The parts of structured strings, such as `B/12/P` or `PC 17599`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from oofstack.features.columns import ColumnStep, glimpse, is_prose, is_text, room
from oofstack.training.step import Columns, Context

SEPARATORS = r"\s/_\-.,:;|@#"
LEAST_LEVELS = 20


def _piece(values: pd.Series, number: int) -> pd.Series:
    pattern = rf"^(?:[^{SEPARATORS}]*[{SEPARATORS}]+){{{number}}}([^{SEPARATORS}]+)"
    return values.str.extract(pattern, expand=False)


def _alphabetical(values: pd.Series) -> pd.Series:
    """A number that sorts as the first characters do, so that trees can split off a prefix."""
    first = np.array(values.str.lower().str[:3].tolist(), "U3").view(np.uint32).reshape(-1, 3)
    return pd.Series(first.clip(max=255) @ [2**16, 2**8, 1], values.index).astype(str)


PARTS: dict[str, Callable[[pd.Series], pd.Series]] = {
    **{f"part {number + 1}": partial(_piece, number=number) for number in range(4)},
    "letters": lambda values: values.str.extract(r"^([^\W\d]+)[\s.]*\d", expand=False),
    "number": lambda values: values.str.extract(r"(\d{1,15})\D*$", expand=False),
    "alphabetical": _alphabetical,
    "length": lambda values: values.str.len().astype(str),
}


class StringParts(ColumnStep):
    """Keeps the parts that are numbers, or that group the rows more coarsely than the whole."""

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.parts: list[tuple[str, str, bool]] = []
        for name in self.choose(frame, context, _is_structured):
            values = glimpse(frame[name], 5000).astype(str).drop_duplicates()
            found: list[pd.Series] = []
            for part, of in PARTS.items():
                pieces = of(values)
                filled = pieces.dropna()
                is_number = bool(filled.str.fullmatch(r"\d{1,15}").all())
                coarser = filled.nunique() <= 0.6 * len(values)
                common = len(filled) >= (0.2 if part == "letters" else 0.7) * len(values)
                is_new = not any(map(pieces.equals, found))
                if common and is_new and filled.nunique() > 1 and (is_number or coarser):
                    found.append(pieces)
                    self.parts.append((name, part, is_number))
        self.parts = self.parts[: room(frame, 60)]

    def transform(self, frame: pd.DataFrame) -> Columns:
        new = {}
        for name, part, is_number in self.parts:
            codes, values = pd.factorize(frame[name])
            pieces = PARTS[part](pd.Series(values).astype(str))
            pieces = pd.to_numeric(pieces, errors="coerce") if is_number else pieces
            new[f"{name} {part}"] = pieces.reindex(codes).set_axis(frame.index)
        return new


def _is_structured(column: pd.Series) -> bool:
    return is_text(column) and glimpse(column).nunique() >= LEAST_LEVELS and not is_prose(column)
