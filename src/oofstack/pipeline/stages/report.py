"""Write reports/index.html, and show the leaderboard."""

import os

from oofstack.common.files import read_json, write_bytes
from oofstack.common.pickles import read_pickle
from oofstack.history.runs import RunLog
from oofstack.history.standings import standings
from oofstack.kaggle.log import SubmissionLog
from oofstack.report.forecast import ForecastReport
from oofstack.report.leaderboard import leaderboard
from oofstack.report.page import ReportInputs, render
from oofstack.workspace import scratch
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import read_summary


def run(paths: Paths) -> None:
    settings = Spec.read(paths.built(paths.specs / "report.yaml")).settings
    store = Store(paths)
    summary = read_summary(paths)
    RunLog(paths).record(summary)
    found = {
        row["name"]: store.read_pair(store.folder_of(row["name"])) for row in summary["models"]
    }
    hidden = list(settings.hidden)
    forecast = None
    if (timeline := store.timeline(settings)) and all(
        t.target.kind == "regression" for t in store.tasks
    ):
        forecast = ForecastReport(
            timeline, store.problem, *store.rows, found[summary["submitted"]][0]
        )
    inputs = ReportInputs(
        title=paths.root.name,
        summary=summary,
        problem=store.problem,
        pairs={name: pair for name, (pair, _) in found.items()},
        manifests={name: manifest for name, (_, manifest) in found.items()},
        decisions=read_pickle(paths.stack / "decisions.pkl"),
        train=store.rows[0].drop(columns=hidden, errors="ignore"),
        test=store.rows[1].drop(columns=hidden, errors="ignore"),
        ids=store.ids[0],
        data_notes=store.schema.notes,
        notes={name: entry.note for name, entry in settings.models.items()},
        seconds={name: timing["seconds"] for name, timing in scratch.latest_timings(paths).items()},
        studies=[read_json(path) for path in sorted(paths.studies.glob("*.json"))],
        submissions=SubmissionLog(paths.submissions).entries(),
        runs=standings(paths),
        worst_rows=settings.report.worst_rows,
        folds=settings.folds,
        forecast=forecast,
        matches=[
            match
            for name in settings.features
            for match in read_json(paths.built(paths.features / name / "set.json"))["tables"]
        ],
    )
    write_bytes(paths.reports / "index.html", render(inputs).encode())
    if "OOFSTACK_RUN" not in os.environ:  # `oofstack run` shows it last.
        print(leaderboard(paths))
