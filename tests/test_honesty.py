"""With random labels, nothing that touches the target may score above chance."""

import numpy as np
import pytest
from support import TREES, Project, table, write_files

MEMORISER = {"learner": "sklearn.tree.DecisionTreeClassifier", "features": "base"}
CHANCE = 0.57  # Three standard errors for 600 rows. A leak here scores 0.8 or more.
LOOK_UP = """
def own_label(fit, y, rows):
    return {"label": rows["x"].map(y.groupby(fit["x"]).mean())}
"""


def noise(rows=700, seed=0):
    levels = np.random.default_rng(seed + 1).integers(300, size=rows)
    return table(rows, "random", seed).assign(level=[f"level {level}" for level in levels])


@pytest.fixture
def project(tmp_path):
    return Project.start(tmp_path, noise()).set(folds={"n": 4})


@pytest.mark.slow
def test_the_defaults_with_a_category_of_300_levels(tmp_path):
    folders = [write_files(tmp_path / f"data{seed}", noise(1100, seed)) for seed in range(3)]
    scores = [
        Project.from_files(folder, "auc").set(folds={"n": 4}).run().score for folder in folders
    ]
    assert np.mean(scores) < 0.53


@pytest.mark.slow
def test_the_defaults_with_repeated_rows_in_groups(tmp_path):
    people, scores = np.repeat(range(400), 3), []
    for seed in range(4):  # One table of 367 people has a standard error of 0.03.
        whole = noise(400, seed).loc[people].assign(id=range(1200), person=people)
        folder = write_files(tmp_path / f"data{seed}", whole)
        project = Project.from_files(folder, "auc", "--group", "person")
        scores.append(project.merge(folds={"n": 4}).run().score)
    assert np.mean(scores) < 0.55
    assert project.set(folds={"n": 4}, models={"tree": MEMORISER}).run().score > 0.85


def test_a_users_target_step(project):
    project.write("src/competition/leaky.py", LOOK_UP)
    project.set(
        features={"base": {"steps": ["competition.leaky.own_label"]}}, models={"trees": TREES}
    )
    assert project.run().score_of("trees") < CHANCE
    assert project.json("models/oof/trees/manifest.json")["importance"].get("label", 0) < 0.5


def test_appended_rows_even_if_they_are_copies_of_train(project):
    entry = MEMORISER | {"fit": [{"append": {"table": "train.csv"}}]}
    assert project.set(models={"tree": entry}).run().score_of("tree") < CHANCE


def test_pseudo_labels_even_if_test_is_a_copy_of_train(tmp_path):
    whole = noise(600).loc[[*range(600)] * 2].assign(id=range(1200))
    entry = MEMORISER | {"fit": [{"pseudo_label": {"model": "source", "confidence": 0.7}}]}
    project = Project.start(tmp_path, whole, test_rows=600).set(folds={"n": 4})
    assert project.set(models={"source": MEMORISER, "tree": entry}).run().score_of("tree") < CHANCE


def test_starting_predictions(project):
    entry = TREES | {"fit": [{"start_from": {"model": "source"}}]}
    assert (
        project.set(models={"source": MEMORISER, "trees": entry}).run().score_of("trees") < CHANCE
    )


def test_averaging_within_a_key_does_not_pool_across_folds(project):
    entry = MEMORISER | {"post": [{"average_within": {"key": "level"}}]}
    project.set(features={"base": {"steps": [{"target_encode": {"columns": "level"}}]}})
    assert project.set(models={"tree": entry}).run().score_of("tree") < CHANCE


def test_a_two_level_stack(project):
    metas = {
        "first": TREES,
        "other": {"learner": "logistic"},
        "second": {"learner": "lightgbm", "inputs": ["first", "other"], "params": {"rounds": 60}},
    }
    project.set(models={"tree": MEMORISER, "trees": TREES}, stack={"models": metas}).run()
    assert max(project.score, project.score_of("second")) < CHANCE
