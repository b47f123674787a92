"""RealMLP (Holzmüller and others, 2024), from its authors' package."""

import logging
import warnings
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners.encoding import Separate
from oofstack.learners.estimator import Encoder, Estimator
from oofstack.learners.on_torch import torch_device
from oofstack.training.learner import Fold, Part

STOPPING_BLOCKS = 12

# The library does this as it is imported, for activations that RealMLP does not use.
warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)


class RealMlp(Estimator):
    libraries = ("torch", "pytabkit")
    extra = "torch"
    devices = ("cpu", "cuda")
    repeats_on_gpu = True
    seed_gain = 2.0
    defaults = {
        "n_epochs": 32,
        "hidden_sizes": [192, 192, 192],
        "lr": 0.05,
        "p_drop": 0.15,
        "wd": 0.02,
        "plr_sigma": 0.1,
        "use_ls": False,
    }
    space = {
        "lr": {"low": 0.02, "high": 0.3, "log": True},
        "p_drop": {"low": 0.0, "high": 0.4},
        "wd": {"low": 0.001, "high": 0.05, "log": True},
        "plr_sigma": {"low": 0.05, "high": 5.0, "log": True},
    }

    def kinds(self) -> tuple[Any, Any]:
        from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

        return RealMLP_TD_Classifier, RealMLP_TD_Regressor

    def longer(self) -> dict[str, Any]:
        return (
            {"n_epochs": 5 * self.params["n_epochs"] // 2} if self.params["n_epochs"] < 200 else {}
        )

    def encoder(self, fold: Fold) -> Encoder:
        return _AsFrame(fold.fit.x, most_levels=2000)

    def build(self, fold: Fold, **settings: Any) -> Any:
        logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
        if fold.target.has_probabilities:
            settings["val_metric_name"] = "cross_entropy"
        elif fold.loss == "absolute":
            settings |= {"train_metric_name": "pinball(0.5)", "val_metric_name": "mae"}
        size = int(np.clip(len(fold.fit.y) // 16, 32, 256))
        model = super().build(fold, val_fraction=0.0, batch_size=size, **settings)
        return model.set_params(device=torch_device(fold.device), n_threads=1)

    def train(self, matrix: Array, y: Array, part: Part, fold: Fold) -> None:
        if part.weight is not None:
            raise UserError("RealMLP cannot weigh rows.")
        # It keeps its best epoch. Its own split for that would ignore groups and times.
        splits = fold.structure.blocks(y, STOPPING_BLOCKS, fold.seed).splits()
        self.model.fit(matrix, y, val_idxs=splits[-1].predict if splits else None)
        self.model.to("cpu")  # So that the saved model opens on any machine.

    def predict_standardised(self, x: pd.DataFrame) -> Array:
        logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):  # Its trainer's, about its own internals.
            return super().predict_standardised(x)


class _AsFrame(Separate):
    def __call__(self, x: pd.DataFrame) -> Any:
        codes = self.codes(x).T.astype(np.int64)
        categories = {f"category {at}": pd.Categorical(each) for at, each in enumerate(codes)}
        return pd.DataFrame(self.numbers(x)).add_prefix("number ").assign(**categories)
