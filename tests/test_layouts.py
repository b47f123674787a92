"""Downloads with no plain test file, and metrics with weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LINEAR, TREES, Project, refusal, table

from oofstack.problem.metrics import METRICS, find_metric


def sales():
    """Both keys hold the separator, or small numbers that the other has too."""
    days = pd.date_range("2024-01-01", periods=30).strftime("%Y-%m-%d")
    rows = pd.MultiIndex.from_product([days, ["north_1", "south_2"], [1, 2, 3], [1, 2]])
    rows = rows.to_frame(index=False, name=["day", "town", "dept", "floor"])
    rows["y"] = 100 * rows.dept + 10 * rows.floor + rows.town.str[-1].astype(int)
    ids = rows.town + "_" + rows.floor.astype(str) + "_" + rows.dept.astype(str) + "_" + rows.day
    return rows, pd.DataFrame({"Id": ids, "y": rows.y})[-60:].sample(frac=1, random_state=0)


def project_of(tmp_path, metric, **files):
    (tmp_path / "data").mkdir()
    for name, frame in files.items():
        frame.to_csv(tmp_path / f"data/{name}.csv", index=False)
    return Project.from_files(tmp_path / "data", metric)


@pytest.mark.parametrize("has_test", [True, False])
def test_ids_that_are_built_from_columns(tmp_path, has_test):
    rows, answers = sales()
    test = {"test": rows[-60:].drop(columns="y")} if has_test else {}
    project = project_of(
        tmp_path, "mae", train=rows[:-60], sample_submission=answers.assign(y=0), **test
    )
    assert project.params["data"]["id_form"] == "{town:2}_{floor}_{dept}_{day}"
    project.set(models={"naive": {"learner": "seasonal_naive"}}).run()
    assert list(project.csv().Id) == list(answers.Id)
    assert list(project.csv().y.astype(float)) == pytest.approx(list(answers.y))
    project.call(
        "predict",
        project.root / "data/raw" / project.params["data"]["test"],
        "--out",
        tmp_path / "new.csv",
    )
    assert pd.read_csv(tmp_path / "new.csv").set_index("Id").y[
        answers.Id
    ].tolist() == pytest.approx(list(answers.y))


def test_train_and_test_in_one_file(tmp_path):
    whole = table(400)
    answers = whole[["id", "y"]][::4]
    data = whole.assign(y=whole.y.mask((whole.id % 4 == 0) | (whole.id == 1)))
    project = project_of(tmp_path, "accuracy", data=data, sample_submission=answers.assign(y=0))
    project.set(models={"linear": LINEAR}, features={"base": {"steps": []}}).run()
    assert len(project.pair("linear")[0]) == 299
    assert np.mean(project.csv().y.astype(float) == answers.y.to_numpy()) > 0.85


@pytest.mark.parametrize("name", [*METRICS, "map@2"])
@given(seed=st.integers(0, 1000))
def test_a_weight_counts_as_so_many_copies_of_its_row(name, seed):
    random = np.random.default_rng(seed)
    metric = find_metric(name)
    y = random.random(21) + 1 if metric.takes == "values" else np.arange(21) % 2
    guess = {
        "labels": random.integers(2, size=21),
        "ranking": random.random((21, 2)).argsort(),
    }.get(metric.takes, random.random(21).round(1).clip(0.1, 0.9))
    copies = 2 * random.integers(3, size=21) + 1
    repeated = metric.function(y.repeat(copies), guess.repeat(copies, axis=0))
    assert metric.function(y, guess, copies / copies.mean()) == pytest.approx(repeated)


def two_kinds(tmp_path, *flags):
    """No model may see which rows count most, and their target is 10 higher."""
    whole = table(700, "regression").assign(holiday=lambda rows: rows.id % 3 == 0)
    whole["y"] += 10 * whole.holiday
    return whole, Project.start(tmp_path, whole, "rmse", "--withhold", "holiday", *flags)


@pytest.mark.parametrize(
    "rule", [{"weight": "holiday", "weights": {True: 8}}, {"weight": "competition.rule.weight"}]
)
def test_weights_reach_training_the_blend_and_the_score(tmp_path, rule):
    whole, project = two_kinds(tmp_path)
    project.write("src/competition/rule.py", "def weight(rows):\n    return 1 + 7 * rows.holiday\n")
    project.merge(data=rule, models={"trees": TREES}).run(report=True)
    plain = (whole.y - 10 * whole.holiday)[-100:].mean()
    for guess in (
        project.pair("linear")[1].y,
        project.pair("trees")[1].y,
        project.csv().y.astype(float),
    ):
        assert guess.mean() - plain == pytest.approx(8, abs=0.6)
    errors = (project.pair("linear")[0].y - whole.y[:600]) ** 2
    assert project.score_of("linear") == pytest.approx(
        np.average(errors, weights=1 + 7 * whole.holiday[:600]) ** 0.5
    )


def test_a_weight_that_cannot_be_right_is_named(tmp_path):
    _, project = two_kinds(tmp_path, "--weight", "holiday", "--weights", "true=5")
    assert "'x' is no number from 0 up" in refusal(
        project.merge(data={"weight": "x", "weights": {}}).run
    )
    assert "unknown value of 'colour' 'pink'" in refusal(
        project.merge(data={"weight": "colour", "weights": {"pink": 2}}).run
    )


def test_under_rmspe_closed_days_neither_count_nor_teach(tmp_path):
    whole = table(500, "regression")
    truth = whole.y[-100:].to_numpy()
    project = Project.start(
        tmp_path, whole.assign(y=whole.y.mask(whole.id % 5 == 0, 0)), "rmspe"
    ).run()
    assert project.score < 0.05
    assert np.abs(project.csv().y.astype(float) / truth - 1).mean() < 0.05
