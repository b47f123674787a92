"""The feature sets and models that a forecast starts with."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.keys import Keys
from oofstack.features.columns import glimpse, is_number, is_text
from oofstack.features.in_advance import country_code
from oofstack.init.portfolio import Entries, Portfolio, entry
from oofstack.init.side_tables import Explained
from oofstack.problem.timeline import Timeline

MOST_ROWS = 150_000
MOST_GROUPS = 4
FEW_HORIZONS = 6


@dataclass(frozen=True, kw_only=True)
class ForecastPortfolio(Portfolio):
    timeline: Timeline
    country: str | None = None

    def features(self, hidden: frozenset[str], folds: Mapping[str, Any]) -> Entries:
        side = self.side
        steps: list[Any] = [*side.joins, "in_advance", "dates", *self._holidays()]
        if codes := [name for name in self.timeline.series if is_number(side.rows[name])]:
            steps.append({"categories": {"columns": codes}})
        groups = {"groups": found} if (found := self._groups(hidden)) else {}
        sets: Entries = {
            "base": {"steps": [*steps, *side.aggregates]},
            "past": {"from": ["base"], "steps": [{"history": groups} if groups else "history"]},
            "seasonal": {
                "from": ["base"],
                "steps": [{"history": {"relative": "season", **groups}}],
            },
            "lead": {"steps": ["lead", {"keep": {"columns": ["lead"]}}]},
        }
        entries = [*self.models.values(), *self.metas(in_time_order=True).values()]
        used = {"base", *(each.get("features") for each in entries)}
        return {name: each for name, each in sets.items() if name in used}

    def _holidays(self) -> list[Explained]:
        if self.country:
            return [Explained({"holidays": {"country": self.country}}, "as given")]
        if self.timeline.frequency.unit not in ("minute", "hour", "day", "week"):
            return []
        for name, column in self.side.rows.items():
            values = glimpse(column).unique() if is_text(column) else []
            # Two letters may as well be a state or a brand.
            is_plain = "countr" in name.lower() or all(len(str(each)) > 3 for each in values)
            if (
                0 < len(values) < 300
                and is_plain
                and np.mean([bool(country_code(str(v))) for v in values]) > 0.7
            ):
                return [Explained({"holidays": {"column": name}}, "its values are countries")]
        return []

    def _groups(self, hidden: frozenset[str]) -> list[str]:
        """The series' own keys, and categories that never change within a series."""
        series = list(self.timeline.series)
        rows = self.side.rows.tail(100_000)
        texts = [name for name in rows if is_text(rows[name]) and name not in {*series, *hidden}]
        keys = Keys(rows)
        count = len(pd.unique(keys(series)))
        fixed = [
            name
            for name in texts
            if len(pd.unique(keys([*series, name]))) == count
            and 1 < rows[name].nunique() < count / 3
        ]
        return [*(series if series[1:] else []), *fixed][:MOST_GROUPS]

    @cached_property
    def has_short_history(self) -> bool:
        """Then what lags teach rests on a few stretches of time, whose drift need not go on."""
        periods = self.timeline.periods(self.dataset.train)
        return bool(np.nanmax(periods) - np.nanmin(periods) < FEW_HORIZONS * self.timeline.horizon)

    @cached_property
    def models(self) -> Entries:
        most = MOST_ROWS * (3 if self.effort == "thorough" else 1)
        models = {
            "lightgbm": self._trees("past", most, learning_rate=0.06) | self._fit(most, "level")
        }
        if self.effort != "quick" and self.timeline.cycle > 1:
            trees = self._trees("seasonal", most // 2, learning_rate=0.08, extra_trees=True)
            models["seasonal_lightgbm"] = trees | self._fit(most // 2, "season")
        if self.effort != "quick" and self.has_short_history:
            trees = self._trees("base", most, learning_rate=0.06)
            models["calendar_lightgbm"] = trees | self._fit(most, "level")
        elif self.effort != "quick":
            network = entry("network", "past", layers=[96, 48], pieces=0, rounds=12, patience=0)
            models["network"] = network | self._fit(most, "level")
        return models | {
            name: {"learner": name} for name in ("smoothing", "shares", "seasonal_naive")
        }

    def _trees(self, features: str, most_rows: int, **params: Any) -> dict[str, Any]:
        rows = min(self.rows, most_rows)
        return entry(
            "lightgbm",
            features,
            **params,
            rounds=int(np.clip(round(3 * rows**0.5, -1), 60, 250)),
            patience=0,
            num_leaves=int(np.clip((rows / 100) ** 0.6 + 3, 6, 63)),
            min_child_samples=int(np.clip(rows / 1000, 10, 100)),
            max_bin=63,
        )

    def _fit(self, most_rows: int, baseline: str) -> dict[str, Any]:
        sample = [{"recent": {"rows": most_rows}}] * (self.rows > most_rows)
        return {"fit": [*sample, {"relative": {"to": baseline}}]}

    def metas(self, in_time_order: bool) -> Entries:
        """Weights that were fitted on a few windows seldom beat even ones."""
        even = {"even": 0.8, "within": 3.0} if self.has_short_history else {"even": 0.5}
        metas: Entries = {"greedy": {"learner": "greedy", "params": even}}
        if not self.has_short_history:  # It is submitted only if it is ahead by more than noise.
            metas["fitted"] = {"learner": "greedy"}
        if self.timeline.horizon > 3 and self.effort != "quick":
            metas["by_lead"] = {"learner": "by_lead", "features": "lead", "params": even}
        return metas
