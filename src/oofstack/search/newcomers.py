"""Feature sets and models that often help a stack, with their settings for a table's size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from oofstack.problem.problem import Problem
from oofstack.search.ideas import Idea
from oofstack.settings.fields import Call
from oofstack.settings.sections import Model

FEATURE_SETS = {
    # The steps of each, which all run inside the folds, and its promise for any model.
    "rich": ([Call("target_encode"), Call("arithmetic"), Call("group_by")], 0.3),
    "keys": ([Call("every_key")], 0.3),
    "codes": ([Call("codes", {"every": True})], 0.15),
    "near": ([Call("distances")], 0.2),
}
PLAIN = ""


@dataclass(frozen=True)
class Newcomers:
    problem: Problem
    columns: int
    sets: Mapping[str, str]
    """The workspace's name for each of FEATURE_SETS, and for the PLAIN set that they build on."""
    workers: int
    near: float
    """The share of the stack's weight that rests on distances to each class."""

    @property
    def rows(self) -> int:
        return max(len(split.fit) for split in self.problem.folds.splits)

    @property
    def outputs(self) -> int:
        return max(task.target.width for task in self.problem.tasks)

    @property
    def breadth(self) -> float:
        return float(max(self.columns / 20, 0.5) ** 0.7)

    @property
    def typical_seconds(self) -> float:
        """For LightGBM."""
        return self._seconds(self.outputs * self.breadth)

    def _seconds(self, per_10_000_rows: float) -> float:
        units = len(self.problem.folds.splits) * len(self.problem.tasks)
        return (0.2 + per_10_000_rows * (self.rows + 1000) / 10_000) * max(units / self.workers, 1)

    def __iter__(self) -> Iterator[Idea]:
        rows = self.rows
        wide = self.breadth
        trees = self.outputs * wide
        rate = round(float(np.clip(0.03 * (rows / 8000) ** 0.35, 0.02, 0.1)), 3)
        quick = round(min(2.5 * rate, 0.2), 3)
        leaves = int(np.clip((rows / 80) ** 0.6 + 3, 6, 100))
        sparse = {"learning_rate": rate, "num_leaves": leaves, "colsample_bytree": 0.2}
        random_cuts = {"learning_rate": rate, "num_leaves": leaves, "extra_trees": True}
        shallow = {"learning_rate": quick, "num_leaves": 4, "colsample_bytree": 0.25}
        by_value = {"pieces": 4, "patience": 3, "weight_decay": 1.0}
        fine = {"learning_rate": rate, "max_bin": 4096, "colsample_bytree": 0.3, "max_depth": 5}
        crossed = {"learning_rate": 2 * rate, "max_ctr_complexity": 2, "rounds": 2000}
        plain = {"pieces": 0, "patience": 3}
        thinned = {"pieces": 0, "patience": 4, "layers": [384, 192], "dropout": 0.4}
        coarse = {"learning_rate": quick, "colsample_bytree": 0.2, "max_bin": 64}
        near = 3 * self.near
        epochs = int(np.clip(round(40 * (rows / 5000) ** -0.3), 16, 96))
        # On few rows the batches shrink, and an epoch has as many steps.
        steps = epochs * max(1, 4000 / (rows + 1000))
        deep = 0.5 + min(rows / 20_000, 1.5)  # Large networks gain the most on large tables.
        for_classes = self.problem.tasks[0].target.has_probabilities
        additive = "logistic" if for_classes else "linear"
        # The last two figures are the promise, and a fold's seconds for 10,000 rows.
        for why, learner, features, params, promise, pace in (
            ("a pretrained model", "tabicl", PLAIN, {}, 3, 200 * wide),
            ("RealMLP", "realmlp", PLAIN, {"n_epochs": epochs}, deep, 0.45 * steps * wide**0.5),
            ("TabM", "tabm", PLAIN, {}, deep, 11 * wide),
            ("TabM on generated columns", "tabm", "rich", {}, deep, 15 * wide),
            ("a kernel model", "kernel", PLAIN, {"pieces": 6}, 0.2, 1),
            ("a kernel model on generated columns", "kernel", "rich", {"pieces": 4}, 0.3, 2.5),
            ("means of every key", "lightgbm", "keys", sparse, 0.4, 2 * trees),
            ("a network on the means of every key", "network", "keys", {"pieces": 3}, 0.5, 1.5),
            ("distances to each class", "lightgbm", "near", sparse, 0.3, 2 * trees),
            ("a network on distances", "network", "near", plain, near, 5),
            ("a wide network on distances", "network", "near", thinned, near, 8),
            ("XGBoost on distances", "xgboost", "near", coarse, near, 0.5 * trees),
            ("random cuts", "lightgbm", "rich", random_cuts, 0.4, 2 * trees),
            ("shallow trees", "lightgbm", PLAIN, shallow, 0.3, 1.5 * trees),
            ("a network on numbers as categories", "network", "codes", by_value, 0.3, 2),
            ("fine bins", "xgboost", PLAIN, fine, 0.3, 2 * trees),
            ("CatBoost on generated columns", "catboost", "rich", {}, 0.4, 4 * trees),
            ("numbers as categories", "catboost", "codes", crossed, 0.6, 20 * trees),
            ("a forest", "extra_trees", "rich", {"min_samples_leaf": 3}, 0.15, 4 * wide),
            ("a support vector machine", "svm", PLAIN, {}, 0.05, 4),
            ("an additive model", additive, "rich", {"pieces": 8}, 0.1, 2 * trees),
        ):
            entry = Model(learner=learner, features=self.sets[features], params=params)
            yield Idea(entry, why, promise, self._seconds(pace), is_guessed=True)
