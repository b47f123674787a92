"""scikit-learn's trees from before 1.10, which added splits on categories."""

import io
import pickle
from typing import Any

import numpy as np
from sklearn.ensemble._forest import BaseForest
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, Tree

HAVE_CHANGED = "split_kind" in NODE_DTYPE.names
NO_CATEGORIES = dict.fromkeys(["categorical_features", "is_categorical_"])


class Format1Tree(Tree):  # type: ignore[misc]
    """It pickles again as a plain `Tree`."""

    def __new__(cls, features: int, classes: Any, outputs: int, *levels: Any) -> Any:
        return super().__new__(cls, features, classes, outputs, np.full(features, -1))

    def __setstate__(self, state: dict[str, Any]) -> None:
        old = state["nodes"]
        nodes = np.zeros(len(old), NODE_DTYPE)
        nodes["split_kind"] = np.where(old["left_child"] == TREE_LEAF, -1, 0)
        for name in old.dtype.names:
            nodes[name] = old[name]
        super().__setstate__(state | {"nodes": nodes})


class _Completing(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, BaseDecisionTree | BaseForest):
            vars(value).update(NO_CATEGORIES | vars(value))
        return NotImplemented


def pickled_again(value: Any) -> bytes:
    """With the attributes that today's estimators look for."""
    file = io.BytesIO()
    _Completing(file).dump(value)
    return file.getvalue()
