"""A neural network for tables: numbers enter as ramps, and weights are averaged as it trains."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, indicators, to_probabilities
from oofstack.common.errors import UserError
from oofstack.learners.encoding import Dense
from oofstack.learners.rounds import loss_of, train_rounds
from oofstack.learners.standard import Standardised
from oofstack.training.learner import Fold

STEPS_PER_ROUND = (12, 100)
WIDEST = 300


class Layers:
    """ReLU layers whose weights and biases are views of one vector, which Adam updates at once."""

    def __init__(self, sizes: Sequence[int], vector: Array | None = None) -> None:
        counts = [(inputs + 1) * outputs for inputs, outputs in pairwise(sizes)]
        self.vector = np.zeros(sum(counts), np.float32) if vector is None else vector
        pieces = np.split(self.vector, np.cumsum(counts)[:-1])
        tables = [piece.reshape(-1, width) for piece, width in zip(pieces, sizes[1:], strict=True)]
        self.weights = [table[:-1] for table in tables]
        self.biases = [table[-1] for table in tables]

    def forward(self, x: Array, thin: Callable[[Array], None] | None = None) -> list[Array]:
        """The input, each hidden layer's activations, and the output."""
        layers = [x]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layers.append(layers[-1] @ weights)
            layers[-1] += biases
            if weights is not self.weights[-1]:
                np.maximum(layers[-1], 0, out=layers[-1])
                if thin:
                    thin(layers[-1])
        return layers

    def backward(self, layers: list[Array], error: Array, gradient: "Layers") -> None:
        for depth in reversed(range(len(self.weights))):
            np.matmul(layers[depth].T, error, out=gradient.weights[depth])
            gradient.biases[depth][:] = np.ones(len(error), np.float32) @ error
            if depth:
                error = np.dot(error, self.weights[depth].T)
                error *= layers[depth] > 0


class Network(Standardised):
    stops_early = stops_on_held_out = takes_offset = True
    seed_gain = 1.5
    defaults = {
        "layers": [128, 64],
        "pieces": 8,
        "learning_rate": 0.003,
        "weight_decay": 0.1,
        "noise": 0.0,
        "dropout": 0.0,
        "rounds": 100,
        "patience": 5,
        "random_state": None,
    }
    space = {
        "pieces": [0, 4, 8, 16],
        "learning_rate": {"low": 0.0005, "high": 0.01, "log": True},
        "weight_decay": {"low": 0.01, "high": 3.0, "log": True},
        "noise": {"low": 0.0, "high": 0.5},
    }

    def fit_standardised(self, fold: Fold) -> None:
        self.has_probabilities = fold.target.has_probabilities
        self.loss = fold.loss
        self.encode = Dense(fold.fit.x, self.params["pieces"])
        x = self._matrix(fold.fit.x)
        self.sizes = [x.shape[1], *self.params["layers"], fold.target.width]
        self.snapshots: list[Array] = []
        rounds = self._train(x, fold)
        stop = fold.stop or fold.fit.take(np.arange(0))
        stop_x = self._matrix(stop.x)
        start = 0 if stop.offset is None else stop.offset
        self.curve = train_rounds(
            fold,
            self.params,
            lambda: self.snapshots.append(next(rounds)),
            lambda: loss_of(fold, stop.y, self._output(stop_x, self.snapshots[-1], start)),
        )

    def _matrix(self, x: pd.DataFrame) -> Array:
        """Encoded piece by piece, as the encoder's scratch space is several times its result."""
        matrix = np.empty((len(x), self.encode.width), np.float32)
        for at in range(0, len(x), 5000):
            matrix[at : at + 5000] = self.encode(x.iloc[at : at + 5000])
        return matrix

    def _train(self, x: Array, fold: Fold) -> Iterator[Array]:
        """AdamW. Yields a running average of the weights after each round."""
        random = np.random.default_rng(fold.seed_from(self.params["random_state"]))
        rate = self.params["learning_rate"]
        wanted = indicators(fold.fit.y, fold.target.width)
        weight = None if fold.fit.weight is None else fold.fit.weight / fold.fit.weight.mean()
        start = fold.fit.offset
        net = self._initial(random, wanted, adds_to_start=start is not None)
        gradient = Layers(self.sizes)
        mean, square, average = (np.zeros_like(net.vector) for _ in range(3))
        size = int(np.clip(2 ** round(np.log2(len(x) / 40)), 32, 512))
        steps = int(np.clip(len(x) // size // 2, *STEPS_PER_ROUND))
        jitter = self.params["noise"] * random.standard_normal((8 * size, x.shape[1]), np.float32)
        thin = self._dropout(size, random)
        for step, rows in enumerate(batches(len(x), size, random), start=1):
            batch = x[rows]
            if self.params["noise"]:
                batch += jitter[random.integers(7 * size) :][: len(rows)]
            layers = net.forward(batch, thin)
            output = layers[-1] if start is None else layers[-1] + start[rows].astype(np.float32)
            error = self._error(output, wanted[rows]) / len(rows)
            if weight is not None:
                error *= weight[rows, None]
            net.backward(layers, error, gradient)
            # The constants keep idle units' moments clear of subnormal floats, which are slow.
            mean += 0.1 * (gradient.vector + 1e-20 - mean)
            square += 0.01 * (gradient.vector**2 + 1e-14 - square)
            pace = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            net.vector *= 1 - rate * self.params["weight_decay"]
            net.vector -= pace * mean / np.sqrt(square)
            if step % 2 == 0:
                average += max(8 / (step + 6), 0.002) * (net.vector - average)
            if step % steps == 0:
                yield average.copy()

    def _dropout(self, size: int, random: np.random.Generator) -> Callable[[Array], None] | None:
        """Masks are cut from one table, as drawing them would take as long as the step."""
        share = self.params["dropout"]
        if not 0 <= share < 1:
            raise UserError(f"dropout must be a share from 0 to under 1, not {share!r}.")
        if not share:
            return None
        masks = (random.random((8 * size, max(self.sizes[1:]))) >= share) / np.float32(1 - share)

        def thin(layer: Array) -> None:
            layer *= masks[random.integers(7 * size) :][: len(layer), : layer.shape[1]]

        return thin

    def _initial(self, random: np.random.Generator, wanted: Array, adds_to_start: bool) -> Layers:
        net = Layers(self.sizes)
        for weights in net.weights:
            weights[:] = random.standard_normal(weights.shape) * (0.5 / len(weights)) ** 0.5
        if adds_to_start:
            net.weights[-1][:] = 0
        elif self.has_probabilities:
            shares = wanted.mean(axis=0).clip(1e-4, 1 - 1e-4)
            net.biases[-1][:] = np.log(shares / (1 - shares) if len(shares) == 1 else shares)
        return net

    def _error(self, output: Array, wanted: Array) -> Array:
        if self.has_probabilities:
            return np.asarray(to_probabilities(output) - wanted)
        return np.tanh(20 * (output - wanted)) if self.loss == "absolute" else output - wanted

    def _output(self, x: Array, vector: Array, start: Array | float = 0) -> Array:
        output = Layers(self.sizes, vector).forward(x)[-1].astype(float) + start
        return to_probabilities(output) if self.has_probabilities else output

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        return self._output(self._matrix(x), self.snapshots[(self.rounds or 0) - 1])

    def longer(self) -> dict[str, Any]:
        layers = self.params["layers"]
        wider = {"layers": [2 * width for width in layers], "rounds": 200, "patience": 6}
        return wider if max(layers, default=WIDEST) < WIDEST else {}

    def parameter_names(self) -> Sequence[str]:
        return ()


def batches(rows: int, size: int, random: np.random.Generator) -> Iterator[Array]:
    while True:
        order = random.permutation(rows)
        yield from (order[at : at + size] for at in range(0, max(rows - size, 0) + 1, size))
