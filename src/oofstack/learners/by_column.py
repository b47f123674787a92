"""Parameters that speak of columns, by name or by their place in the train file."""

import ast
from collections.abc import Mapping
from typing import Any

from oofstack.common.errors import UserError, listing, require_choice
from oofstack.learners.encoding import is_category
from oofstack.training.learner import Fold


def parsed(given: Any) -> list[Any] | dict[Any, Any]:
    """Libraries also take text: `(1, 0, -1)`, `[0, 1], [2]`, `area, age` or `area:1, age:-1`."""
    if isinstance(given, str):
        try:
            given = ast.literal_eval(given)
        except (ValueError, SyntaxError):
            items = [item.strip() for item in given.split(",")]
            pairs = [item.rpartition(":") for item in items]
            is_mapping = all(name for name, _, _ in pairs)
            given = {name: parsed(value)[0] for name, _, value in pairs} if is_mapping else items
    if isinstance(given, Mapping):
        return dict(given)
    return list(given) if isinstance(given, list | tuple) else [given]


class ColumnPlaces:
    """Finds the user's columns among a fold's, where some are gone and steps have added others."""

    def __init__(self, fold: Fold) -> None:
        self.present = list(fold.fit.x)
        self.categories = [name for name in self.present if is_category(fold.fit.x[name])]
        self.numbered = list(fold.data_columns) or self.present

    def places(self, columns: Any, parameter: str) -> list[int]:
        """Their places in the fold, without those that never reach the learner."""
        names = [self._name(column, parameter) for column in parsed(columns)]
        return [self.present.index(name) for name in names if name in self.present]

    def values(self, given: Any, usual: float, parameter: str) -> list[Any]:
        """A value for each of the fold's columns, from a mapping or a list."""
        given = parsed(given)
        if isinstance(given, list):
            given = dict(zip(self._listed(len(given), parameter), given, strict=True))
        named = {self._name(column, parameter): value for column, value in given.items()}
        if parameter.startswith("monoton"):  # LightGBM would abort the whole process.
            self._require_orders(named, parameter)
        return [named.get(name, usual) for name in self.present]

    def _require_orders(self, directions: Mapping[str, Any], parameter: str) -> None:
        for name, direction in directions.items():
            if direction not in (-1, 0, 1):
                raise UserError(f"{parameter} takes -1, 0 and 1, not {direction!r}.")
            if direction and name in self.categories:
                raise UserError(f"{parameter}: {name!r} is a category, which has no order.")

    def _listed(self, count: int, parameter: str) -> list[str]:
        if count == len(self.numbered):
            return self.numbered
        kept = [name for name in self.numbered if name in self.present]
        if count == len(kept) and kept == self.present:  # The list leaves out what is gone.
            return kept
        raise UserError(f"{parameter} lists {count} values, and {self._order()}")

    def _name(self, column: Any, parameter: str) -> str:
        known = [*self.present, *self.numbered]
        if not isinstance(column, int) and (column in known or not str(column).isdigit()):
            require_choice(column, dict.fromkeys(known), "column", parameter)
            return str(column)
        if not 0 <= int(column) < len(self.numbered):
            raise UserError(f"{parameter} has column number {column}, and {self._order()}")
        return self.numbered[int(column)]

    def _order(self) -> str:
        return (
            f"the data has {len(self.numbered)} columns: {listing(self.numbered, 25)}. "
            "Give the columns by name."
        )
