"""Kernel ridge regression with a Laplace kernel, whose metric is learnt from its own gradients.

The method is the recursive feature machine of Radhakrishnan and others (2024).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, sample_rows, to_probabilities
from oofstack.learners.blenders import Weighted
from oofstack.learners.encoding import Tamed
from oofstack.learners.standard import Standardised
from oofstack.training.learner import Fold, Part

RIDGES = np.geomspace(3e-4, 3, 17)
TRIAL_ROWS = 500
OVERLAP = 0.54
"""The share of a cell's rows that each of its halves gets, so that no row is at a bare edge."""
STEEPNESS = 5
"""About what turns fitted indicators into log-odds. Calibration does the rest."""


class KernelRidge(Standardised):
    libraries = ("scipy.linalg", "scipy.optimize")
    defaults = {
        "bandwidth": 3.0,
        "ridge_factor": 1.0,
        "pieces": 0,
        "steps": 1,
        "power": 0.5,
        "rotation": 0.0,
        "max_rows": 2000,
    }
    space = {
        "bandwidth": {"low": 0.5, "high": 10.0, "log": True},
        "ridge_factor": {"low": 0.2, "high": 5.0, "log": True},
        "pieces": [0, 4, 8],
        "steps": {"low": 1, "high": 4},
        "power": {"low": 0.25, "high": 0.7},
        "rotation": {"low": 0.0, "high": 1.0},
    }

    def fit_standardised(self, fold: Fold) -> None:
        self.encode = Tamed(fold.fit.x, self.params["pieces"])
        x = self.encode(fold.fit.x)
        wanted = indicators(fold.fit.y, fold.target.width)
        weight = np.ones(len(x)) if fold.fit.weight is None else fold.fit.weight
        rows = _Examples(x, wanted, (weight / weight.mean()).astype(np.float32))
        self.metric = self._learn_metric(rows, fold.seed)
        rows = rows.under(self.metric)
        left_out = np.zeros_like(wanted) if fold.target.has_probabilities else None
        self.cells = self._cells(rows, np.arange(len(x)), left_out)
        self.calibration = None
        if left_out is not None:
            self.calibration = Weighted(pull=0.1)
            part = Part(_as_probabilities(left_out), fold.fit.y)
            self.calibration.fit(Fold(fold.target, part, inputs={"kernel": 1}))

    def _learn_metric(self, rows: "_Examples", seed: int) -> Array:
        """Directions in which the fit changes are stretched. Each step has new rows, if it can."""
        count = len(rows.x)
        metric = self._scaled(np.eye(rows.x.shape[1], dtype=np.float32), rows.x)
        for step in range(self.params["steps"] + 1):
            # Rows that the metric was learnt from would make too small a ridge look good.
            if step == 0 or count > 2 * self.params["max_rows"]:
                trial = rows.take(sample_rows(count, TRIAL_ROWS, seed + 99)).under(metric)
                self.ridge = _likeliest_ridge(trial) * self.params["ridge_factor"]
            if step == self.params["steps"]:
                break
            some = rows.take(sample_rows(count, self.params["max_rows"], seed + step))
            outer = metric @ _gradient_products(some.under(metric), self.ridge) @ metric.T
            outer += (1 - self.params["rotation"]) * (np.diag(outer.diagonal()) - outer)
            sizes, axes = np.linalg.eigh(outer.astype(float))
            sizes = sizes.clip(0) / (sizes.max() or 1) + 1e-6
            metric = self._scaled((axes * sizes ** self.params["power"]).astype(np.float32), rows.x)
        return metric

    def _scaled(self, metric: Array, x: Array) -> Array:
        usual = np.sqrt(2 * (x[sample_rows(len(x), 2000)] @ metric).var(axis=0).sum())
        return np.asarray(metric / (usual * self.params["bandwidth"] or 1), np.float32)

    def _cells(self, rows: "_Examples", some: Array, left_out: Array | None) -> "_Cell | _Cut":
        """Solving takes the cube of the rows, so many rows are halved along their widest axis."""
        if len(some) <= max(self.params["max_rows"], 20):
            cell = _Cell(rows.take(some))
            errors = cell.solve(self.ridge, leave_out=left_out is not None)
            if left_out is not None:
                left_out[some] = rows.wanted[some] - errors
            return cell
        x = rows.x[some]
        centred = x - x.mean(axis=0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, -1].astype(float)
        order = some[np.argsort(x @ axis, kind="stable")]
        size = int(OVERLAP * len(some))
        low, high = (self._cells(rows, half, left_out) for half in (order[:size], order[-size:]))
        return _Cut(axis, float(np.median(x @ axis)), low, high)

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        values = self.cells.predict(self.encode(x).astype(float) @ self.metric)
        return self.calibration.predict(_as_probabilities(values)) if self.calibration else values

    def longer(self) -> dict[str, Any]:
        return {"max_rows": 2 * self.params["max_rows"]} if self.params["max_rows"] < 6000 else {}

    def parameter_names(self) -> Sequence[str]:
        return ()


def _as_probabilities(values: Array) -> pd.DataFrame:
    return pd.DataFrame(to_probabilities(STEEPNESS * (values.astype(float) - 0.5)))


@dataclass(frozen=True)
class _Examples:
    x: Array
    wanted: Array
    weight: Array

    def take(self, rows: Array) -> "_Examples":
        return _Examples(self.x[rows], self.wanted[rows], self.weight[rows])

    def under(self, metric: Array) -> "_Examples":
        return _Examples(self.x @ metric, self.wanted, self.weight)


class _Cell:
    def __init__(self, rows: _Examples) -> None:
        self.rows = rows
        self.mean = rows.wanted.mean(axis=0)

    def solve(self, ridge: float, kernel: Array | None = None, leave_out: bool = False) -> Array:
        """With `leave_out`, returns the error that each row would have if it were left out."""
        from scipy.linalg import cho_solve, cholesky, lapack

        rows = self.rows
        kernel = _kernel(_distances(rows.x, rows.x)) if kernel is None else kernel
        # Rounding makes the kernel of rows that are nearly the same a little less than definite.
        kernel.flat[:: len(kernel) + 1] = 1 + (ridge / rows.weight).clip(2e-7 * len(kernel))
        factor = cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self.shares = cho_solve((factor, True), rows.wanted - self.mean, check_finite=False)
        if not leave_out:
            return self.shares
        inverse = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        return np.asarray(self.shares / np.einsum("ij,ij->j", inverse, inverse)[:, None])

    def predict(self, x: Array) -> Array:
        chunks = np.array_split(x, len(x) // 200 + 1)
        shares = self.shares.astype(float)
        values = [_kernel(_distances(chunk, self.rows.x)) @ shares for chunk in chunks]
        return np.asarray(np.vstack(values) + self.mean)


@dataclass(frozen=True)
class _Cut:
    axis: Array
    at: float
    low: "_Cell | _Cut"
    high: "_Cell | _Cut"

    def predict(self, x: Array) -> Array:
        is_low = x @ self.axis <= self.at
        halves = np.vstack([self.low.predict(x[is_low]), self.high.predict(x[~is_low])])
        return halves[np.argsort(np.argsort(~is_low, kind="stable"))]


def _distances(x: Array, known: Array) -> Array:
    """The squares are float64: near zero, the root would magnify float32's rounding."""
    x, known = x.astype(float), known.astype(float)
    left = np.column_stack([-2 * x, np.square(x).sum(axis=1), np.ones(len(x))])
    right = np.vstack([known.T, np.ones(len(known)), np.square(known).sum(axis=1) + 1e-12])
    squares = np.empty((len(x), len(known)), np.float32)
    for at in range(0, len(x), 100):
        squares[at : at + 100] = left[at : at + 100] @ right
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _kernel(distances: Array) -> Array:
    return np.exp(np.negative(distances, out=distances), out=distances)


def _likeliest_ridge(rows: _Examples) -> float:
    """By the marginal likelihood of a Gaussian process."""
    sizes, axes = np.linalg.eigh(_kernel(_distances(rows.x, rows.x)))
    energy = np.square(axes.T @ (rows.wanted - rows.wanted.mean(axis=0))).sum(axis=1) + 1e-12
    spreads = sizes.clip(0) + RIDGES[:, None]
    surprise = np.log((energy / spreads).mean(axis=1)) + np.log(spreads).mean(axis=1)
    return float(RIDGES[surprise.argmin()])


def _gradient_products(rows: _Examples, ridge: float) -> Array:
    """The sum, over rows and outputs, of the outer product of the fit's gradient with itself."""
    distances = _distances(rows.x, rows.x)
    kernel = _kernel(distances.copy())
    slopes = np.divide(kernel, distances, out=np.zeros_like(kernel), where=distances > 1e-4)
    shares = _Cell(rows).solve(ridge, kernel)
    total = np.zeros((rows.x.shape[1],) * 2, np.float32)
    for output in shares.T[np.argsort(-rows.wanted.var(axis=0), kind="stable")[:10]]:
        gradients = slopes @ (output[:, None] * rows.x) - (slopes @ output)[:, None] * rows.x
        total += gradients.T @ gradients
    return total
