"""Charts of past studies and past submissions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from oofstack.kaggle.log import Entry
from oofstack.report.charts import Chart, bars, chart, points, text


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
