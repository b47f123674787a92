"""Workspaces as release 0.1.0 wrote them. released/make_archive.py says what is in them."""

import re
import tarfile

import optuna
import pandas as pd
import pytest
from support import CHECKOUT, Project

from oofstack import Workspace
from oofstack.kaggle.log import SubmissionLog

pytestmark = pytest.mark.slow


def unpacked(folder):
    with tarfile.open(CHECKOUT / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=["f1", "rmse"])
def project(request, tmp_path):
    project = Project(unpacked(tmp_path) / request.param)
    project.sh("git", "init")
    return project


def assert_predicts_as_it_did(project, submission):
    workspace, test = Workspace(project.root), project.root / "data/raw/test.csv"
    assert workspace.predict(test).y.to_numpy(float) == pytest.approx(submission.y, abs=1e-6)
    files = list(project.root.with_name(f"{project.root.name}-predictions").iterdir())
    assert len(files) >= 15
    for file in files:
        found = workspace.predict(test, file.stem).y.to_numpy(float)
        assert found == pytest.approx(pd.read_csv(file).y, abs=1e-6), file.stem


def stored_files(project):
    files = (project.root / "models/oof").rglob("*.*")
    return {file: file.read_bytes() for file in files}


def test_it_opens_whole_and_runs_frozen(project):
    submission = pd.read_csv(project.root / "reports/submission.csv")
    assert_predicts_as_it_did(project, submission)
    assert "from top" in project.sh("oofstack", "leaderboard")
    (entry,) = SubmissionLog(project.root / "reports/history/submissions").entries()
    assert (entry.message, entry.public_score) == ("first", "0.91234")
    models, before = project.params["models"], stored_files(project)

    plan = project.sh("make", "plan")
    assert f"{len(models)} of {len(models)} models would train" in plan
    assert "oofstack's own code changed" in plan
    project.sh("oofstack", "freeze")
    assert f"0 of {len(models)} models would train" in project.sh("make", "plan")
    code = (project.root / "src/competition/mine.py").read_text()
    project.write("src/competition/mine.py", code.replace('frame["x"] -', '-frame["x"] -'))
    # The meta-models are fitted again, and one of them would see that edit.
    project.write("src/competition/as_it_was.py", code)
    kept = re.sub(r"\bmine\b", "as_it_was", repr(project.params["features"]["own"]))
    stack = project.params["stack"]
    stack["models"]["trees"]["features"] = "kept"
    project.merge(features={"kept": eval(kept)}).set(stack=stack)

    output = project.sh("make", "run")
    assert project.json("models/stack/summary.json")["format"] == 2
    assert "  fold " not in output
    assert stored_files(project) == before
    new = pd.read_csv(project.root / "reports/submission.csv")
    assert new.y.corr(submission.y) > 0.85
    if project.root.name == "rmse":  # Under F1 each model's threshold is fitted again.
        assert_predicts_as_it_did(project, new)
    assert Workspace(project.root).predict(project.root / "data/raw/test.csv").y.to_numpy(
        float
    ) == pytest.approx(new.y, abs=1e-6)

    assert "0.91234" in project.sh("oofstack", "submissions")
    assert "slope: which parameters" in (project.root / "reports/index.html").read_text("utf-8")
    project.sh("oofstack", "tune", "slope", "--trials", "2", "--for", "model")
    storage = f"sqlite:///{project.root}/models/tuning/studies.db"
    assert sorted(study.n_trials for study in optuna.get_all_study_summaries(storage)) == [2, 4]


def test_other_labels_are_told_from_the_same_ones(tmp_path):
    project = Project(unpacked(tmp_path) / "rmse")
    project.sh("git", "init")
    kept = {"slope": project.params["models"]["slope"] | {"frozen": True}}
    project.set(models=kept, stack={"models": {}})
    assert project.repro("stack") == set()
    train = project.csv("data/raw/train.csv")
    train.loc[3, "y"] = "21.5"
    assert project.write("data/raw/train.csv", train.to_csv(index=False)).repro("stack") == {
        "slope"
    }
