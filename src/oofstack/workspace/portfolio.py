"""The feature sets and models that a new workspace starts with, fitted to its table."""

from dataclasses import dataclass
from typing import Any, Literal

from oofstack.core.step import Context
from oofstack.data.dataset import Dataset
from oofstack.features import AUTO
from oofstack.features.columns import is_prose, visible
from oofstack.features.places import find_places

Effort = Literal["quick", "normal", "thorough"]


@dataclass(frozen=True)
class Portfolio:
    features: dict[str, Any]
    models: dict[str, Any]
    metas: dict[str, Any]


def fold_count(dataset: Dataset, effort: Effort) -> int:
    return 4 if effort == "quick" else 6


def default_portfolio(dataset: Dataset, hidden: frozenset[str], effort: Effort) -> Portfolio:
    train, context = dataset.train[list(dataset.test)], Context(hidden, len(dataset.train))
    has_prose = any(is_prose(train[name]) for name in visible(train, context))
    rich = ["target_encode", "arithmetic", "group_by"]
    rich += ["nearby"] * bool(find_places(train, context)) + ["text_model"] * has_prose
    features = {"base": {"steps": list(AUTO)}, "rich": {"from": ["base"], "steps": rich}}
    models = {
        "lightgbm": {"learner": "lightgbm", "features": "rich"},
        "xgboost": {"learner": "xgboost", "features": "base"},
        "catboost": {"learner": "catboost", "features": "base"},
        "network": {"learner": "network", "features": "base"},
    }
    return Portfolio(
        features, models, {"weighted": {"learner": "weighted"}, "greedy": {"learner": "greedy"}}
    )
