"""A forecast over time: history, validation and test, for the total and for single series."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.learners.forecasters.base import SeasonalNaive
from oofstack.problem.pair import Pair
from oofstack.problem.periods import time_values
from oofstack.problem.problem import Problem
from oofstack.problem.timeline import Timeline
from oofstack.report.charts import Chart, chart, numbers, points
from oofstack.training.learner import Fold, Part

SERIES_SHOWN = 3
LEAD_BINS = 30
COLOURS = {"history": "#8793a0", "validation": "#1f5fa8", "forecast": "#d9822b"}


@dataclass(frozen=True)
class ForecastReport:
    timeline: Timeline
    problem: Problem
    train: pd.DataFrame
    test: pd.DataFrame
    pair: Pair
    """The submitted model's. The charts are of the first target."""

    @cached_property
    def naive(self) -> Array:
        """Seasonal naive on the same folds, laid out like P."""
        problem = self.problem
        frame = self.train[[*self.timeline.time, *self.timeline.series]]
        oof = np.full(self.pair.oof.shape, np.nan)
        for column, (task, y) in enumerate(zip(problem.tasks, problem.ys, strict=True)):
            for fit, rows in problem.folds.splits:
                model = SeasonalNaive()
                part = Part(frame.iloc[fit], task.to_model_scale(y[fit]))
                model.fit(Fold(task.target, part, timeline=self.timeline))
                oof[rows, column] = task.scale.inverse(model.predict(frame.iloc[rows]))
        return oof

    def section(self) -> dict[str, Any]:
        return {
            "baseline": self.problem.score(self.naive),
            "season": self.timeline.usual_season,
            "charts": [
                self._over_time("All series together", None) | {"wide": True},
                self._by_lead(),
                *self._single_series(),
            ],
        }

    @cached_property
    def _keys(self) -> tuple[Array, Array]:
        return self.timeline.keys(self.train), self.timeline.keys(self.test)

    def _single_series(self) -> list[Chart]:
        problem = self.problem
        rows = problem.folds.covered
        y = problem.ys[0][rows]
        amounts = {"Largest": abs(y), "Worst": problem.tasks[0].row_losses(y, self.pair.oof[rows])}
        charts: dict[int, Chart] = {}
        for title, amount in amounts.items() if self.timeline.series else ():
            totals = pd.Series(amount).groupby(self._keys[0][rows]).sum()
            for key in totals.drop(list(charts)).nlargest(SERIES_SHOWN).index:
                row = self.train.iloc[int(np.argmax(self._keys[0] == key))]
                name = ", ".join(f"{column} {row[column]}" for column in self.timeline.series)
                charts[key] = self._over_time(f"{title}: {name}", key)
        return list(charts.values())

    def _over_time(self, title: str, key: int | None) -> Chart:
        timeline = self.timeline
        times = self.problem.folds.structure.times
        assert times is not None
        since = np.nanmin(times[self.problem.folds.covered]) - max(
            2 * timeline.horizon, timeline.usual_season, 12
        )
        ours, theirs = (
            np.full(len(keys), True) if key is None else keys == key for keys in self._keys
        )
        parts = {
            "history": (self.train, self.problem.ys[0], ours & (times >= since)),
            "validation": (
                self.train,
                self.pair.oof[:, 0],
                ours & np.isfinite(self.pair.oof[:, 0]),
            ),
            "forecast": (self.test, self.pair.test[:, 0], theirs),
        }
        traces = []
        for name, (frame, values, rows) in parts.items():
            totals = pd.Series(values[rows]).groupby(self._moments(frame[rows]).to_numpy()).sum()
            line = {"color": COLOURS[name], "width": 1.3}
            mode = "lines" if len(totals) > 20 else "lines+markers"
            x = list(map(str, totals.index)) if timeline.frequency.unit else totals.index.tolist()
            traces.append(
                {
                    "type": "scatter",
                    "mode": mode,
                    "name": name,
                    "line": line,
                    "x": x,
                    "y": numbers(totals),
                }
            )
        return chart(title, traces, y=self.problem.tasks[0].target.name)

    def _moments(self, frame: pd.DataFrame) -> pd.Series:
        timeline = self.timeline
        return (timeline.frequency.dates if timeline.frequency.unit else time_values)(
            frame, timeline.time
        )

    def _by_lead(self) -> Chart:
        problem = self.problem
        times = problem.folds.structure.times
        assert times is not None
        lead = np.full(len(times), np.nan)
        for fit, rows in problem.folds.splits:
            lead[rows] = times[rows] - np.nanmax(times[fit])
        width = -(-self.timeline.horizon // LEAD_BINS)
        bins = list(pd.Series(lead).groupby((lead - 1) // width).indices.values())
        traces = [
            points(
                [lead[rows].mean() for rows in bins],
                [problem.score_on(oof, rows) for rows in bins],
                "lines+markers",
                name=name,
            )
            for name, oof in (("submitted", self.pair.oof), ("seasonal naive", self.naive))
        ]
        return chart(
            "Error by horizon", traces, "periods after the origin", problem.metric.name
        ) | {"wide": True}
