import shutil

import numpy as np
import pandas as pd
import pytest
from support import LINEAR, TREES, Project, refusal, table

from oofstack import Workspace
from oofstack.ensemble.choice import choose
from oofstack.ensemble.decisions import fit_rule
from oofstack.problem.folds import Blocks, Folds, Structure
from oofstack.problem.metrics import find_metric
from oofstack.problem.problem import Problem
from oofstack.problem.task import Target, Task

BLIND = {"base": {"steps": []}, "blind": {"steps": [{"drop": {"columns": "x"}}]}}
MODELS = {"good": LINEAR, "trees": TREES, "poor": LINEAR | {"features": "blind"}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "metric"), [("binary", "logloss"), ("multiclass", "accuracy"), ("regression", "mae")]
)
def test_every_meta_model_sees_past_a_useless_input(tmp_path, kind, metric):
    names = ["weighted", "greedy", "linear", "lightgbm", *["logistic"] * (kind != "regression")]
    metas = {name: {"learner": name} for name in ["mean", *names]}
    project = Project.start(tmp_path, table(500, kind), metric).set(folds={"kind": "plain", "n": 3})
    project.set(features=BLIND, models=MODELS, stack={"models": metas}).run()
    good, poor = project.score_of("good"), project.score_of("poor")
    for name in names:
        assert (project.score_of(name) - poor) / (good - poor) > 0.75, name


def test_hand_weights_globs_and_levels(tmp_path):
    metas = {
        "some": {"learner": "mean", "inputs": ["*oo*"]},
        "hand": {"learner": "mean", "inputs": {"some": 3, "trees": 1}},
    }
    project = Project.start(tmp_path, table()).set(features=BLIND, models=MODELS)
    project.set(stack={"models": metas, "submit": "hand"}).run()
    good, trees, poor = (project.pair(name)[1].y.to_numpy() for name in MODELS)
    assert project.csv().y.to_numpy(float) == pytest.approx(0.375 * (good + poor) + 0.25 * trees)
    weights = {
        row["name"]: row["weight"] for row in project.json("models/stack/summary.json")["models"]
    }
    assert [weights[name] for name in MODELS] == [0.375, 0.25, 0.375]
    project.call("write", "poor")
    assert project.csv("reports/submission-poor.csv").y.to_numpy(float) == pytest.approx(poor)


def problem_of(y, metric):
    target = Target("y", "binary", ("0", "1"), np.bincount(y) / len(y))
    folds = Folds(Blocks(np.arange(len(y)) % 5).splits(), len(y))
    return Problem([Task(target, find_metric(metric))], [y], folds)


def test_auto_prefers_the_simpler_within_noise_and_the_better_beyond_it():
    random = np.random.default_rng(0)
    y = random.integers(2, size=2000)
    simple = (0.1 + 0.2 * y + 0.6 * random.random(2000))[:, None]
    luck = np.resize([0.01, -0.008, 0, 0, 0], 2000)[:, None]  # Better in one fold, worse in one.
    twin = simple + luck * (y[:, None] - simple)
    problem = problem_of(y, "logloss")
    assert problem.score(twin) < problem.score(simple)
    assert choose(problem, {"simple": simple, "twin": twin}).name == "simple"
    assert (
        choose(problem, {"simple": simple, "better": 0.8 * simple + 0.2 * y[:, None]}).name
        == "better"
    )


def test_the_stacks_score_is_not_the_best_of_many_tries():
    honest, best = [], []
    for seed in range(8):
        random = np.random.default_rng(seed)
        problem = problem_of(random.integers(2, size=500), "auc")
        tries = {str(number): random.random((500, 1)) for number in range(30)}
        honest.append(choose(problem, tries).estimate.value)
        best.append(max(map(problem.score, tries.values())))
    assert np.mean(honest) < 0.52 < 0.54 < np.mean(best)


def test_a_threshold_is_kept_only_where_it_beats_the_plain_rule():
    random = np.random.default_rng(0)
    chance = random.beta(1, 8, (4000, 1))
    y = (random.random(4000) < chance[:, 0]).astype(int)
    assert 0.1 < fit_rule(problem_of(y, "f1").tasks[0], y, chance, Structure()).cuts[0] < 0.25
    assert str(fit_rule(problem_of(y, "accuracy").tasks[0], y, chance, Structure())) == "plain"


def test_class_weights_and_cut_points_help_their_metrics():
    random = np.random.default_rng(0)
    chances = random.dirichlet([12, 2, 1], 3000)
    y = (random.random((3000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    target = Target("y", "multiclass", list("abc"), np.bincount(y) / 3000)
    value = random.normal(2, 0.4, (3000, 1))
    grade = (value[:, 0] + random.normal(0, 0.8, 3000)).round().clip(0, 4)
    cases = [
        (Task(target, find_metric("f1_macro")), y, chances),
        (
            Task(Target("y", "ordinal", list("01234"), levels=range(5)), find_metric("qwk")),
            grade,
            value,
        ),
    ]
    for task, truth, guess in cases:
        rule = fit_rule(task, truth, guess, Structure())
        assert task.measure(truth, rule(guess)) > task.score(truth, guess) + 0.03


def test_post_steps_apply_to_both_files_and_are_scored(tmp_path):
    post = [{"clip": {"high": 21}}, {"round": {"to": 0.5}}]
    project = Project.start(tmp_path, table(kind="regression"), "rmse")
    project.merge(models={"cut": LINEAR | {"post": post}}).run()
    for plain, cut in zip(project.pair("linear"), project.pair("cut"), strict=True):
        assert list(cut.y) == list((2 * plain.y.clip(upper=21)).round() / 2)
    first, second = project.json("models/oof/cut/manifest.json")["post"]
    assert (first["before"], second["after"]) == (
        project.score_of("linear"),
        project.score_of("cut"),
    )


def test_calibration_mends_a_timid_model(tmp_path):
    timid = LINEAR | {"params": {"alpha": 2000}}
    project = Project.start(tmp_path, table(), "logloss")
    project.set(models={"timid": timid, "mended": timid | {"post": ["calibrate"]}}).run()
    assert project.score_of("mended") < 0.5 * project.score_of("timid")


def test_a_pair_from_other_folds_is_refused_by_name(tmp_path):
    project = Project.start(tmp_path, table()).run()
    shutil.copytree(project.root / "models/oof", tmp_path / "old")
    project.merge(folds={"seed": 1}).run()
    shutil.copytree(tmp_path / "old", project.root / "models/oof", dirs_exist_ok=True)
    assert "'linear' was made from other data or folds" in refusal(project.call, "stage", "stack")


@pytest.fixture
def outside(tmp_path):
    project = Project.start(tmp_path, table(kind="multiclass"), "accuracy").run()
    (project.root / "data/external/ana").mkdir()
    return project.merge(models={"ana": {"pair": "data/external/ana"}})


def give(project, oof, test, suffix="csv"):
    for name, part in (("oof", oof), ("test", test)):
        path = project.root / f"data/external/ana/{name}.{suffix}"
        writers = {"csv": part.to_csv, "parquet": part.to_parquet}
        np.save(path, part.iloc[:, 1:].to_numpy()) if suffix == "npy" else writers[suffix](
            path, index=False
        )


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet", "npy"])
def test_an_outside_pair_is_aligned_and_marked(outside, suffix):
    pair = outside.pair("linear")
    shuffled = [part[::-1][["id", "y_top", "y_low", "y_mid"]] for part in pair]
    give(outside, *(pair if suffix == "npy" else shuffled), suffix)
    for theirs, ours in zip(outside.run().pair("ana"), pair, strict=True):
        pd.testing.assert_frame_equal(theirs, ours)
    assert not outside.json("models/oof/ana/manifest.json")["folds_verified"]
    assert "made elsewhere" in refusal(
        outside.call, "predict", outside.root / "data/raw/test.csv", "--out", "x"
    )


def test_an_outside_pair_with_our_folds_is_verified(outside):
    outside.call("folds")
    oof, test = outside.pair("linear")
    give(outside, oof.assign(fold=outside.csv("reports/folds.csv").fold), test)
    assert outside.run().json("models/oof/ana/manifest.json")["folds_verified"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda oof: oof[1:], "lacks the ids '0'"),
        (lambda oof: oof[1:].drop(columns="id"), "199 rows, and 200 are needed"),
        (lambda oof: oof.drop(columns="y_mid"), "It needs"),
        (lambda oof: oof.assign(y_low=np.inf), "no finite number"),
        (lambda oof: oof.assign(y_low=-2), "no probability"),
        (lambda oof: oof.assign(fold=oof.id % 2), "other folds"),
    ],
)
def test_a_faulty_outside_pair_is_refused(outside, change, words):
    oof, test = outside.pair("linear")
    give(outside, change(oof), test)
    message = refusal(outside.run)
    assert "'ana'" in message
    assert words in message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "shift"),
    [
        ({"drop_outliers": {"above": 100}}, 0),
        ({"weigh": {"column": "trust"}}, 0),
        ({"append": {"table": "more.csv", "weight": 1000}}, -10),
    ],
)
def test_fit_steps_change_the_training_side_alone(tmp_path, step, shift):
    clean = table(kind="regression")
    whole = clean.assign(y=clean.y + 500 * (clean.id % 10 == 0), trust=1.0 * (clean.id % 10 > 0))
    project = Project.start(tmp_path, whole, "rmse", test=lambda test: test.drop(columns="trust"))
    more = table(kind="regression", seed=1).drop(columns="id")
    more.assign(y=more.y - 10).to_csv(project.root / "data/raw/more.csv", index=False)
    oof = project.set(models={"linear": LINEAR | {"fit": [step]}}).run().pair("linear")[0]
    assert oof.y.count() == 200
    assert (oof.y - clean.y[:200]).mean() == pytest.approx(shift, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["lightgbm", "xgboost", "catboost", "network"])
@pytest.mark.parametrize(
    ("kind", "metric"), [("binary", "accuracy"), ("multiclass", "accuracy"), ("regression", "r2")]
)
def test_a_model_keeps_what_it_starts_from(tmp_path, learner, kind, metric):
    pace = {"learning_rate": 3e-4} if learner == "network" else {}  # It soon fits so few rows.
    entry = {"learner": learner, "features": "blind", "params": {"rounds": 5} | pace}
    source = {"learner": "linear" if kind == "regression" else "logistic"}
    project = Project.start(tmp_path, table(kind=kind), metric).set(
        features=BLIND, folds={"kind": "plain", "n": 2}
    )
    project.set(
        models={"source": source, "on_top": entry | {"fit": [{"start_from": {"model": "source"}}]}}
    ).run()
    assert project.score_of("on_top") == pytest.approx(project.score_of("source"), abs=0.04)
    assert Workspace(project.root).predict(project.root / "data/raw/test.csv").shape == (100, 2)
