"""A user's objective, `function(y, margins) -> gradient, hessian`, for any booster."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oofstack.common.arrays import Array, to_probabilities
from oofstack.common.errors import UserError
from oofstack.settings.plugins import load
from oofstack.training.learner import Fold, Part

IMPORT_PATH = re.compile(r"[A-Za-z_]\w*(\.\w+)+")
HALVINGS = 30
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)


def is_own(objective: object) -> bool:
    return isinstance(objective, str) and bool(IMPORT_PATH.fullmatch(objective))


@dataclass(frozen=True)
class OwnObjective:
    """The libraries' margins are distances from `start`, so none needs to be told of it."""

    path: str
    start: Array
    """(width,): the best constant. For more than two classes, that under log loss."""
    has_probabilities: bool

    @classmethod
    def for_fold(cls, path: str, fold: Fold) -> "OwnObjective":
        width = fold.target.width
        y = fold.fit.y
        own = cls(path, np.zeros(width), fold.target.has_probabilities)
        if fold.fit.offset is not None:
            return own
        if width > 1:
            return replace(own, start=np.log((np.bincount(y, minlength=width) + 0.5) / len(y)))
        low, high = (-10.0, 10.0) if own.has_probabilities else (y.min(), y.max())
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            rises = own.slopes(y, np.full(len(y), middle), fold.fit.weight)[0].sum() > 0
            low, high = (low, middle) if rises else (middle, high)
        return replace(own, start=np.array([middle]))

    def slopes(self, y: Array, margins: Array, weight: Array | None = None) -> tuple[Array, Array]:
        """The weighted gradient and hessian, shaped as `margins` are."""
        given = margins.reshape(len(y), -1) + self.start
        given = given if len(self.start) > 1 else given[:, 0]
        result = load(self.path, "objective")(
            y.astype(int if self.has_probabilities else float), given
        )
        if not isinstance(result, tuple) or list(map(np.shape, result)) != [given.shape] * 2:
            raise UserError(
                f"{self.path}(y, margins) must return a gradient and a hessian, each shaped as "
                f"the margins are: {given.shape}."
            )
        both = np.reshape(result, (2, len(y), -1)) * (1.0 if weight is None else weight[:, None])
        if not np.isfinite(both).all():
            raise UserError(f"{self.path} returned NaN or infinity.")
        gradient, hessian = both.reshape(2, *margins.shape)
        return gradient, hessian

    def loss(self, part: Part | None, margins: Array) -> float:
        """The objective's own loss, less that at the start: the integral of its gradient."""
        assert part is not None
        margins = margins.reshape(len(part.y), -1)
        first = 0 * margins if part.offset is None else part.offset
        way = margins - first
        along = (self.slopes(part.y, first + (1 + at) / 2 * way, part.weight)[0] for at in NODES)
        means = [np.sum(gradient * way) / len(way) for gradient in along]
        return float(np.dot(NODE_WEIGHTS, means) / 2)

    def predictions(self, margins: Array) -> Array:
        margins = margins.reshape(len(margins), -1) + self.start
        return to_probabilities(margins) if self.has_probabilities else margins


@dataclass(eq=False)
class ForCatBoost:
    """As CatBoost takes an objective and a metric: in blocks of rows, with the signs reversed."""

    own: OwnObjective
    stop: Part | None = None

    def calc_ders_range(self, margins: Any, y: Any, weight: Any) -> list[tuple[float, float]]:
        weight = None if weight is None else _array(weight)
        gradient, hessian = self.own.slopes(_array(y), _array(margins), weight)
        return list(zip((-gradient).tolist(), (-hessian).tolist(), strict=True))

    def calc_ders_multi(self, margins: Any, y: float, weight: float) -> tuple[Any, Any]:
        gradient, hessian = self.own.slopes(np.array([y]), _array(margins), np.array([weight]))
        return (-gradient).tolist(), np.diag(-hessian).tolist()

    def evaluate(self, margins: Any, y: Any, weight: Any) -> tuple[float, float]:
        """It is asked about the fit rows too, which decide nothing."""
        if self.stop is None or len(y) != len(self.stop.y):
            return 0.0, 1.0
        columns = np.column_stack([_array(column) for column in margins])
        return self.own.loss(replace(self.stop, y=_array(y)), columns), 1.0

    def get_final_error(self, error: float, weight: float) -> float:
        return error

    def is_max_optimal(self) -> bool:
        return False


def _array(values: Any) -> Array:
    return np.fromiter(values, float, len(values))
