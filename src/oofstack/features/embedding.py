"""The meaning of free text, from a pretrained sentence model."""

import os
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError
from oofstack.features.columns import ColumnStep, Names, is_prose
from oofstack.settings.fields import Between
from oofstack.training.step import Columns, Context

PUBLISHER = "sentence-transformers"
USUAL_MODEL = "intfloat/e5-small-v2"


class Embed(ColumnStep):
    """A vector for each text. `model` is a name on the Hugging Face Hub, or give a `folder`."""

    costly = True
    libraries = ("sentence_transformers",)
    extra = "embed"

    def __init__(
        self,
        columns: Names = None,
        model: str = USUAL_MODEL,
        folder: str | None = None,
        batch: Annotated[int, Between(1, 4096)] = 32,
        device: Literal["cpu", "cuda"] = "cpu",
    ) -> None:
        self.columns = columns
        self.model = model
        self.files = [folder] if folder else []
        self.pretrained = [] if folder else [model if "/" in model else f"{PUBLISHER}/{model}"]
        self.batch = batch
        self.devices = (device,)

    def fit(self, frame: pd.DataFrame, context: Context) -> None:
        self.names = self.choose(frame, context, is_prose)

    def transform(self, frame: pd.DataFrame) -> Columns:
        if not self.names:
            return {}
        texts = pd.concat([frame[name].astype(str).fillna("") for name in self.names])
        codes, distinct = pd.factorize(texts)
        source = str(self.provided[self.files[0]]) if self.files else self.model
        model = _sentence_model(source, self.devices[0])
        vectors = model.encode(
            list(distinct),
            batch_size=self.batch,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        # A batch's padding moves the last bits, which must not reach a model.
        dimensions = vectors.astype(np.float16).astype(np.float32).T
        return {
            f"{name} meaning {number}": values[rows]
            for name, rows in zip(self.names, codes.reshape(len(self.names), -1), strict=True)
            for number, values in enumerate(dimensions)
        }


@cache
def _sentence_model(source: str, device: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(source, device=device)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(
            f"the sentence model {source!r} could not be loaded: {reason} Check "
            "its name and the network, or save it under data/external on another machine and give "
            "`folder:`. To go on without it, remove this feature set and its models."
        ) from error
