"""Cross-fitting a step of the user's that sees the target."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from oofstack.features.columns import with_columns
from oofstack.features.user.handover import Encoder
from oofstack.training.step import Context, Labels, Step


class CrossFitted(Step):
    """No fit row gets values from its own label: each block is encoded by the other blocks."""

    sees_target = True

    def __init__(self, learn: Callable[[pd.DataFrame, Any, Context], Encoder]) -> None:
        self.encoder_from = learn

    def fit(self, frame: pd.DataFrame, context: Context) -> pd.DataFrame:
        labels: Labels = context.require_labels()
        self.encode = self.encoder_from(frame, labels.y, context)
        self.names = list(self.encode(frame.iloc[:50]))
        parts = [
            self.encoder_from(frame.iloc[fit], labels.y[fit], context)(frame.iloc[rows]).set_axis(
                rows
            )
            for fit, rows in labels.blocks.splits()
        ]
        crossed = pd.concat(parts or [pd.DataFrame()]).reindex(range(len(frame)))
        return self._joined(frame, crossed)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._joined(frame, self.encode(frame))

    def _joined(self, frame: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
        return with_columns(
            frame, dict(new.reindex(columns=self.names).set_axis(frame.index).items())
        )
