import os
import shutil

import numpy as np
import pandas as pd
import pytest
from support import LINEAR, TREES, Project, refusal, table, write_files
from test_features import messy

from oofstack import Workspace


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("predict") / "data", messy())
    return Project.from_files(folder, "auc").set(folds={"n": 2}).run()


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(None), slice(7, 8), slice(None, None, -9)])
def test_any_subset_of_test_matches_the_submission(project, tmp_path, rows):
    project.csv("data/raw/test.csv")[rows].to_csv(tmp_path / "new.csv", index=False)
    project.call("predict", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    found, expected = project.csv(tmp_path / "out.csv"), project.csv()[rows]
    assert list(found.id) == list(expected.id)
    assert found.y.to_numpy(float) == pytest.approx(expected.y.to_numpy(float), abs=1e-6)


@pytest.mark.slow
def test_a_copy_needs_no_dvc_git_or_raw_data(project, tmp_path):
    skipped = shutil.ignore_patterns(".git", ".dvc", "dvc.*", "raw", "reports")
    copy = Project(shutil.copytree(project.root, tmp_path / "copy", ignore=skipped))
    command = [
        shutil.which("oofstack"),
        "predict",
        project.root / "data/raw/test.csv",
        "--out",
        "out.csv",
    ]
    copy.sh(*command, env=os.environ | {"PATH": ""})
    assert copy.csv("out.csv").y.to_numpy(float) == pytest.approx(
        project.csv().y.to_numpy(float), abs=1e-6
    )


@pytest.mark.slow
def test_a_missing_column_is_named(project, tmp_path):
    project.csv("data/raw/test.csv").drop(columns="x").to_csv(tmp_path / "new.csv", index=False)
    assert "lacks the columns 'x'" in refusal(
        project.call, "predict", tmp_path / "new.csv", "--out", "out.csv"
    )


def test_saving_models_can_be_turned_off(tmp_path):
    project = Project.start(tmp_path, table()).set(run={"save_models": False}).run()
    assert not list(project.root.rglob("fitted.pkl"))
    assert "run.save_models" in refusal(
        project.call, "predict", project.root / "data/raw/test.csv", "--out", "x"
    )


def test_new_rows_meet_other_tables_as_they_are_now(tmp_path, capsys):
    code = "def joined(frame, extra): return {'z': frame['id'].map(extra.set_index('id')['x'])}"
    step = {"competition.mine.joined": {"tables": {"extra": "extra.csv"}}}
    project = Project.start(tmp_path, table(), "auc", "--withhold", "x").write(
        "src/competition/mine.py", code
    )
    table()[["id", "x"]].to_csv(project.root / "data/raw/extra.csv", index=False)
    project.set(features={"base": {"steps": [step]}}).run()
    project.write("data/raw/extra.csv", "id,x\n900,3.0\n901,-3.0\n")
    new = table(2).drop(columns="y").assign(id=[900, 901])
    assert list(Workspace(project.root).predict(new).y.round()) == [1, 0]
    assert "'data/raw/extra.csv', which its steps read as it is now" in capsys.readouterr().err


def stamps(project):
    files = (path for path in project.root.rglob("*") if ".work" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}


@pytest.mark.slow
def test_trying_an_entry_leaves_the_pipeline_alone(tmp_path):
    project = Project.start(tmp_path, table()).set(models={"linear": LINEAR, "trees": TREES}).run()
    before = stamps(project)
    workspace = Workspace(project.root)
    same = workspace.try_model(TREES, against="trees")
    assert (same.score, same.gain.value) == (project.score_of("trees"), 0)
    pd.testing.assert_frame_equal(same.test, workspace.pair("trees")[1])
    blind = {"blind": {"steps": [{"drop": {"columns": "x"}}]}}
    worse = workspace.try_model(LINEAR | {"features": "blind"}, against="linear", features=blind)
    assert "worse, more than noise" in repr(worse)
    assert stamps(project) == before


@pytest.mark.slow
def test_a_saved_pair_joins_the_stack(tmp_path):
    project = Project.start(tmp_path, table()).run()
    workspace = Workspace(project.root)
    oof, test = (1 / (1 + np.exp(-5 * frame.x)) for frame in (workspace.train, workspace.test))
    workspace.save_pair("by_hand", oof, test, on_these_folds=True)
    assert project.run().score_of("by_hand") > 0.95
    assert project.json("models/oof/by_hand/manifest.json")["folds_verified"]
    assert list(workspace.y) == list(table().y[:200])
