"""The feature sets and models that a new workspace starts with, fitted to its table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from oofstack.data.dataset import Dataset
from oofstack.features import AUTO
from oofstack.features.columns import is_prose, visible
from oofstack.features.places import find_places
from oofstack.training.step import Context

Effort = Literal["quick", "normal", "thorough"]
Entries = dict[str, dict[str, Any]]

SMALL = 5_000
MEDIUM = 40_000
LARGE = 150_000
HUGE = 1_000_000


@dataclass(frozen=True)
class Portfolio:
    dataset: Dataset
    effort: Effort

    @property
    def rows(self) -> int:
        return len(self.dataset.train)

    @property
    def outputs(self) -> int:
        return sum(task.target.width for task in self.dataset.tasks)

    @property
    def has_many_classes(self) -> bool:
        return any(task.target.has_many_classes for task in self.dataset.tasks)

    @property
    def breadth(self) -> float:
        return max(1, self.dataset.test.shape[1] / 40)

    @property
    def work(self) -> float:
        """The size in rows of a narrow table with one output that would take as long."""
        rows = self.rows + len(self.dataset.test) / 50  # Every fold predicts all of test.
        return rows * self.breadth * max(1, self.outputs / 2)

    @property
    def fold_count(self) -> int:
        """Even, so that two cores finish together."""
        usual = 8 if self.work < SMALL else 6 if self.work < 0.75 * MEDIUM else 4
        if self.rows >= HUGE:
            usual = 2
        return {"quick": min(usual, 4), "normal": usual, "thorough": usual + 2}[self.effort]

    def features(self, hidden: frozenset[str], folds: Mapping[str, Any]) -> Entries:
        """`folds` is that section of the settings."""
        first: list[Any] = list(AUTO)
        if "group" in folds and "days" not in folds and folds["group"] in self.dataset.test:
            part = {"pattern": folds["pattern"]} if "pattern" in folds else {}
            first.append({"group_size": {"column": folds["group"], **part}})
        sets: Entries = {"base": {"steps": first}}
        if self.effort == "quick":
            return sets
        train = self.dataset.train[list(self.dataset.test)]
        context = Context(hidden, self.rows)
        steps = ["target_encode", "arithmetic", "group_by"]
        if find_places(train, context):
            steps.append("nearby")
        if any(is_prose(train[name]) for name in visible(train, context)):
            steps.append("text_model")
        return sets | {"rich": {"from": ["base"], "steps": steps}}

    @property
    def models(self) -> Entries:
        lightgbm = self._booster(
            "lightgbm",
            "base",
            0.05,
            num_leaves=int(np.clip((self.rows / 100) ** 0.6 + 3, 6, 63)),
            min_child_samples=int(np.clip(self.rows / 300, 10, 50)),
            colsample_bytree=self._column_share(0.6),
            reg_lambda=3.0,
            max_bin=63 if self.breadth > 3 else 255 if self.work > LARGE else 1023,
        )
        plain_network = _entry("network", "base", pieces=12, patience=4)
        if self.effort == "quick":
            return {"lightgbm": lightgbm, "network": plain_network}
        models = {
            "lightgbm": lightgbm,
            "xgboost": self._xgboost(),
            "catboost": self._catboost(),
            "network": _entry("network", "rich", layers=[96, 48], patience=3, rounds=60),
        }
        if self.work < MEDIUM / 2 or (self.effort == "thorough" and self.work < LARGE):
            leaf = 1 if self.rows < SMALL else 3
            models["extra_trees"] = _entry(
                "extra_trees", "base", n_estimators=100, min_samples_leaf=leaf
            )
        if self.work < SMALL or self.effort == "thorough":
            models["plain_network"] = plain_network
        return models | self._extras() if self.effort == "thorough" else models

    def metas(self, in_time_order: bool) -> Entries:
        """Over time, a fitted scale and offset would learn the past's drift and apply it again."""
        names = ["mean" if in_time_order else "weighted", "greedy"]
        return {name: {"learner": name} for name in names[: 1 if self.effort == "quick" else 2]}

    def _extras(self) -> Entries:
        share = self._column_share(0.4)
        # Under an absolute loss, random cuts would need thousands of rounds.
        random_cuts = self.dataset.tasks[0].metric.loss != "absolute"
        return {
            "rich_lightgbm": self._booster(
                "lightgbm", "rich", 0.05, colsample_bytree=share, extra_trees=random_cuts
            ),
            "plain_xgboost": self._booster(
                "xgboost", "base", 0.05, colsample_bytree=share, max_bin=1024
            ),
            "wide_network": _entry("network", "rich", layers=[192, 96], pieces=14, patience=3),
        }

    def _xgboost(self) -> dict[str, Any]:
        params: dict[str, Any] = {"max_depth": 5, "colsample_bytree": self._column_share(0.3)}
        if self.has_many_classes:  # A row weighs little in a rare class's trees.
            params |= {"min_child_weight": 0.5, "reg_lambda": 15.0, "max_cat_to_onehot": 255}
        return self._booster("xgboost", "rich", 0.05, **params)

    def _catboost(self) -> dict[str, Any]:
        params: dict[str, Any] = {"depth": 4 if self.rows < SMALL / 2 else 6}
        if self.work > MEDIUM:
            params |= {"bootstrap_type": "Bernoulli", "subsample": 0.5}
        if self.has_many_classes:
            params |= {"depth": 4, "l2_leaf_reg": 10.0, "border_count": 32}
        elif self.work > MEDIUM:
            params["one_hot_max_size"] = 64
        if self.breadth > 1.5:
            params["rsm"] = self._column_share(0.6)
        if self.breadth > 3:
            params["border_count"] = 32
        return self._booster("catboost", "base", 0.09, **params)

    def _booster(self, learner: str, features: str, rate: float, **params: Any) -> dict[str, Any]:
        """Larger jobs learn faster and have a cap on their rounds, so time grows with the rows."""
        pace = max(1, (self.work / 8000) ** 0.4) * (0.8 if self.effort == "thorough" else 1)
        highest = min(5 * rate, 0.35)
        if self.has_many_classes:  # Trees for rare classes overshoot at high rates.
            highest = min(highest, 0.1 if learner == "lightgbm" else 0.3)
        params = {"learning_rate": round(min(rate * pace, highest), 3), **params}
        rounds = int(np.clip(round(30e6 / self.work, -2), 300, 2500))
        params["rounds"] = rounds * (2 if self.effort == "thorough" else 1)
        return _entry(learner, features, **params)

    def _column_share(self, usual: float) -> float:
        """At least half the usual, or most trees of a wide table would see nothing but noise."""
        return round(usual / min(self.breadth**0.5, 2), 2)


def _entry(learner: str, features: str, **params: Any) -> dict[str, Any]:
    return {"learner": learner, "features": features, "params": params}
