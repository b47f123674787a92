import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as selection
from support import LINEAR, TREES, Project, table

from oofstack import Workspace
from oofstack.problem.folds import Structure
from oofstack.problem.grouping import structure_of
from oofstack.problem.splitters import make_folds
from oofstack.problem.task import Target
from oofstack.settings.sections import FoldSettings

BINARY = Target("y", "binary", ("0", "1"))


def folds_of(frame, **settings):
    settings = FoldSettings(**settings)
    structure = structure_of(settings, frame, ["x", "noise"])
    return make_folds(settings, frame, structure, BINARY, frame.y.to_numpy())


@pytest.mark.parametrize(
    ("settings", "splitter"),
    [
        ({}, selection.StratifiedKFold(5, shuffle=True, random_state=42)),
        ({"kind": "plain", "n": 3, "seed": 1}, selection.KFold(3, shuffle=True, random_state=1)),
        ({"repeats": 2}, selection.RepeatedStratifiedKFold(n_repeats=2, random_state=42)),
        ({"kind": "forward", "time": "id", "gap": 7}, selection.TimeSeriesSplit(5, gap=7)),
    ],
)
def test_the_splits_are_scikit_learns(settings, splitter):
    frame = table()
    ours, theirs = folds_of(frame, **settings).splits, splitter.split(frame, frame.y)
    assert [list(map(list, split)) for split in ours] == [
        list(map(list, split)) for split in theirs
    ]


@given(st.integers(0, 1000), st.sampled_from(["group", "stratified_group", "holdout"]))
def test_no_group_is_on_both_sides_at_any_level(seed, kind):
    frame = table(120, seed=seed).assign(g=np.random.default_rng(seed).integers(40, size=120))
    folds = folds_of(frame, kind=kind, group="g", seed=seed)
    meta = folds.for_meta(frame.y.to_numpy()[folds.covered])
    inner = folds.structure.blocks(frame.y.to_numpy(), 5, seed).splits()
    for splits, groups in ((folds.splits + inner, frame.g), (meta.splits, frame.g[folds.covered])):
        for fit, predict in splits:
            assert not set(groups.iloc[fit]) & set(groups.iloc[predict])


@given(st.integers(0, 1000), st.sampled_from(["forward", "holdout"]))
def test_nothing_learns_from_the_future_at_any_level(seed, kind):
    frame = table(120, seed=seed).assign(t=np.random.default_rng(seed).integers(40, size=120))
    folds = folds_of(frame, kind=kind, time="t")
    meta = folds.for_meta(frame.y.to_numpy()[folds.covered])
    inner = Structure(times=frame.t.to_numpy()).blocks(frame.y.to_numpy(), 5).splits()
    for splits, times in (
        (folds.splits + inner, frame.t),
        (meta.splits[1:], frame.t[folds.covered]),
    ):
        for fit, predict in splits:
            assert times.iloc[fit].max() < times.iloc[predict].min()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folds", "covered"),
    [
        ({"kind": "stratified", "repeats": 2, "n": 3}, 200),
        ({"kind": "group", "group": "g", "n": 3}, 200),
        ({"kind": "stratified_group", "group": "g", "n": 3}, 200),
        ({"kind": "forward", "time": "id", "n": 3, "gap": 5}, 150),
        ({"kind": "holdout"}, 60),
        ({"kind": "holdout", "time": "id"}, 60),
        ({"kind": "column", "column": "own"}, 200),
    ],
)
def test_stacking_works_on_every_kind(tmp_path, folds, covered):
    whole = table().assign(g=np.arange(300) % 23, own=np.arange(300) % 3)
    features = {"base": {"steps": [{"target_encode": {"columns": "colour"}}]}}
    project = Project.start(tmp_path, whole).set(folds=folds, features=features)
    project.set(models={"linear": LINEAR, "trees": TREES}).run()
    assert project.pair("trees")[0].y.count() == covered
    assert project.pair("weighted", "stack")[0].y.count() == covered
    assert project.score > 0.93
    project.call("folds")
    assert (project.csv("reports/folds.csv").fold != "-1").sum() == covered


def test_forward_folds_and_a_refit_when_test_comes_later(tmp_path):
    whole = table(kind="regression").assign(day=pd.date_range("2024-01-01", periods=300))
    whole.loc[165:, "y"] += 50  # A change that only the last fold's held-out rows show.
    project = Project.start(tmp_path, whole, "rmse", "--folds", "forward")
    assert project.params["folds"].items() >= {"kind": "forward", "time": "day"}.items()
    tree = {"learner": "sklearn.tree.DecisionTreeRegressor", "features": "base"}
    project.set(models={"refit": tree, "bagged": tree | {"refit": False}}).run()
    assert project.pair("refit")[1].y.mean() > 65 > 25 > project.pair("bagged")[1].y.mean()
    assert all(fit.max() < rows.min() for fit, rows in Workspace(project.root).folds)


def test_group_folds_when_test_has_other_groups(tmp_path):
    project = Project.start(
        tmp_path, table().assign(patient=[f"p{row // 5}" for row in range(300)])
    )
    assert (
        project.params["folds"].items() >= {"kind": "stratified_group", "group": "patient"}.items()
    )
    assert project.params["data"]["withhold"] == ["patient"]


@given(st.integers(0, 1000), st.integers(2, 9), st.integers(2, 6), st.integers(1, 2))
def test_the_usual_kinds_are_dealt_as_scikit_learn_deals_them(seed, count, classes, repeats):
    frame = table(60 + seed % 17)
    frame["y"] = np.random.default_rng(seed).geometric(0.5, len(frame)) % classes
    options = {"n_splits": count, "n_repeats": repeats, "random_state": seed}
    for kind, splitter in (
        ("plain", selection.RepeatedKFold),
        ("stratified", selection.RepeatedStratifiedKFold),
    ):
        ours = folds_of(frame, kind=kind, n=count, seed=seed, repeats=repeats).splits
        with warnings.catch_warnings(action="ignore"):
            theirs = [list(rows) for _, rows in splitter(**options).split(frame, frame.y)]
        assert [list(rows) for _, rows in ours] == theirs
