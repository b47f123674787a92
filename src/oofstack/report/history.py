"""Charts of past runs, studies and submissions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.history.standings import Standing
from oofstack.kaggle.log import Entry
from oofstack.report.charts import Chart, bars, chart, points, text


def runs_chart(runs: Sequence[Standing]) -> Chart | None:
    """Those under the latest metric."""
    scored = [each for each in runs if each.cv is not None]
    shown = [each for each in scored if each.run.score["metric"] == scored[-1].run.score["metric"]]
    if len(shown) < 2:
        return None
    numbers = [each.run.number for each in shown]
    labels = [text(each.what_changed) for each in shown]
    cv = np.array([each.cv for each in shown], float)
    traces = [points(numbers, cv, "lines+markers", name="CV", text=labels)]
    public = pd.to_numeric([each.public.partition(", ")[0] for each in shown], errors="coerce")
    if np.isfinite(public).any():
        traces.append(points(numbers, public, name="public", marker={"size": 10}, text=labels))
    ticks = {"dtick": max(numbers[-1] // 10, 1)}
    return chart("The score of each run", traces, "run", shown[-1].run.score["metric"], xaxis=ticks)


def study_charts(study: Mapping[str, Any]) -> list[Chart | None]:
    done = [trial for trial in study["trials"] if trial["score"] is not None]
    numbers = [trial["number"] for trial in done]
    scores = np.array([trial["score"] for trial in done])
    best = study["sign"] * np.maximum.accumulate(study["sign"] * scores)
    traces = [
        points(numbers, scores, name="finished trial"),
        points(numbers, best, "lines", name="best so far", line={"shape": "hv"}),
    ]
    finished = f"{len(done)} of {len(study['trials'])} trials finished"
    title = f"{study['model']}, tuned for the {study['goal']}: {finished}"
    importance = bars(
        f"{study['model']}: which parameters mattered", study["importance"], "importance"
    )
    return [chart(title, traces, "trial", study["metric"]), importance]


def submission_chart(entries: Sequence[Entry]) -> Chart | None:
    public = pd.to_numeric([entry.public_score for entry in entries], errors="coerce")
    if not np.isfinite(public).any():
        return None
    labels = [text(f"#{entry.number} {entry.message or entry.model}") for entry in entries]
    trace = points([entry.cv_score for entry in entries], public, marker={"size": 10}, text=labels)
    return chart("CV against public score", [trace], "CV score", "public score")
