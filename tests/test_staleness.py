"""Every command uses the state that made the submission, or says that it is out of date."""

import os
import re
import shutil
import sys

import pytest
from support import CHECKOUT, LINEAR, Project, refusal, table

from oofstack import Workspace

CODE = """
import json
from pathlib import Path
import tabulate

def step(rows):
    factor = json.loads(Path("src/competition/factor.json").read_text())
    return {"z": +rows.x * factor}
"""
STEPS = ["competition.mine.step", {"drop": {"columns": "x"}}]
MODELS = {"mine": LINEAR, "plain": LINEAR | {"features": "plain"}}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.start(tmp_path_factory.mktemp("stale"), table())
    project.write("src/competition/mine.py", CODE).write("src/competition/factor.json", "1")
    project.set(features={"base": {"steps": STEPS}, "plain": {}}, models=MODELS, folds={"n": 2})
    project.set(stack={"submit": "weighted"}).repro("submission")
    return project


@pytest.fixture
def project(built, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(built.root, tmp_path / "copy"))
    return Project(tmp_path / "copy")


def edit_step(project):
    return project.write("src/competition/mine.py", CODE.replace("+rows", "-rows"))


def edit_json(project):
    return project.write("src/competition/factor.json", "-1")


def predicts_the_submission(project):
    project.call("predict", "data/raw/test.csv", "--out", "new.csv")
    difference = project.csv("new.csv").y.astype(float) - project.csv().y.astype(float)
    return difference.abs().max() < 1e-6


def would_train(output):
    return {line.split()[0] for line in output.splitlines()[1:-2] if " frozen " not in line}


@pytest.mark.slow
@pytest.mark.parametrize("edit", [edit_step, edit_json])
def test_after_an_edit_predict_gives_the_submission_and_says_so(project, edit, capsys):
    assert predicts_the_submission(project)
    assert "out of date" not in capsys.readouterr().err
    assert predicts_the_submission(edit(project))
    assert "out of date: for mine, src/competition/" in capsys.readouterr().err
    project.call("plan")
    assert would_train(capsys.readouterr().out) == {"mine"}


@pytest.mark.slow
def test_a_retrained_model_never_meets_the_old_stack(project):
    assert edit_step(project).repro("oof@mine") == {"mine"}
    for command in (["predict", "data/raw/test.csv", "--out", "new.csv"], ["write", "weighted"]):
        assert "out of date: the stack was fitted on another pair of 'mine'" in refusal(
            project.call, *command
        )


@pytest.mark.slow
def test_after_going_back_in_git_results_are_called_out_of_date(project, capsys):
    project.sh("git", "add", "-A")
    project.sh("git", "commit", "-m", "first")
    project.merge(models={"plain": MODELS["plain"] | {"params": {"alpha": 99}}}).run()
    project.sh("git", "checkout", ".")
    for command in (["leaderboard"], ["write", "plain"]):
        capsys.readouterr()
        project.call(*command)
        assert "out of date: for plain, models.plain.params.alpha" in capsys.readouterr().err


@pytest.mark.slow
def test_try_model_sees_an_edit(project):
    workspace = Workspace(project.root)
    assert workspace.try_model(LINEAR, against="mine").gain.value == 0
    project.write("src/competition/mine.py", CODE.replace("+rows.x", "0*rows.x"))
    assert workspace.try_model(LINEAR, against="mine").score < 0.65


@pytest.mark.slow
def test_a_cut_off_model_is_named(project):
    file = project.root / "models/oof/mine/fitted.pkl"
    file.write_bytes(file.read_bytes()[:-200])
    assert "fitted.pkl is damaged" in refusal(predicts_the_submission, project)


def upgraded(tmp_path, library=None, engine_file=None):
    """An environment in which a library has another version, or the engine another line."""
    (site := tmp_path / "site").mkdir()
    if library:
        (site / f"{library}-99.dist-info").mkdir()
        (site / f"{library}-99.dist-info/METADATA").write_text(f"Name: {library}\nVersion: 99\n")
    if engine_file:
        engine = shutil.copytree(CHECKOUT / "src/oofstack", site / "oofstack")
        (engine / engine_file).write_text((engine / engine_file).read_text("utf-8") + "#", "utf-8")
    return os.environ | {"PYTHONPATH": str(site)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"library": "tabulate"}, {"mine"}),
        ({"engine_file": "training/preparation.py"}, {"mine", "plain"}),
        ({"engine_file": "learners/encoding.py"}, {"mine", "plain"}),
        ({"engine_file": "learners/catboost.py"}, set()),
    ],
)
def test_an_upgrade_outdates_the_models_that_it_touches(project, tmp_path, change, expected):
    output = project.sh(sys.executable, "-m", "oofstack", "plan", env=upgraded(tmp_path, **change))
    assert would_train(output) == expected


@pytest.mark.slow
def test_the_text_step_declares_its_library(project):
    project.merge(
        features={"plain": {"steps": ["text"]}},
        models={"plain": {"learner": "network", "features": "plain"}},
    )
    project.call("stage", "check")
    assert "sklearn" in (project.root / "models/specs/models/plain.yaml").read_text()


@pytest.mark.slow
def test_make_run_sees_an_upgrade_that_dvc_cannot(project, tmp_path):
    output = project.sh("make", "run", env=upgraded(tmp_path, library="tabulate"))
    assert set(re.findall(r"^(\w+)  fold ", output, re.M)) == {"mine"}


@pytest.mark.slow
def test_a_frozen_model_outlasts_edits_and_a_new_metric(project, capsys):
    pair = project.pair("mine")
    project.call("freeze", "mine")
    edit_json(edit_step(project)).set(metric="logloss").call("plan")
    assert would_train(capsys.readouterr().out.partition("\n")[2]) == {"plain"}
    assert project.repro("submission") == {"plain"}
    assert all(map(lambda old, new: old.equals(new), pair, project.pair("mine")))
    assert project.score_of("mine") == pytest.approx(project.score_of("plain"), abs=0.01)
    assert predicts_the_submission(project)


@pytest.mark.slow
def test_a_frozen_model_outlasts_force_and_a_stopped_run_but_not_other_folds(project):
    pair = project.pair("mine")
    shutil.rmtree(project.root / "models/oof/mine")  # As DVC does before it trains.
    edit_step(project).write("src/competition/factor.json", "0").call("freeze")
    assert "mine: frozen, and kept" in project.sh("dvc", "repro", "--force", "stack")
    assert pair[0].equals(project.pair("mine")[0])
    assert project.merge(folds={"seed": 1}).repro("stack") == {"mine", "plain"}
    assert project.score_of("mine") < 0.65


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "  mine: {learner: linear} # Mine.\n",
            "  mine: {frozen: true, learner: linear} # Mine.\n",
        ),
        ("  mine:\n    learner: linear\n", "  mine:\n    frozen: true\n    learner: linear\n"),
        ("  mine: {learner: knn, frozen: false}\n", "  mine: {learner: knn, frozen: true}\n"),
        (
            "  mine: &a {learner: knn}\n  plain: *a\n",
            "  mine: &a {frozen: true, learner: knn}\n  plain: *a\n",
        ),
    ],
)
def test_freezing_keeps_comments_and_layout(project, before, after):
    head = "data: {train: train.csv, test: test.csv, target: y}\nmetric: auc\nmodels:\n"
    project.write("params.yaml", head + before).call("freeze")
    assert (project.root / "params.yaml").read_text() == head + after


@pytest.mark.slow
def test_what_code_names_in_a_string_is_watched(project):
    code = """
    import importlib, pandas as pd
    def step(rows):
        factor = importlib.import_module("competition.factors").FACTOR
        return {"z": rows.x * factor + len(pd.read_csv("data/raw/look.csv"))}
    """
    project.write("src/competition/mine.py", code).write("src/competition/factors.py", "FACTOR = 1")
    project.write("data/raw/look.csv", "a\n1\n").call("stage", "check")
    spec = (project.root / "models/specs/models/mine.yaml").read_text()
    assert "data/raw/look.csv" in spec
    assert "src/competition/factors.py" in spec


@pytest.mark.slow
def test_a_frozen_pair_comes_back_with_its_commit_and_with_its_folds(project):
    pair = project.pair("mine")[0]
    project.call("freeze", "mine")
    project.write("src/competition/factor.json", "0").repro("submission")
    project.sh("git", "add", "-A")
    project.sh("git", "commit", "-m", "frozen")
    assert project.merge(folds={"n": 3}).repro("stack") == {"mine", "plain"}
    assert "from an earlier stack" in project.sh("oofstack", "leaderboard")
    project.merge(folds={"n": 2}).repro("stack")
    assert project.pair("mine")[0].equals(pair)

    assert project.set(models=MODELS).repro("submission") == {"mine"}
    project.sh("git", "checkout", ".")
    assert "dvc.lock has another pair of mine" in project.sh("oofstack", "leaderboard")
    assert project.repro("submission") == set()
    assert project.pair("mine")[0].equals(pair)
