"""What is submitted is the best that the evidence supports, and what is said of it is true."""

import re

import numpy as np
import pytest
from support import LINEAR, TREES, Project, refusal, table
from test_stack import BLIND, problem_of

from oofstack import Workspace
from oofstack.ensemble.constant import constant_score
from oofstack.ensemble.verdict import judge

POOR = LINEAR | {"features": "blind"}
MEAN = {"models": {"mean": {"learner": "mean"}}}


def test_a_base_model_wins_where_the_stack_is_clearly_worse(tmp_path, capsys):
    project = Project.start(tmp_path, table(kind="regression"), "rmse")
    project.set(features=BLIND, models={"good": LINEAR, "poor": POOR}, stack=MEAN).run(report=True)
    assert project.json("reports/metrics.json")["stack"]["model"] == "good"
    assert project.score == pytest.approx(project.score_of("good"))
    assert project.csv().y.to_numpy(float) == pytest.approx(project.pair("good")[1].y)
    assert "good is the best single model, and no blend is submitted" in capsys.readouterr().out
    predicted = Workspace(project.root).predict(project.root / "data/raw/test.csv")
    assert predicted.y.to_numpy() == pytest.approx(project.pair("good")[1].y)


def test_the_luckiest_of_many_base_models_does_not_lift_the_score():
    scores = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        problem = problem_of(random.integers(2, size=500), "auc")
        singles = {str(number): random.random((500, 1)) for number in range(30)}
        verdict = judge(problem, {"mean": np.mean(list(singles.values()), 0)}, singles, {}, True)
        scores.append(verdict.choice.estimate.value)
    assert np.mean(scores) < 0.52


def test_forward_folds_compare_models_where_each_was_fitted(tmp_path):
    project = Project.start(tmp_path, table(kind="regression"), "rmse")
    project.set(features=BLIND, models={"good": LINEAR, "poor": POOR})
    project.set(folds={"kind": "forward", "time": "id", "n": 3}).run()
    errors = (project.pair("good")[0].y - table(kind="regression").y)[100:200]
    assert project.score_of("good") == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert project.score_of("weighted") < 1.15 * project.score_of("good")


def test_each_folds_own_scale_does_not_decide_an_auc():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    oof = (0.2 * y + 0.4 * random.random(1000))[:, None]
    problem = problem_of(y, "auc")
    rescaled = oof + 0.08 * (np.arange(1000) % 5)[:, None]
    assert problem.score(rescaled) == problem.score(oof)
    assert problem.score(oof) == pytest.approx(np.mean(problem.fold_scores(oof)))


def test_a_constant_guess_under_f1_is_the_positive_class():
    y = (np.arange(1000) < 430).astype(int)
    assert constant_score(problem_of(y, "f1")) == pytest.approx(2 * 0.43 / 1.43)
    assert constant_score(problem_of(y, "accuracy")) == pytest.approx(0.57)


def test_scores_that_can_differ_are_labelled(tmp_path, capsys):
    project = Project.start(tmp_path, table()).set(models={"trees": TREES, "linear": LINEAR})
    project.set(folds={"n": 3}).run(report=True)
    output, page = capsys.readouterr().out, (project.root / "reports/index.html").read_text("utf-8")
    assert re.search(r"trees  fold 1/3  auc [\d.]+ at its own best round", output)
    live = re.search(r"linear  fold 1/3  auc ([\d.]+)  ", output)[1]
    assert f"<small>{float(live):.4g} " in page
    assert "The table's scores are the mean over the folds" in output
    value, margin = map(float, re.search(r"CV auc (\S+) \+/- (\S+) \(95%\)", output).groups())
    low = float(re.search(r"95% interval (\S+) to", page)[1])
    assert low == pytest.approx(value - margin, abs=2e-5)


def test_the_best_of_fifty_tries_is_no_gain_and_lifts_no_score():
    claims, naive, alarms, naive_alarms = [], [], 0, 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        problem = problem_of(random.integers(2, size=400), "auc")
        first, *trials = 0.3 + 0.4 * random.random((50, 400, 1))
        singles = {"first": first, "tuned": max(trials, key=problem.score)}
        for tries, found in ((50, claims), (1, naive)):
            verdict = judge(
                problem, {"tuned": singles["tuned"]}, singles, {"first": 1, "tuned": tries}, False
            )
            found.append(verdict.choice.estimate.value)
        gains = [problem.gain(singles["tuned"], first, tries) for tries in (50, 1)]
        alarms += gains[0].beyond_noise
        naive_alarms += gains[1].beyond_noise
    assert np.mean(claims) < 0.52 < 0.55 < np.mean(naive)
    assert alarms <= 1 < naive_alarms


def given(project, oof, test, suffix="csv", **options):
    (folder := project.root / "data/external/ana").mkdir(exist_ok=True)
    for name, part in (("oof", oof), ("test", test)):
        if suffix == "npy":
            np.save(folder / f"{name}.npy", part)
        else:
            getattr(part, f"to_{suffix}")(folder / f"{name}.{suffix}", **options)
    return project.merge(models={"ana": {"pair": "data/external/ana"}})


@pytest.fixture
def prices(tmp_path):
    whole = table(kind="regression").assign(id=lambda frame: 1000 + frame.id)
    guesses = whole[["id"]].assign(y=20 + 2.8 * whole.x)
    return Project.start(tmp_path, whole, "rmse"), guesses[:200], guesses[200:], whole.y[:200]


@pytest.mark.slow
@pytest.mark.parametrize("columns", [("y", "y_true"), ("prediction", "y"), ("oof", "actual")])
def test_labels_saved_beside_the_predictions_are_not_taken_for_them(prices, columns):
    project, oof, test, y = prices
    saved = oof.assign(labels=y.round(2)).set_axis(["id", *columns], axis=1)
    given(project, saved, test, index=False).run()
    assert project.pair("ana")[0].y.to_numpy() == pytest.approx(oof.y)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("index", ["positions", "ids"])
def test_a_shuffled_file_is_aligned_by_its_unnamed_index(prices, suffix, index):
    project, oof, test, _ = prices
    parts = [
        part.set_axis(part.id.rename(None)) if index == "ids" else part for part in (oof, test)
    ]
    given(project, *(part[["y"]].sample(frac=1, random_state=0) for part in parts), suffix).run()
    for ours, theirs in zip(project.pair("ana"), (oof, test), strict=True):
        assert ours.y.to_numpy() == pytest.approx(theirs.y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda oof, test, y: (oof.assign(y=y), test), "holds the true labels"),
        (
            lambda oof, test, y: (oof.assign(y=oof.y.to_numpy()[::-1]), test),
            "worse than a constant",
        ),
        (lambda oof, test, y: (oof, test.assign(y=np.log(test.y))), "labels, or logarithms"),
        (lambda oof, test, y: (oof.assign(other=np.log(y)), test), "the predictions alone"),
    ],
)
def test_a_pair_that_cannot_be_right_is_refused_by_name(prices, change, words):
    project, *parts = prices
    message = refusal(given(project, *change(*parts), index=False).run)
    assert "model 'ana'" in message
    assert words in message


def test_an_array_with_its_classes_in_another_order_is_refused(tmp_path):
    project = Project.start(tmp_path, table(kind="multiclass"), "auc", sample=None).run()
    swapped = [part[["y_low", "y_top", "y_mid"]].to_numpy() for part in project.pair("linear")]
    assert "fit the order 'low', 'top', 'mid'" in refusal(given(project, *swapped, "npy").run)


@pytest.mark.slow
def test_a_pair_too_good_to_be_true_is_left_out_until_it_is_trusted(prices, capsys):
    project, oof, test, y = prices
    honest = project.run().csv()
    given(project, oof.assign(y=(oof.y + y) / 2), test, index=False).run(report=True)
    assert project.csv().equals(honest)
    assert re.search(r"ana .* folds not verified, left out", capsys.readouterr().out)
    project.merge(models={"ana": {"pair": "data/external/ana", "trust": True}}).run()
    assert project.score < 0.7 * project.score_of("linear")


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil", [lambda y: y.to_numpy()[::-1], lambda y: 0.8 * y, lambda y: 20 + (y - 20) / 4]
)
def test_a_pair_whose_test_file_alone_is_wrong_is_left_out(prices, spoil, capsys):
    project, oof, test, _ = prices
    given(project, oof, test.assign(y=spoil(test.y)), index=False).run()
    assert "'ana' is left out: its test predictions differ" in capsys.readouterr().out
    assert project.csv().y.astype(float).corr(project.pair("linear")[1].y) > 0.9999


@pytest.mark.slow
def test_a_fold_column_excuses_a_strong_pair_and_not_a_leak(prices):
    project, oof, test, y = prices
    project.run().call("folds")
    oof = oof.assign(fold=project.csv("reports/folds.csv").fold)
    given(project, oof.assign(y=y + 0.1 * table(200, seed=3).x), test, index=False).run()
    assert list(project.json("models/stack/summary.json")["left_out"]) == ["ana"]
    given(project, oof, test, index=False).set(features=BLIND).merge(models={"linear": POOR}).run()
    assert project.json("models/stack/summary.json")["left_out"] == {}


def test_the_best_single_model_is_judged_with_its_threshold():
    random = np.random.default_rng(0)
    chance = 0.45 * random.random((3000, 1)) ** 4
    y = (random.random(3000) < chance[:, 0]).astype(int)
    singles = {"bold": random.random((3000, 1)), "calibrated": chance}
    assert judge(problem_of(y, "f1"), singles, singles, {}, True).best_single == "calibrated"


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["mape", "smape"])
def test_a_percentage_error_does_not_depend_on_the_unit(tmp_path, metric):
    scores = []
    for unit in (1e3, 1e-6):
        whole = table(kind="regression").assign(y=lambda frame, u=unit: u * np.exp(frame.y - 20))
        scores.append(Project.start(tmp_path / str(unit), whole, metric).run().score)
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1, 1e9)])
def test_target_means_do_not_depend_on_the_unit_or_the_origin(tmp_path, unit, origin):
    whole = table(kind="regression").assign(
        y=lambda t: origin + unit * (t.noise + 5 * (t.id % 7)), key=lambda t: t.id % 7
    )
    steps = [{"target_encode": {"columns": "key"}}, {"keep": {"columns": "target by key"}}]
    project = Project.start(tmp_path, whole, "r2").set(features={"base": {"steps": steps}})
    project.set(
        models={
            "trees": TREES,
            "forest": {"learner": "extra_trees", "params": {"n_estimators": 20}},
        },
        folds={"n": 2},
    )
    assert min(project.run().json("reports/metrics.json")["models"].values()) > 0.85
