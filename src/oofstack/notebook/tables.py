"""What the workspace knows, as DataFrames."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from oofstack.common.errors import UserError, require_choice
from oofstack.history.standings import standings
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.specs import Specs
from oofstack.settings.sections import Model
from oofstack.training.job import Unit
from oofstack.workers import machine
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import read_summary


class Matrices(NamedTuple):
    """The columns as a learner gets them. An index has positions in train, or in test."""

    fit: pd.DataFrame
    held_out: pd.DataFrame
    test: pd.DataFrame


def matrices(store: Store, features: str, fold: int | None, target: str | None) -> Matrices:
    settings = checked_settings(store.paths)
    require_choice(features, settings.features, "feature set", "matrices")
    names = [task.target.name for task in store.tasks]
    require_choice(target or names[0], names, "target", "matrices")
    count = len(store.problem.folds.splits)
    if fold not in (None, *range(count)):
        raise UserError(f"there is no fold {fold!r}. They go from 0 to {count - 1}.")
    # This learner takes all the fit rows, with none set aside to stop on.
    reader = {"reader_": Model(learner="linear", features=features, trust=True)}
    assembly = Assembly(store, replace(settings, models=settings.models | reader))
    specs = Specs(store.paths, settings)
    sets = assembly.components.feature_sets_read("reader_")
    assembly.features.bring_up_to_date(sets, lambda each: specs.features(each).text)
    job = assembly.jobs("reader_")[names.index(target or names[0])]
    job = replace(job, rows=replace(job.rows, weight=None))
    unit = Unit(0, fold, 0)
    model, seen, held_out = job.prepare(unit, machine.cores())
    fit, predict = job.split(unit)
    return Matrices(
        seen.fit.x.set_axis(fit),
        held_out.x.set_axis(predict) if held_out else seen.fit.x.iloc[:0],
        model.unlabelled(job.test).x,
    )


def leaderboard_frame(paths: Paths) -> pd.DataFrame:
    summary = read_summary(paths)
    timings = scratch.latest_timings(paths)
    rows = [
        {
            "model": row["name"],
            "learner": row["learner"],
            summary["metric"]: row["score"],
            "weight": np.nan if row["weight"] is None else row["weight"],
            "seconds": round(timings.get(row["name"], {}).get("seconds", np.nan), 1),
            "meta": row["is_meta"],
            "submitted": row["name"] == summary["submitted"],
        }
        for row in summary["models"]
    ]
    return pd.DataFrame(rows).set_index("model")


def history_frame(paths: Paths) -> pd.DataFrame:
    rows = [
        (
            each.run.number,
            each.run.time[:16].replace("T", " "),
            each.cv,
            each.gain.value if each.gain else np.nan,
            bool(each.gain and each.gain.beyond_noise),
            each.public,
            each.what_changed,
        )
        for each in standings(paths)
    ]
    columns = ["run", "time", "CV", "gain", "more than noise", "public", "what changed"]
    return pd.DataFrame(rows, columns=columns).set_index("run")
