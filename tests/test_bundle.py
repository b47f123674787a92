"""Bundles for code competitions."""

import json
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from support import LINEAR, TREES, Project, refusal, table

from oofstack import Workspace

IMAGE = {
    "pandas": "2.2.2",
    "numpy": "2.0.2",
    "scikit-learn": "1.6.1",
    "pyarrow": "18.1.0",
    "lightgbm": "4.6.0",
    "plotly": "5.24.1",
    "psutil": "5.9.5",
}
"""Of Kaggle's notebooks, which have Python 3.12."""
NO_NETWORK = """
import socket

def refuse(*arguments, **options):
    raise OSError("there is no network")

socket.socket.connect = socket.getaddrinfo = refuse
"""
RANK = "def rank(frame):\n    return {'rank': frame['x'].rank(pct=True)}\n"
SECRET = "not-a-real-token"


def bundled(project, *flags):
    folder = project.root.parent / "my bundle"
    project.call("bundle", "--out", folder, *flags)
    return folder


def predicted(bundle, test, python=sys.executable, env=None):
    out = bundle.parent / "predicted.csv"
    Project(bundle.parent).sh(python, bundle / "predict.py", test, out, env=env)
    return pd.read_csv(out)


def test_it_gives_the_submission_and_holds_no_labels_or_credentials(tmp_path):
    whole = table(kind="regression")
    project = Project.start(tmp_path, whole, "rmse").write("src/competition/ranks.py", RANK)
    for name in ("kaggle.json", ".env", "src/competition/access_token", "src/kaggle (1).json"):
        project.write(name, SECRET)
    whole.drop(columns="id")[:50].assign(x=0.5).to_csv(
        project.root / "data/raw/more.csv", index=False
    )
    Workspace(project.run().root).save_pair(
        "ana", 20 + 3 * whole.x[:200], 20 + 3 * whole.x[200:].to_numpy()
    )
    trees = TREES | {"fit": [{"append": {"table": "more.csv"}}]}
    blend = {"learner": "mean", "inputs": {"linear": 1, "trees": 1, "neighbours": 0, "ana": 0}}
    project.merge(models={"trees": trees, "neighbours": {"learner": "knn"}})
    project.set(features={"base": {"steps": ["competition.ranks.rank"]}})
    project.set(stack={"models": {"blend": blend}, "submit": "blend"}).run()
    submission = pd.read_csv(project.root / "reports/submission.csv")
    assert "made elsewhere" in refusal(bundled, project, "--python", "--model", "ana")
    assert "neither empty nor" in refusal(project.call, "bundle", "--out", tmp_path / "data")

    bundle = bundled(project, "--python")
    shutil.rmtree(project.root)
    pd.testing.assert_frame_equal(predicted(bundle, tmp_path / "data/test.csv"), submission)
    files = [file for file in bundle.rglob("*") if file.is_file()]
    content = b"".join(file.read_bytes() for file in files)
    assert SECRET.encode() not in content
    assert not [y for y in whole.y[:200] if y % 0.125 and np.float64(y).tobytes() in content]
    tables = [file for file in files if file.suffix in (".arrow", ".parquet", ".csv")]
    assert sorted(file.name for file in tables) == ["test.arrow", "train.arrow"]
    assert all("y" not in pd.read_feather(file) for file in tables)


@pytest.mark.slow
def test_side_tables_beside_the_hidden_test_are_used(tmp_path):
    whole = table()
    project = Project.start(tmp_path, whole.drop(columns="x").assign(key=whole.id))
    pd.DataFrame({"key": whole.id, "x": whole.x}).to_csv(
        project.root / "data/raw/keys.csv", index=False
    )
    steps = [{"join": {"table": "keys.csv", "key": "key"}}]
    bundle = bundled(project.set(features={"base": {"steps": steps}}).run(), "--python")
    hidden = Project(tmp_path / "hidden").write("keys.csv", "key,x\n900,3\n901,-3\n")
    hidden.write("test.csv", "id,noise,colour,key\n1,0,red,900\n2,0,red,901\n")
    assert list(predicted(bundle, hidden.root / "test.csv").y.round()) == [1, 0]


@pytest.mark.slow
def test_it_runs_offline_on_kaggles_versions_for_a_larger_test_file(tmp_path):
    whole = table(2300)
    whole["day"] = pd.date_range("2020-01-01", periods=len(whole))[::-1].strftime("%Y-%m-%d")
    whole = whole.sample(frac=1, random_state=0)
    project = Project.start(tmp_path, whole[:300], "logloss", test_rows=5)
    learners = ["lightgbm", "xgboost", "catboost", "extra_trees", "network"]
    project.set(
        features={"base": {"steps": ["dates", "target_encode"]}},
        models={"linear": LINEAR} | {name: {"learner": name} for name in learners},
        stack={"models": {"blend": {"learner": "mean"}}, "submit": "blend"},
    ).repro()
    inputs = tmp_path / "input"
    (inputs / "competition").mkdir(parents=True)
    whole[295:].drop(columns="y").to_csv(inputs / "competition/test.csv", index=False)
    project.sh("oofstack", "predict", inputs / "competition/test.csv", "--out", "expected.csv")
    project.sh("oofstack", "bundle", "--out", inputs / "my models")
    expected = pd.read_csv(project.root / "expected.csv")
    submission = pd.read_csv(project.root / "reports/submission.csv")
    shutil.rmtree(project.root)

    here = Project(tmp_path).write("offline/sitecustomize.py", NO_NETWORK)
    here.sh("python3.12", "-m", "venv", "image", env=os.environ | {"PYENV_VERSION": "3.12"})
    python = tmp_path / "image/bin/python"
    here.sh(python, "-m", "pip", "install", "--no-compile", *map("==".join, IMAGE.items()))
    offline = {"PYTHONPATH": str(tmp_path / "offline"), "PATH": os.defpath}
    assert not list(tmp_path.glob("image/lib/*/site-packages/oofstack*"))
    (cell,) = json.loads((inputs / "my models/notebook.ipynb").read_text())["cells"]
    here.sh(python, "-c", cell["source"].replace("/kaggle/input", str(inputs)), env=offline)
    result = pd.read_csv(tmp_path / "submission.csv")
    assert len(result) == 2005
    pd.testing.assert_frame_equal(result, expected)
    pd.testing.assert_frame_equal(result[:5], submission)
    for folder in ("image", "input"):
        shutil.rmtree(tmp_path / folder)
