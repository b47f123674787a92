"""TabM (Gorishniy and others, 2025): several networks that share most of their weights.

The module is its authors'. They leave the training loop to the user.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, sample_rows
from oofstack.learners.encoding import Separate
from oofstack.learners.network import batches
from oofstack.learners.on_torch import torch_device
from oofstack.learners.rounds import loss_of, train_rounds
from oofstack.learners.standard import Standardised
from oofstack.training.learner import Fold

STEPS_PER_ROUND = (15, 250)
SHAPE = ("k", "n_blocks", "d_block", "dropout")


class TabM(Standardised):
    libraries = ("torch", "tabm")
    extra = "torch"
    devices = ("cpu", "cuda")
    repeats_on_gpu = True
    seed_gain = 0.8
    stops_early = stops_on_held_out = True
    defaults = {
        "k": 8,
        "n_blocks": 2,
        "d_block": 128,
        "dropout": 0.0,  # On a CPU it doubles the time.
        "pieces": 32,
        "d_embedding": 8,
        "learning_rate": 0.005,
        "weight_decay": 0.1,
        "rounds": 40,
        "patience": 3,
        "random_state": None,
    }
    space = {
        "n_blocks": {"low": 1, "high": 3},
        "dropout": {"low": 0.0, "high": 0.4},
        "pieces": [4, 16, 32, 96],
        "learning_rate": {"low": 0.001, "high": 0.008, "log": True},
        "weight_decay": {"low": 0.003, "high": 0.5, "log": True},
    }

    def fit_standardised(self, fold: Fold) -> None:
        import torch

        seed = fold.seed_from(self.params["random_state"])
        torch.manual_seed(seed)
        self.target = fold.target
        self.encode = Separate(fold.fit.x, most_levels=100)
        sample = self.encode.numbers(fold.fit.x.iloc[sample_rows(len(fold.fit.y), 20_000)])
        marks = np.linspace(0, 1, self.params["pieces"] + 1)
        self.edges = [_edges(column, marks) for column in sample.T]
        self.snapshots: list[Array] = []
        device = torch_device(fold.device)
        rounds = self._train(self._module().to(device), fold, seed)
        stop = fold.stop or fold.fit.take(np.arange(0))
        judged, inputs = self._module().to(device), self._inputs(stop.x, device)
        self.curve = train_rounds(
            fold,
            self.params,
            lambda: self.snapshots.append(next(rounds)),
            lambda: loss_of(fold, stop.y, self._output(judged, self.snapshots[-1], inputs)),
        )

    def _module(self) -> Any:
        import tabm
        import torch
        from rtdl_num_embeddings import PiecewiseLinearEmbeddings

        embeddings = None
        if bins := [torch.tensor(edges) for edges in self.edges]:
            with warnings.catch_warnings(action="ignore"):  # About columns with only two values.
                width = self.params["d_embedding"]
                embeddings = PiecewiseLinearEmbeddings(bins, width, activation=False, version="B")
        return tabm.TabM.make(
            n_num_features=len(bins),
            cat_cardinalities=[levels.count for levels in self.encode.levels.values()],
            d_out=len(self.target.classes) if self.target.has_probabilities else 1,
            num_embeddings=embeddings,
            arch_type="tabm-mini",
            **{name: self.params[name] for name in SHAPE},
        )

    def _inputs(self, x: pd.DataFrame, device: str) -> dict[str, Any]:
        import torch

        parts = {"x_num": self.encode.numbers(x), "x_cat": self.encode.codes(x).astype(np.int64)}
        return {name: torch.tensor(v, device=device) for name, v in parts.items() if v.shape[1]}

    def _train(self, module: Any, fold: Fold, seed: int) -> Iterator[Array]:
        """Yields a running average of the weights after each round."""
        import torch

        part = fold.fit
        inputs = self._inputs(part.x, fold.device)
        kind = torch.long if fold.target.has_probabilities else torch.float32
        y = torch.tensor(part.y, dtype=kind, device=fold.device)
        weight = np.ones(len(y)) if part.weight is None else part.weight / part.weight.mean()
        weights = torch.tensor(weight, dtype=torch.float32, device=fold.device)
        rate, decay = self.params["learning_rate"], self.params["weight_decay"]
        optimiser = torch.optim.AdamW(module.parameters(), rate, weight_decay=decay, fused=True)
        size = int(np.clip(2 ** round(np.log2(len(y) / 30)), 32, 256))
        steps = int(np.clip(len(y) // size, *STEPS_PER_ROUND))
        average = 0.0
        for step, some in enumerate(batches(len(y), size, np.random.default_rng(seed)), start=1):
            rows = torch.tensor(some, device=fold.device)
            outputs = module(**{name: values[rows] for name, values in inputs.items()})
            optimiser.zero_grad()
            (_losses(outputs, y[rows], fold).mean(dim=1) * weights[rows]).mean().backward()
            optimiser.step()
            now = torch.nn.utils.parameters_to_vector(module.parameters()).detach()
            average = average + max(5 / (step + 4), 0.001) * (now - average)
            if step % steps == 0:
                yield torch.as_tensor(average).cpu().numpy()

    def _output(self, module: Any, weights: Array, inputs: dict[str, Any]) -> Array:
        import torch

        first = next(iter(inputs.values()))
        vector = torch.tensor(weights, device=first.device)
        torch.nn.utils.vector_to_parameters(vector, module.eval().parameters())
        parts = []
        with torch.inference_mode():
            for at in range(0, len(first), 512):
                outputs = module(**{name: each[at : at + 512] for name, each in inputs.items()})
                parts.append(outputs.softmax(-1) if self.target.has_probabilities else outputs)
            return np.asarray(torch.cat(parts).mean(dim=1).cpu(), float)

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        weights = self.snapshots[(self.rounds or 0) - 1]
        return self._output(self._module(), weights, self._inputs(x, torch_device("cpu")))

    def longer(self) -> dict[str, Any]:
        if self.params["d_block"] >= 512:
            return {}
        return {"d_block": 2 * self.params["d_block"], "rounds": 2 * self.params["rounds"]}

    def parameter_names(self) -> Sequence[str]:
        return ()


def _edges(column: Array, marks: Array) -> Array:
    edges = np.unique(np.quantile(column, marks, method="nearest"))
    return edges if len(edges) > 1 else np.append(edges, edges + 1)


def _losses(outputs: Any, y: Any, fold: Fold) -> Any:
    """(rows, members): each member learns for itself, and only their predictions are averaged."""
    if fold.target.has_probabilities:
        wanted = y[:, None, None].expand(-1, outputs.shape[1], 1)
        return -outputs.log_softmax(-1).gather(2, wanted)[..., 0]
    errors = outputs[..., 0] - y[:, None]
    return errors.abs() if fold.loss == "absolute" else errors.square()
