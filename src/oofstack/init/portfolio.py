"""The feature sets and models that a new workspace starts with, fitted to its table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from oofstack.data.dataset import Dataset
from oofstack.features import AUTO
from oofstack.features.columns import glimpse, is_number, is_prose, is_text
from oofstack.features.distances import MOST_GROUPS
from oofstack.features.embedding import Embed
from oofstack.features.places import find_places
from oofstack.init.side_tables import SideTables
from oofstack.training.step import Context
from oofstack.workspace.components import missing_libraries

Effort = Literal["quick", "normal", "thorough"]
Entries = dict[str, dict[str, Any]]

SMALL = 5_000
MEDIUM = 40_000
LARGE = 150_000
HUGE = 1_000_000
MANY_LEVELS = 15
MOST_EMBEDDED = 5_000_000
"""Characters, which take two cores about ten minutes."""


@dataclass(frozen=True)
class Portfolio:
    dataset: Dataset
    effort: Effort
    side: SideTables
    originals: Sequence[str] = ()
    """Files with more labelled rows."""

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
    def has_few_classes(self) -> bool:
        return all(2 < task.target.width <= MOST_GROUPS for task in self.dataset.tasks)

    @cached_property
    def categories(self) -> int:
        """How many columns have too many levels for a 0/1 column each."""
        glimpses = (glimpse(column) for _, column in self.side.rows.items() if is_text(column))
        return sum(MANY_LEVELS < each.nunique() < len(each) / 2 for each in glimpses)

    @cached_property
    def texts(self) -> list[pd.Series]:
        rows = self.side.rows.drop(columns=list(self.dataset.layout.copied), errors="ignore")
        return [column for _, column in rows.items() if is_prose(column)]

    @cached_property
    def embeds(self) -> bool:
        characters = sum(
            text.drop_duplicates().str.len().clip(upper=1000).sum() for text in self.texts
        )
        is_wanted = self.effort != "quick" and 0 < characters <= MOST_EMBEDDED
        return is_wanted and not missing_libraries(Embed())

    @property
    def has_clusters(self) -> bool:
        """Several classes among many numbers tend to lie in clumps, which trees cut badly."""
        test = self.dataset.test
        numbers = sum(is_number(column) for _, column in test.items())
        is_numeric = numbers >= max(20, 0.8 * test.shape[1])
        return is_numeric and self.has_few_classes and self.rows + len(test) < HUGE / 3

    @property
    def breadth(self) -> float:
        return max(1, (self.side.rows.shape[1] + self.side.width) / 40)

    @property
    def work(self) -> float:
        """The size in rows of a narrow table with one output that would take as long."""
        rows = self.rows + len(self.dataset.test) / 50  # Every fold predicts all of test.
        return rows * self.breadth * max(1, self.outputs / 2)

    @property
    def fold_count(self) -> int:
        """Even, so that two cores finish together."""
        usual = 8 if self.work < SMALL else 6 if self.work < MEDIUM / 2 else 4
        if self.texts and self.work > SMALL / 2:
            usual = 4
        if self.rows >= HUGE:
            usual = 2
        return {"quick": min(usual, 4), "normal": usual, "thorough": usual + 2}[self.effort]

    def features(self, hidden: frozenset[str], folds: Mapping[str, Any]) -> Entries:
        """`folds` is that section of the settings."""
        # The member `words` has all the terms, so the others can do with the commonest.
        auto = [{name: {"terms": 80}} if name == "text" and self.texts else name for name in AUTO]
        first: list[Any] = [*self.side.joins, *auto]
        if "group" in folds and "days" not in folds and folds["group"] in self.dataset.test:
            part = {"pattern": folds["pattern"]} if "pattern" in folds else {}
            first.append({"group_size": {"column": folds["group"], **part}})
        sets: Entries = {"base": {"steps": [*first, *self.side.aggregates]}}
        if self.embeds:
            sets["meaning"] = {"steps": [*self.side.joins, "embed"]}
        if self.effort == "quick":
            return sets
        train = self.side.rows.head(self.rows)
        context = Context(hidden, self.rows)
        steps: list[Any] = ["target_encode", "arithmetic", "group_by"]
        if find_places(train, context):
            steps.append("nearby")
        if self.texts:
            steps.append("text_model")
        if self.texts or self.side.width:
            steps.append("strongest")
        more: dict[str, list[Any]] = {
            "rich": steps,
            "keys": ["every_key" if self.work < MEDIUM / 2 else {"every_key": {"count": 36}}],
            "few": [
                {"strongest": {"count": 25}},
                "target_encode",
                {"group_by": {"count": 25}},
                {"arithmetic": {"count": 30}},
            ],
            "codes": ["codes"],
            "near": [{"distances": {"by": "distance"}}],
            "angles": [{"distances": {"by": "angle"}}],
        }
        used = {each["features"] for each in self.models.values()}
        return sets | {n: {"from": ["base"], "steps": more[n]} for n in more if n in used}

    @property
    def models(self) -> Entries:
        models = self._members()
        if self.texts:
            models["words"] = entry("words", "base")
        if self.embeds:
            models["meaning"] = entry("words", "meaning")
        for file in self.originals[:1]:
            # One member only looks values up, in case the table's rows are unlike train's.
            for name, each in models.items():
                each["fit"] = [{"look_up" if name == "lightgbm" else "append": {"table": file}}]
        return models

    def metas(self, in_time_order: bool) -> Entries:
        """Over time, a fitted scale and offset would learn the past's drift and apply it again."""
        names = ["mean", "greedy"] if in_time_order else ["flexible", "weighted"]
        if not in_time_order and self.rows >= MEDIUM / 2 and self.has_few_classes:
            names.append("corrected")
        return {name: {"learner": name} for name in names[: 1 if self.effort == "quick" else None]}

    def _members(self) -> Entries:
        plain_network = entry("network", "base", pieces=12, patience=4)
        models = {"lightgbm": self._lightgbm("base", 0.6)}
        if self.effort == "quick":
            return models | {"network": plain_network}
        is_thorough = self.effort == "thorough"
        if self.has_clusters:
            # These columns say so much that a hundred rounds will do.
            models["near_lightgbm"] = self._lightgbm("angles", 0.3, highest=0.12)
            models["near_network"] = entry("network", "near", pieces=0, patience=3, rounds=60)
            if self.work > LARGE and not is_thorough:
                return models  # The others would take three times as long, and add little.
        models["xgboost"] = self._xgboost()
        features = "few" if self.side.width else "rich"
        models["network"] = entry("network", features, layers=[96, 48], patience=3, rounds=60)
        wanted = self._all_that_fit() if is_thorough else self._cheapest()
        if self.texts and not is_thorough:  # On columns of words they are slow, and earn nothing.
            wanted &= {"kernel", "extra_trees"} if self.work < SMALL / 2 else {"kernel"}
        if self.side.width:  # Aggregates are many and alike, and no keys.
            wanted = wanted - {"keys"} | {"few"}
        if self.originals:
            wanted |= {"catboost", "keys"}
        leaf = 1 if self.rows < SMALL else 3
        dense = "rich" if self.texts else "base"
        others = {
            "catboost": self._catboost(),
            "keys": self._lightgbm("keys", 0.2),
            "few": self._booster(
                "lightgbm", "few", 0.03, num_leaves=12, max_bin=63, extra_trees=True
            ),
            "kernel": entry("kernel", dense),
            "plain_network": plain_network,
            "extra_trees": entry("extra_trees", dense, n_estimators=100, min_samples_leaf=leaf),
        }
        models |= {name: each for name, each in others.items() if name in wanted}
        return models | self._extras() if is_thorough else models

    def _all_that_fit(self) -> set[str]:
        costly = {"kernel", "extra_trees"} if self.work < LARGE else set()
        return {"catboost", "keys", "plain_network", *costly}

    def _cheapest(self) -> set[str]:
        task = self.dataset.tasks[0]
        has_classes = task.target.has_probabilities
        suits = {
            "kernel": not has_classes and task.metric.loss == "squared" and self.work < 2 * SMALL,
            "plain_network": self.work < SMALL,
            "extra_trees": has_classes and self.work < MEDIUM / 2,
        }
        return {*self._fourth(), *filter(suits.get, suits)}

    def _fourth(self) -> list[str]:
        """These cost about the same. On plain numbers the stack does not miss CatBoost."""
        if self.has_many_classes:
            return ["catboost"]
        if self.dataset.tasks[0].target.width > 4 and self.work > MEDIUM:
            return []  # Both work out a mean for each class, and then add little.
        if self.categories or not SMALL / 2 <= self.work <= HUGE:
            return ["catboost"]
        return [] if self.has_clusters else ["keys"]

    def _extras(self) -> Entries:
        share = self._column_share(0.4)
        # Under an absolute loss, random cuts would need thousands of rounds.
        random_cuts = self.dataset.tasks[0].metric.loss != "absolute"
        return {
            "rich_lightgbm": self._booster(
                "lightgbm", "rich", 0.05, colsample_bytree=share, extra_trees=random_cuts
            ),
            "wide_network": entry("network", "rich", layers=[192, 96], pieces=14, patience=3),
        }

    def _lightgbm(self, features: str, share: float, highest: float = 0) -> dict[str, Any]:
        bins = {"max_bin": 63 if self.breadth > 3 else 255 if self.work > LARGE else 1023}
        if features != "base":  # Finding fine bins for so many columns takes as long as training.
            bins = {"max_bin": 63, "bin_construct_sample_cnt": 10_000}
        return self._booster(
            "lightgbm",
            features,
            0.05,
            highest,
            num_leaves=int(np.clip((self.rows / 100) ** 0.6 + 3, 6, 63)),
            min_child_samples=int(np.clip(self.rows / 300, 10, 50)),
            colsample_bytree=self._column_share(share),
            reg_lambda=3.0,
            **bins,
        )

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
        return self._booster("catboost", "codes" if self.originals else "base", 0.09, **params)

    def _booster(
        self, learner: str, features: str, rate: float, highest: float = 0, **params: Any
    ) -> dict[str, Any]:
        """Larger jobs learn faster and have a cap on their rounds, so time grows with the rows."""
        # A category of many levels costs these two as much as a dozen numbers.
        work = self.work * (1 if learner == "lightgbm" else min(1 + self.categories / 2, 4))
        pace = max(1, (work / 8000) ** 0.4) * (0.8 if self.effort == "thorough" else 1)
        highest = highest or min(5 * rate, 0.35)
        if self.has_many_classes:  # Trees for rare classes overshoot at high rates.
            highest = min(highest, 0.1 if learner == "lightgbm" else 0.3)
        params = {"learning_rate": round(min(rate * pace, highest), 3), **params}
        # Only a table with little noise gets this far, and its last rounds gain the least.
        rounds = int(np.clip(round(15e6 / work, -2), 300, 2500))
        params["rounds"] = rounds * (2 if self.effort == "thorough" else 1)
        return entry(learner, features, **params)

    def _column_share(self, usual: float) -> float:
        """At least half the usual, or most trees of a wide table would see nothing but noise."""
        return round(usual / min(self.breadth**0.5, 2), 2)


def entry(learner: str, features: str, **params: Any) -> dict[str, Any]:
    return {"learner": learner, "features": features} | ({"params": params} if params else {})
