"""Putting the report together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from oofstack.common.arrays import Array
from oofstack.common.formatting import duration, figure
from oofstack.history.standings import Standing
from oofstack.kaggle.log import Entry
from oofstack.problem.noise import Estimate
from oofstack.problem.pair import Manifest, Pair, mean_shares
from oofstack.problem.problem import Problem
from oofstack.report import advice, audit, charts, history, members, predictions, side_tables
from oofstack.report.forecast import ForecastReport
from oofstack.settings.fields import as_list
from oofstack.settings.sections import FoldSettings

MOST_TARGETS = 8


@dataclass(frozen=True)
class ReportInputs:
    title: str
    summary: Mapping[str, Any]
    problem: Problem
    pairs: Mapping[str, Pair]
    manifests: Mapping[str, Manifest]
    decisions: Sequence[Array]
    """The submitted model's, for the scored rows, by target."""
    train: pd.DataFrame
    test: pd.DataFrame
    ids: pd.Series
    data_notes: Sequence[str]
    notes: Mapping[str, Any]
    seconds: Mapping[str, float]
    studies: Sequence[Mapping[str, Any]]
    submissions: Sequence[Entry]
    runs: Sequence[Standing]
    worst_rows: int
    folds: FoldSettings
    forecast: ForecastReport | None
    matches: Sequence[Mapping[str, Any]]
    """Of every feature set's side tables."""


def render(inputs: ReportInputs) -> str:
    summary = inputs.summary
    train = inputs.train
    test = inputs.test
    time = as_list(inputs.folds.time)
    # Under folds in time, the time itself is meant to differ.
    shift = audit.find_shift(
        *(frame.drop(columns=time, errors="ignore") for frame in (train, test))
    )
    # A series' key, or its time, may well tell most of its target.
    keys = [*time, *inputs.forecast.timeline.series] if inputs.forecast else []
    predictors = audit.find_predictors(train.drop(columns=keys, errors="ignore"), inputs.problem)
    importance = mean_shares([manifest.importance for manifest in inputs.manifests.values()])
    return _template().render(
        m=inputs,
        summary=summary,
        estimate=Estimate(**summary["estimate"]),
        gain=Estimate(**summary["gain"]),
        warnings=list(advice.warnings(summary, shift, predictors, inputs.folds)),
        suggestions=list(advice.suggestions(summary, inputs.studies, len(test))),
        shift=shift,
        predictors=predictors[:10],
        duplicates=audit.duplicates(train, test, inputs.problem.ys[0]),
        tables=side_tables.table_rows(inputs.matches, importance),
        forecast=inputs.forecast and inputs.forecast.section(),
        gaps=audit.gaps(train, test),
        importance=_importance(inputs, importance),
        targets=_targets(inputs, [name for name in importance if name in train] or list(train)),
        tuning=[chart for study in inputs.studies for chart in history.study_charts(study)],
        runs=history.runs_chart(inputs.runs),
        submitted=history.submission_chart(inputs.submissions),
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        **_base_models(inputs),
    )


def _template() -> Template:
    loader = PackageLoader("oofstack.report", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"figure": figure, "duration": duration, "share": "{:.1%}".format}
    return environment.get_template("page.html")


def _importance(inputs: ReportInputs, mean: Mapping[str, float]) -> charts.Chart | None:
    shares = {"mean of the models": mean}
    shares |= {name: manifest.importance for name, manifest in inputs.manifests.items()}
    bars = {
        name: charts.bars("", each, "share of the trees' gain") for name, each in shares.items()
    }
    return charts.one_of("Feature importance", bars)


def _base_models(inputs: ReportInputs) -> dict[str, Any]:
    rows = [row for row in inputs.summary["models"] if not row["is_meta"]]
    if len(rows) < 2:
        return {"closest": {}, "without": {}, "correlation": None}
    weights = {row["name"]: row["weight"] or 0 for row in rows}
    names = list(weights)
    oofs = {name: inputs.pairs[name].oof for name in weights}
    alike = members.error_correlation(inputs.problem, oofs)
    others = np.where(np.isnan(alike) | np.eye(len(names), dtype=bool), -1, alike)
    closest = [(names[row.argmax()], row.max()) for row in others]
    return {
        "closest": dict(zip(names, closest, strict=True)),
        "without": members.loss_without(inputs.problem, oofs, weights),
        "correlation": charts.heatmap(
            "Correlation of the models' errors", alike, names, "%{z:.3f}"
        ),
    }


def _targets(inputs: ReportInputs, columns: list[str]) -> list[dict[str, Any]]:
    problem = inputs.problem
    scored = inputs.problem.scored
    pairs = inputs.pairs[inputs.summary["submitted"]].by_target(problem.tasks)
    rows = pd.concat([inputs.ids, inputs.train[columns[:8]]], axis=1).iloc[scored]
    ys = [y[scored] for y in problem.ys]
    parts = list(zip(problem.tasks, ys, pairs, inputs.decisions, strict=True))
    return [
        {
            "name": task.target.name,
            "score": task.measure(y, decided, problem.weights_of(scored)),
            "charts": predictions.prediction_charts(task, y, pair.oof[scored], pair.test, decided),
            "worst": predictions.worst_rows(task, y, pair.oof[scored], rows, inputs.worst_rows),
        }
        for task, y, pair, decided in parts[:MOST_TARGETS]
    ]
