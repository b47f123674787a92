"""Meta-models that give each input one weight."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, sample_rows, to_margins, to_probabilities
from oofstack.problem import scores
from oofstack.training.learner import Fold, Learner

# Weights settle long before this many predictions, and more only cost time.
MOST_CELLS = 10_000_000
ROWS_FOR_NEGATIVE_WEIGHTS = (2_000, 20_000)
"""From the first they may begin, and by the second they may reach -1."""


class Mean(Learner):
    """The inputs' mean, with their hand weights if they have any."""

    blends = True
    complexity = 0

    def fit(self, fold: Fold) -> None:
        self.names = list(fold.inputs)
        self.target = fold.target
        hand = np.array(list(fold.inputs.values()), float)
        self.shares = hand / hand.sum()
        most = max(MOST_CELLS // (len(hand) * fold.target.width), 5000)
        part = fold.fit.take(sample_rows(len(fold.fit.y), most, fold.seed))
        weight = np.ones(len(part.y)) if part.weight is None else part.weight / part.weight.mean()
        self.learn(self.inputs(part.x), part.y, replace(fold, fit=replace(part, weight=weight)))

    def learn(self, inputs: Array, y: Array, fold: Fold) -> None:
        """Set `shares` from the inputs, shaped (models, rows, width)."""

    def inputs(self, x: pd.DataFrame) -> Array:
        count = len(self.names)
        width = self.target.width
        columns = x.iloc[:, : count * width].to_numpy(float).T
        return np.ascontiguousarray(columns.reshape(count, width, len(x)).transpose(0, 2, 1))

    def predict(self, x: pd.DataFrame) -> Array:
        return np.tensordot(self.shares, self.inputs(x), 1)

    def weights(self) -> dict[str, float]:
        shares = self.shares / (self.shares.sum() or 1)
        return dict(zip(self.names, shares.tolist(), strict=True))

    def parameter_names(self) -> Sequence[str]:
        return ()


class Greedy(Mean):
    """Adds, again and again, whichever input most improves the mean (Caruana et al., 2004).

    The share `even` of the weight is spread over the inputs `within` so many times the least error.
    """

    complexity = 2
    defaults = {"steps": 30, "even": 0.0, "within": 1.5}

    def learn(self, inputs: Array, y: Array, fold: Fold) -> None:
        if self.target.kind == "multiclass":
            parts = inputs[:, np.arange(len(y)), y]
        elif self.target.kind == "binary":
            parts = np.where(y == 1, inputs[..., 0], 1 - inputs[..., 0])
        else:
            parts = (inputs[..., 0] - y) / y.std()
        parts = parts.astype(np.float32)
        total = np.full(len(y), 1e-12, np.float32)
        counts = np.zeros(len(parts))
        loss: np.ufunc = np.abs if fold.loss == "absolute" else np.square
        loss = np.log if self.target.has_probabilities else loss
        sign = -1 if self.target.has_probabilities else 1
        weight = np.asarray(fold.fit.weight, np.float32)
        for _ in range(self.params["steps"]):
            best = np.argmin(
                [sign * (weight * loss(total + part)).sum(dtype=float) for part in parts]
            )
            total += parts[best]
            counts[best] += 1
        errors = np.abs(1 - parts if self.target.has_probabilities else parts) @ weight
        is_near = errors <= max(self.params["within"], 1) * errors.min()
        even = np.clip(self.params["even"], 0, 1)
        self.shares = (1 - even) * counts / counts.sum() + even * is_near / is_near.sum()


class ByLead(Greedy):
    """Greedy weights for the near end of a forecast and for the far end, and a line between them.

    Its feature set's last column is the lead.
    """

    complexity = 3
    needs_forecast = True

    def learn(self, inputs: Array, y: Array, fold: Fold) -> None:
        self.lead = fold.fit.x.columns[len(self.names) * self.target.width :][-1:]
        self.ends = (
            np.nan_to_num(fold.fit.x[self.lead].agg(["min", "max"]).to_numpy().ravel())
            if len(self.lead)
            else (0, 0)
        )
        far = self._farness(fold.fit.x)
        found = []
        for emphasis in ((1 - far) ** 2, far**2):
            weight = fold.fit.weight * (emphasis + 0.02)
            super().learn(inputs, y, replace(fold, fit=replace(fold.fit, weight=weight)))
            found.append(self.shares)
        self.near, self.far = found
        self.shares = (self.near + self.far) / 2

    def _farness(self, x: pd.DataFrame) -> Array:
        if self.ends[0] == self.ends[1]:
            return np.full(len(x), 0.5)
        return np.nan_to_num(np.interp(x[self.lead[0]], self.ends, [0, 1]), nan=0.5)

    def predict(self, x: pd.DataFrame) -> Array:
        near, far = (np.tensordot(shares, self.inputs(x), 1) for shares in (self.near, self.far))
        return np.asarray(near + self._farness(x)[:, None] * (far - near))


class Weighted(Mean):
    """Non-negative weights on logits or values, pulled towards equal where the rows are few."""

    libraries = ("scipy.optimize",)
    complexity = 1
    defaults = {"pull": 6.0}

    def inputs(self, x: pd.DataFrame) -> Array:
        inputs = super().inputs(x)
        return to_margins(inputs) if self.target.has_probabilities else inputs

    def learn(self, inputs: Array, y: Array, fold: Fold) -> None:
        self.centre = 0.0
        self.unit = 1.0
        if not self.target.has_probabilities:
            # In units of the typical error, the loss is a log-likelihood, as it is for classes.
            errors = np.tensordot(self.shares, inputs, 1)[:, 0] - y
            size = np.abs(errors).mean() if fold.loss == "absolute" else errors.std()
            self.centre = y.mean()
            self.unit = size or 1.0
            y = (y - self.centre) / self.unit
        self.weigh((inputs - self.centre) / self.unit, y, fold)

    def weigh(self, inputs: Array, y: Array, fold: Fold) -> None:
        pull = self.params["pull"] * len(inputs) ** 0.5
        self.shares, self.bias = _best_weights(inputs, self.shares, pull, 0, y, fold)

    def blended(self, inputs: Array) -> Array:
        return np.asarray(np.tensordot(self.shares, inputs, 1) + self.bias)

    def predict(self, x: pd.DataFrame) -> Array:
        blend = self.blended((self.inputs(x) - self.centre) / self.unit)
        if self.target.has_probabilities:
            return to_probabilities(blend)
        return blend * self.unit + self.centre


class Flexible(Weighted):
    """Weights that may be negative where the rows are many, and a curve through their blend.

    With noisy labels the true probability levels off, which no weights on logits can follow.
    """

    defaults = {"pull": 6.0, "stiffness": 30.0}

    def weigh(self, inputs: Array, y: Array, fold: Fold) -> None:
        pull = self.params["pull"] * len(inputs) ** 0.5
        least = -float(np.interp(len(y), ROWS_FOR_NEGATIVE_WEIGHTS, [0, 1]))
        self.shares, self.bias = _best_weights(inputs, self.shares, pull, least, y, fold)
        blend = super().blended(inputs)
        self.knots = np.quantile(blend, [0.001, 0.05, 0.3, 0.7, 0.95, 0.999])
        shapes = self._shapes(blend)
        straight = np.eye(len(shapes))[0]
        self.bends = _best_weights(shapes, straight, self.params["stiffness"], None, y, fold)

    def _shapes(self, blend: Array) -> Array:
        """What the curve is a sum of, each scaled to how much of it is to be expected."""
        if self.target.has_probabilities:
            probabilities = to_probabilities(blend)
            return np.stack([blend, 4 * probabilities, 4 * np.sqrt(probabilities)])
        ramps = [blend.clip(*ends) - sum(ends) / 2 for ends in pairwise(self.knots)]
        return np.stack([blend, *(0.1 * ramp for ramp in ramps)])

    def blended(self, inputs: Array) -> Array:
        weights, bias = self.bends
        return np.asarray(np.tensordot(weights, self._shapes(super().blended(inputs)), 1) + bias)


def _best_weights(
    terms: Array, prior: Array, pull: float, least: float | None, y: Array, fold: Fold
) -> tuple[Array, Array]:
    """A weight for each of the terms, (terms, rows, width), and a bias for each column."""
    from scipy.optimize import minimize

    count, rows, width = terms.shape
    table = terms.reshape(count, -1)
    wanted = indicators(y, width) if fold.target.has_probabilities else y[:, None]

    def objective(point: Array) -> tuple[float, Array]:
        weights, bias = np.split(point, [count])
        loss, slope = _loss((weights @ table).reshape(rows, width) + bias, wanted, y, fold)
        away = np.append(weights - prior, bias)
        gradient = np.append(table @ slope.ravel(), slope.sum(axis=0))
        return loss + pull / rows * away @ away / 2, (gradient + pull * away) / rows

    start = np.append(prior, np.zeros(width))
    bounds = [(least, None)] * count + [(None, None)] * width
    options = {"maxiter": 100, "ftol": 1e-9}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return found.x[:count], found.x[count:]


def _loss(blend: Array, wanted: Array, y: Array, fold: Fold) -> tuple[float, Array]:
    """The mean loss, and its slope for each prediction."""
    weight = np.asarray(fold.fit.weight)[:, None]
    if fold.target.has_probabilities:
        probabilities = to_probabilities(blend)
        return scores.logloss(y, probabilities, fold.fit.weight), weight * (probabilities - wanted)
    errors = blend - wanted
    if fold.loss == "absolute":
        smooth = np.sqrt(errors**2 + 0.001)
        return float(np.mean(weight * smooth)), weight * errors / smooth
    return float(np.mean(weight * errors**2) / 2), weight * errors
