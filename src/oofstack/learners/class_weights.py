"""Parameters that give each class a weight."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oofstack.common.errors import UserError, listing
from oofstack.training.learner import Fold


def class_weights(given: Any, fold: Fold) -> list[float]:
    """A weight for each class code, from `balanced`, a list, or a mapping by label or by code."""
    labels = list(fold.target.classes)
    if not fold.target.has_probabilities:
        raise UserError("class weights need classes, and this task predicts a number.")
    if given == "balanced":
        counts = np.bincount(fold.fit.y, minlength=len(labels))
        return list(counts.sum() / np.count_nonzero(counts) / counts.clip(1))
    if isinstance(given, list) and len(given) == len(labels):
        return given
    if isinstance(given, Mapping):
        weights = {str(label): weight for label, weight in given.items()}
        for keys in (labels, list(map(str, range(len(labels))))):
            if weights.keys() <= set(keys):
                return [weights.get(key, 1.0) for key in keys]
    raise UserError(
        f"the class weights {given!r} are neither `balanced` nor weights for {listing(labels)}."
    )
