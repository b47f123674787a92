"""Tables that are large in one direction. benchmarks/scale.py times them at full size."""

import numpy as np
import pandas as pd
import pytest
from support import TREES, Project, table, write_files

from oofstack.learners import find_learner
from oofstack.problem.task import Target
from oofstack.training import fold_model
from oofstack.training.learner import Fold, Part


@pytest.mark.slow
def test_the_defaults_find_one_column_among_two_thousand(tmp_path):
    noise = np.random.default_rng(1).normal(size=(400, 2000)).round(2)
    whole = table(400).join(pd.DataFrame(noise).add_prefix("n"))
    project = Project.from_files(write_files(tmp_path / "data", whole), "auc").run(report=True)
    assert project.score > 0.95


@pytest.mark.slow
def test_the_defaults_give_each_of_a_hundred_classes_its_column(tmp_path):
    whole = table(1100).assign(y=np.arange(1100) % 100)
    whole["x"] = whole.y + whole.noise / 10
    folder = write_files(tmp_path / "data", whole, sample=None)
    project = Project.from_files(folder, "logloss").run(report=True)
    guesses = project.csv().drop(columns="id").astype(float)
    assert guesses.shape == (100, 100)
    assert (guesses.to_numpy().argmax(axis=1) == whole.y[-100:]).mean() > 0.8


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_with_many_classes_common_levels_count_among_many_rare_ones(tmp_path, name):
    y = np.arange(1800) % 30
    codes = np.where(np.arange(1800) < 1200, y, np.arange(1800) - 1170)
    x = pd.DataFrame({"level": pd.Categorical.from_codes(codes, range(630))})
    learner = find_learner(name, name)(rounds=40, learning_rate=0.3)
    learner.fit(Fold(Target("y", "multiclass", list(map(str, range(30)))), Part(x, y)))
    assert (learner.predict(x[:30]).argmax(axis=1) == y[:30]).mean() > 0.9
    if name == "catboost":  # Its statistics by class are what would take minutes.
        learner.model.save_model(tmp_path / "model", "json")
        assert "OnlineCtr" not in (tmp_path / "model").read_text()


@pytest.mark.slow
def test_a_category_with_a_level_for_nearly_every_row(tmp_path):
    whole = table(6000).assign(who=lambda frame: "user" + (frame.id % 5500).astype(str))
    project = Project.start(tmp_path, whole).set(
        features={"base": {"steps": ["auto", "target_encode"]}}
    )
    assert project.merge(models={"trees": TREES}).run().score > 0.97


@pytest.mark.slow
def test_a_long_test_set_gets_the_same_predictions_in_chunks(tmp_path, monkeypatch):
    project = Project.start(tmp_path, table(2200), test_rows=2000).merge(models={"trees": TREES})
    at_once = project.run().pair("trees")[1]
    monkeypatch.setattr(fold_model, "CHUNK_ROWS", 300)
    pd.testing.assert_frame_equal(project.run().pair("trees")[1], at_once)
