"""The submitted model's predictions for one target, in the charts that fit its kind."""

from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array, all_classes, sample_rows
from oofstack.common.formatting import figure
from oofstack.problem import scores
from oofstack.problem.task import Task
from oofstack.report.charts import Chart, chart, guide, heatmap, numbers, points

MOST_POINTS = 2000
MOST_CLASSES = 30


def prediction_charts(task: Task, y: Array, oof: Array, test: Array, decided: Array) -> list[Chart]:
    """`decided` is what the decision rule made of `oof`."""
    target = task.target
    charts = []
    if target.kind == "binary":
        charts += [_roc(y, oof[:, 0]), _calibration(y, oof[:, 0], "predicted probability")]
    elif target.kind == "multiclass":
        charts.append(
            _calibration(y == oof.argmax(axis=1), oof.max(axis=1), "confidence in the top class")
        )
    else:
        charts += _residuals(y, oof[:, 0])
    if task.metric.takes == "labels":
        charts.append(_confusion(task, target.codes(y), decided))
    elif target.kind == "multiclass":
        charts.append(_confusion(task, y, oof.argmax(axis=1)))
    return [*charts, _distributions(oof.max(axis=1), test.max(axis=1), target.width > 1)]


def _roc(y: Array, probability: Array) -> Chart:
    true, false = (np.append(0, hits) for hits in scores.hits_by_threshold(y, probability))
    shown = np.unique(np.linspace(0, len(true) - 1, 300).astype(int))
    curve = points(false[shown] / max(false[-1], 1), true[shown] / max(true[-1], 1), "lines")
    title = f"ROC curve of all folds together, AUC {figure(scores.auc(y, probability))}"
    return chart(title, [curve, guide([0, 1], [0, 1])], "false positive rate", "true positive rate")


def _calibration(happened: Array, probability: Array, label: str) -> Chart:
    bins = np.array_split(np.argsort(probability), min(12, len(probability)))
    curve = points(
        [probability[b].mean() for b in bins], [happened[b].mean() for b in bins], "lines+markers"
    )
    return chart("Calibration", [curve, guide([0, 1], [0, 1])], label, "how often it was so")


def _residuals(y: Array, guess: Array) -> list[Chart]:
    rows = sample_rows(len(y), MOST_POINTS)
    ends = [guess.min(), guess.max()]
    marker = {"size": 4, "opacity": 0.45}
    actual = points(guess[rows], y[rows], marker=marker)
    residual = points(guess[rows], (y - guess)[rows], marker=marker)
    return [
        chart("Actual against predicted", [actual, guide(ends, ends)], "predicted", "actual"),
        chart("Residuals", [residual, guide(ends, [0, 0])], "predicted", "actual less predicted"),
    ]


def _confusion(task: Task, y: Array, labels: Array) -> Chart:
    counts = np.zeros((len(task.target.classes),) * 2)
    table = scores.confusion(y, labels)
    counts[: len(table), : len(table)] = table
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    names = [task.target.classes[code] for code in shown.tolist()]
    return heatmap(
        "Confusion matrix", counts[np.ix_(shown, shown)], names, "%{z}", "predicted", "actual"
    )


def _distributions(oof: Array, test: Array, is_top_class: bool) -> Chart:
    edges = np.histogram_bin_edges(np.concatenate([oof, test]), 40)
    traces = [
        {
            "type": "bar",
            "name": name,
            "opacity": 0.6,
            "x": numbers((edges[1:] + edges[:-1]) / 2),
            "y": numbers(np.histogram(values, edges)[0] / len(values)),
        }
        for name, values in (("out of fold", oof), ("test", test))
    ]
    label = "confidence in the top class" if is_top_class else "prediction"
    return chart(
        "Out-of-fold and test predictions",
        traces,
        label,
        "share of rows",
        barmode="overlay",
        bargap=0,
    )


def worst_rows(task: Task, y: Array, oof: Array, rows: pd.DataFrame, count: int) -> dict[str, Any]:
    """`rows` has the id first, and then the columns to show."""
    target = task.target
    lines = []
    for row in np.argsort(-task.row_losses(y, oof), kind="stable")[:count]:
        if target.has_probabilities:
            chances = all_classes(oof[row : row + 1])[0]
            actual = target.classes[y[row]]
            guess = f"{target.classes[chances.argmax()]} ({chances.max():.0%})"
        else:
            actual = f"{y[row]:.6g}"
            guess = f"{oof[row, 0]:.6g}"
        cells = [_cell(rows.iat[row, at]) for at in range(rows.shape[1])]
        lines.append([cells[0], actual, guess, *cells[1:]])
    return {"header": [rows.columns[0], "actual", "predicted", *rows.columns[1:]], "rows": lines}


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)[:80]
