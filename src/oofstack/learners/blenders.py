"""Meta-models that give each input one weight."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, sample_rows, to_margins, to_probabilities
from oofstack.problem import scores
from oofstack.training.learner import Fold, Learner

# Weights settle long before this many predictions, and more only cost time.
MOST_CELLS = 10_000_000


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
        self.learn(self.inputs(part.x), part.y, fold)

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
    """Adds, again and again, whichever input most improves the mean (Caruana et al., 2004)."""

    complexity = 2
    defaults = {"steps": 30}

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
        for _ in range(self.params["steps"]):
            best = np.argmin([sign * loss(total + part).sum(dtype=float) for part in parts])
            total += parts[best]
            counts[best] += 1
        self.shares = counts / counts.sum()


class Weighted(Mean):
    """Non-negative weights on logits or values, pulled towards equal where the rows are few."""

    libraries = ("scipy.optimize",)
    complexity = 1
    defaults = {"pull": 6.0}

    def inputs(self, x: pd.DataFrame) -> Array:
        inputs = super().inputs(x)
        return to_margins(inputs) if self.target.has_probabilities else inputs

    def learn(self, inputs: Array, y: Array, fold: Fold) -> None:
        from scipy.optimize import minimize

        count, rows, width = inputs.shape
        equal = self.shares
        wanted = indicators(y, width).astype(float)
        self.centre = 0.0
        self.unit = 1.0
        if not self.target.has_probabilities:
            # In units of the typical error, the loss is a log-likelihood, as it is for classes.
            errors = np.tensordot(equal, inputs, 1)[:, 0] - y
            size = np.abs(errors).mean() if fold.loss == "absolute" else errors.std()
            self.centre = y.mean()
            self.unit = size or 1.0
            wanted = (y[:, None] - self.centre) / self.unit
        table = ((inputs - self.centre) / self.unit).reshape(count, -1)
        pull = self.params["pull"] * count**0.5 / rows

        def objective(point: Array) -> tuple[float, Array]:
            shares, bias = np.split(point, [count])
            loss, slope = self._loss((shares @ table).reshape(rows, width) + bias, wanted, y, fold)
            away = np.append(shares - equal, bias)
            gradient = np.append(table @ slope.ravel(), slope.sum(axis=0)) / rows
            return loss + pull * away @ away / 2, gradient + pull * away

        start = np.append(equal, np.zeros(width))
        bounds = [(0, None)] * count + [(None, None)] * width
        options = {"maxiter": 100, "ftol": 1e-9}
        found = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        self.shares, self.bias = np.split(found.x, [count])

    def _loss(self, blend: Array, wanted: Array, y: Array, fold: Fold) -> tuple[float, Array]:
        """The mean loss, and its slope for each prediction."""
        if self.target.has_probabilities:
            probabilities = to_probabilities(blend)
            return scores.logloss(y, probabilities), probabilities - wanted
        errors = blend - wanted
        if fold.loss == "absolute":
            smooth = np.sqrt(errors**2 + 0.001)
            return float(smooth.mean()), errors / smooth
        return float(np.mean(errors**2) / 2), errors

    def predict(self, x: pd.DataFrame) -> Array:
        blend = np.tensordot(self.shares, self.inputs(x) - self.centre, 1) + self.bias * self.unit
        return to_probabilities(blend) if self.target.has_probabilities else blend + self.centre
