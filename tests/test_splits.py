"""Folds split train as test is split from train, and their rules hold in every inner split."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LINEAR, Project, refusal, table, write_files
from test_folds import folds_of

from oofstack import Workspace
from oofstack.common.errors import UserError

START = pd.Timestamp("2023-01-01")
MEMORISER = {"learner": "sklearn.tree.DecisionTreeClassifier", "features": "base"}


def started(tmp_path, whole, is_test, *flags):
    ordered = pd.concat([whole[~is_test], whole[is_test]])
    folder = write_files(tmp_path / "data", ordered, int(is_test.sum()))
    return Project.from_files(folder, "auc", *flags)


def splits_of(project):
    for stage in ("check", "prepare", "folds"):
        project.call("stage", stage)
    workspace = Workspace(project.root)
    return [
        (workspace.train.iloc[fit], workspace.train.iloc[rows]) for fit, rows in workspace.folds
    ]


@pytest.mark.parametrize("odd", [None, "2091-05-05"])
def test_one_blank_or_mistyped_date_does_not_hide_that_test_is_later(tmp_path, odd):
    whole = table().assign(day=pd.date_range(START, periods=300))
    whole.loc[17, "day"] = pd.Timestamp(odd)
    project = started(tmp_path, whole, whole.id >= 200)
    assert project.params["folds"].items() >= {"kind": "forward", "time": "day"}.items()
    for fit, rows in splits_of(project):
        assert not fit.day.hasnans
        assert fit.day.max() < rows.day.min()
    assert project.set(models={"linear": LINEAR}).run().score > 0.9


@pytest.mark.parametrize(("per_day", "run"), [(6, 1), (6, 5), (1, 10)])
def test_whole_days_in_test_give_folds_of_such_runs(tmp_path, per_day, run, capsys):
    day = np.arange(900) // per_day
    hours = 24 * day + np.arange(900) % per_day
    whole = table(900).assign(when=START + pd.to_timedelta(hours, "h"))
    project = started(tmp_path, whole, pd.Series(day // run % 3 == 1))
    assert project.params["folds"].items() >= {"group": "when", "days": run}.items()
    assert "test is whole days that train lacks" in capsys.readouterr().out
    for fit, rows in splits_of(project):
        assert not set(fit.when.dt.date) & set(rows.when.dt.date)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("share", [0.2, 0.5, 0.7])
def test_a_random_split_shows_no_structure(tmp_path, seed, share):
    random = np.random.default_rng(seed)
    whole = table(500, seed=seed).iloc[random.integers(500, size=500)].reset_index(drop=True)
    whole = whole.assign(
        id=[f"{row // 2:04}_{row % 2}" for row in range(500)],
        day=START + pd.to_timedelta(whole.id, "D"),
        shop=whole.id % 200,
    )
    project = started(tmp_path, whole, pd.Series(random.random(500) < share))
    assert project.params["folds"].keys() == {"kind", "n"}


def test_groups_inside_the_id_stay_whole_and_give_their_size(tmp_path):
    sizes = np.random.default_rng(0).choice([1, 1, 1, 2, 4], 200)
    group = np.repeat(range(200), sizes)
    ids = [f"{g:04}_{np.sum(group[:row] == g):02}" for row, g in enumerate(group)]
    whole = table(len(ids)).assign(id=ids, y=(sizes[group] > 1).astype(int))
    project = started(tmp_path, whole, pd.Series(group % 3 == 0))
    assert project.params["folds"].items() >= {"group": "id", "pattern": "^(.*)_"}.items()
    for fit, rows in splits_of(project):
        assert not set(fit.id.str[:4]) & set(rows.id.str[:4])
    assert project.set(models={"linear": LINEAR}).run().score > 0.99


def test_twins_stay_together_unless_test_has_them_too(tmp_path):
    whole = table(400, "random").loc[[*range(300), *range(400)]].assign(id=range(700))
    project = started(tmp_path / "apart", whole, whole.id >= 600)
    assert project.params["folds"]["twins"]
    assert project.set(models={"tree": MEMORISER}).run().score < 0.6
    project = started(tmp_path / "alike", whole, whole.id % 7 == 0)
    assert "twins" not in project.params["folds"]


def test_twins_join_their_groups():
    frame = table(200).assign(x=np.arange(200) % 100, noise=0, g=np.arange(200) // 2)
    for fit, rows in folds_of(frame, kind="group", group="g", twins=True).splits:
        for column in ("g", "x"):
            assert not set(frame[column][fit]) & set(frame[column][rows])


@given(
    st.integers(0, 1000),
    st.sampled_from(["forward", "holdout", "column"]),
    st.booleans(),
    st.integers(0, 3),
)
def test_group_time_and_gap_hold_at_every_level(seed, kind, grouped, gap):
    random = np.random.default_rng(seed)
    time = random.permutation(np.arange(240) // 3)
    frame = table(240).assign(t=time, g=(time + random.integers(4, size=240)) // 2)
    frame["own"] = random.permutation(4)[time // 20]
    settings = {"group": "g" if grouped else None, "column": "own" if kind == "column" else None}
    folds = folds_of(frame, kind=kind, time="t", gap=gap, n=3, **settings)
    y, last = frame.y.to_numpy(), folds.splits[-1].fit
    levels = [
        (frame, folds.splits),
        (frame.iloc[folds.covered], folds.for_meta(y[folds.covered]).splits),
        (frame.iloc[last], folds.structure.take(last).blocks(y[last], 5).splits()),
    ]
    for rows, splits in levels:
        fitted = [(rows.iloc[fit], rows.iloc[predict]) for fit, predict in splits if len(fit)]
        assert fitted
        for fit, predict in fitted:
            assert fit.t.max() + gap < predict.t.min()
            assert not (grouped and set(fit.g) & set(predict.g))


@pytest.mark.parametrize(
    "settings", [{"kind": "holdout", "group": "g"}, {"kind": "column", "column": "g"}]
)
def test_rules_that_cannot_all_hold_are_refused(settings):
    with pytest.raises(UserError, match="no fold has more than"):
        folds_of(table().assign(g=np.arange(300) % 5), time="id", **settings)


SPY = """
import oofstack

class Spy(oofstack.Learner):
    stops_early = True

    def fit(self, fold):
        self.latest, self.rows = fold.fit.x.t.max(), len(fold.fit.y)
        if fold.stop is not None:
            assert self.latest + 5 < fold.stop.x.t.min(), "the stopping rows are too near"

    def predict(self, x):
        assert self.latest + 5 < x.t.min(), "the predicted rows are too near"
        return 0.5 + 0 * x.t
"""


def test_the_gap_holds_for_stopping_rows_and_appended_rows(tmp_path):
    project = Project.start(tmp_path, table().assign(t=range(300)))
    table(200, seed=1).assign(t=range(200)).to_csv(project.root / "data/raw/more.csv", index=False)
    entry = {"learner": "competition.spy.Spy", "refit": False}
    project.write("src/competition/spy.py", SPY).set(
        models={"spy": entry | {"fit": [{"append": {"table": "more.csv"}}]}},
        folds={"kind": "forward", "time": "t", "n": 3, "gap": 5},
    ).run()
    assert "too near" in refusal(project.merge(folds={"gap": 0}).run)


def test_a_source_models_appended_rows_hold_no_copy_of_the_outer_fold(tmp_path):
    source = MEMORISER | {"fit": [{"append": {"table": "train.csv"}}]}
    entry = {"learner": "lightgbm", "params": {"rounds": 1}}
    models = {"source": source, "top": entry | {"fit": [{"start_from": {"model": "source"}}]}}
    project = Project.start(tmp_path, table(700, "random")).set(models=models, folds={"n": 3})
    assert project.run().score_of("top") < 0.57


MONTH = np.arange(360) // 10


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"year": 2020 + MONTH // 12, "month": 1 + MONTH % 12}, ["year", "month"]),
        ({"created": 1_600_000_000 + 86_400 * MONTH}, "created"),
        ({"period": [f"{2010 + m // 4}Q{1 + m % 4}" for m in MONTH]}, "period"),
        ({"era": [f"era{month}" for month in MONTH]}, "era"),
        ({"day": START + pd.to_timedelta(MONTH - 3 * (np.arange(360) % 4 == 0), "D")}, "day"),
    ],
)
def test_times_come_in_many_forms(tmp_path, columns, time):
    project = started(tmp_path, table(360).assign(**columns), pd.Series(MONTH >= 29))
    assert project.params["folds"].items() >= {"kind": "forward", "time": time}.items()
    for fit, rows in splits_of(project):
        assert fit.id.max() < rows.id.min() + (40 if time == "day" else 0)


PERSON = np.arange(600) // 4
SHOT = np.arange(600) % 4


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [f"P{p:04}_{s // 2}_{'LR'[s % 2]}" for p, s in zip(PERSON, SHOT, strict=True)]},
        {"id": [f"{s}-P{p}" for p, s in zip(PERSON, SHOT, strict=True)]},
        {"id": [f"{p}{'abcd'[s]}" for p, s in zip(PERSON, SHOT, strict=True)]},
        {"id": [f"{p}.{s + 1}" for p, s in zip(PERSON, SHOT, strict=True)]},
        {"patient": [f"A{p}" if p % 23 == 1 else str(1000 + p) for p in PERSON]},
        {"latitude": (40 + np.sqrt(PERSON + 0.5)).round(5)},
    ],
)
def test_groups_come_in_many_forms(tmp_path, columns):
    whole = table(600).assign(**columns, person=PERSON)
    is_test = pd.Series((PERSON % 3 == 0) & ((PERSON % 30 > 0) | (SHOT > 0)))  # A few are in both.
    ordered = pd.concat([whole[~is_test], whole[is_test]])
    folder = write_files(
        tmp_path / "data", ordered, int(is_test.sum()), test=lambda t: t.drop(columns="person")
    )
    for fit, rows in splits_of(Project.from_files(folder, "auc")):
        assert not set(fit.person) & set(rows.person)


def test_twins_are_found_beside_a_second_id(tmp_path):
    whole = table(400).loc[[*range(300), *range(400)]].assign(id=range(700))
    project = started(tmp_path, whole.assign(ref="r" + whole.id.astype(str)), whole.id >= 600)
    for fit, rows in splits_of(project):
        assert not set(zip(fit.x, fit.noise, strict=True)) & set(
            zip(rows.x, rows.noise, strict=True)
        )
