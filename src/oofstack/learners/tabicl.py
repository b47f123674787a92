"""TabICL (Qu and others, 2025): a pretrained model that reads the fit rows as it predicts."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.learners.encoding import Separate
from oofstack.learners.estimator import Encoder, Estimator
from oofstack.learners.on_torch import torch_device
from oofstack.training.learner import Fold, Part


class TabIcl(Estimator):
    libraries = ("torch", "tabicl")
    extra = "foundation"
    devices = ("cpu", "cuda")
    repeats_on_gpu = True
    # Attention takes the square of the rows.
    defaults = {"n_estimators": 2, "max_rows": 10_000}

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.files = [params["model_path"]] if params.get("model_path") else []
        self.pretrained = [] if self.files else ["jingang/TabICL"]

    def kinds(self) -> tuple[Any, Any]:
        from tabicl import TabICLClassifier, TabICLRegressor

        return TabICLClassifier, TabICLRegressor

    def encoder(self, fold: Fold) -> Encoder:
        return _SideBySide(fold.fit.x, most_levels=250)

    def build(self, fold: Fold, **settings: Any) -> Any:
        # With no device named, a model that was saved with a GPU still opens without one.
        device = None if torch_device(fold.device) == "cuda" else "cpu"
        model = super().build(fold, allow_auto_download=not self.files)
        return model.set_params(device=device, n_jobs=1)

    def train(self, matrix: Array, y: Array, part: Part, fold: Fold) -> None:
        try:
            super().train(matrix, y, part, fold)
        except OSError as error:
            name = Path(self.model.checkpoint_version).name
            raise UserError(
                f"TabICL's weights could not be fetched ({type(error).__name__}). Get {name} from "
                "jingang/TabICL on Hugging Face, put it in data/raw, and name it as `model_path`."
            ) from error


class _SideBySide(Separate):
    def __call__(self, x: pd.DataFrame) -> Array:
        return np.hstack([self.numbers(x), self.codes(x)], dtype=np.float32)
