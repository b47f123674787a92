"""The history of runs, going back, and DVC's experiments."""

import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from support import CHECKOUT, LINEAR, TREES, Project, refusal, table

from oofstack import Workspace
from oofstack.history.changes import changes
from oofstack.history.runs import RunLog
from oofstack.workspace.paths import Paths

STEP = "def more(frame):\n    return {{'more': frame['x'] ** {power}}}\n"


def write_pair(project, noise, suffix="csv"):
    whole = table()
    guess = 1 / (1 + np.exp(-3 * whole.x - np.random.default_rng(0).normal(0, noise, len(whole))))
    folder = project.root / "data/external/ana"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, rows in (("oof", slice(200)), ("test", slice(200, None))):
        frame = pd.DataFrame({"id": whole.id, "y": guess})[rows]
        getattr(frame, f"to_{suffix}")(folder / f"{name}.{suffix}", index=False)


def state(project):
    files = ["params.yaml", "reports/submission.csv", "reports/metrics.json"]
    files += ["models/oof/linear/oof.parquet", "src/competition/more.py"]
    return [(project.root / name).read_bytes() for name in files]


@pytest.mark.slow
def test_going_back_through_five_runs_with_a_pair_that_was_overwritten(tmp_path):
    project = Project.start(tmp_path, table()).write(
        "src/competition/more.py", STEP.format(power=2)
    )
    project.set(features={"base": {"steps": ["competition.more.more"]}}, folds={"n": 3})
    ana = {"ana": {"pair": "data/external/ana", "trust": True}}
    edits = [
        lambda: None,
        lambda: (write_pair(project, 2), project.merge(models=ana)),
        lambda: write_pair(project, 1),
        lambda: project.write("src/competition/more.py", STEP.format(power=3)),
        lambda: (write_pair(project, 0.5, "parquet"), project.merge(folds={"n": 4})),
    ]
    states = []
    for edit in edits:
        edit()
        project.repro()
        states.append(state(project))
    assert len({each[1] for each in states}) == 5
    listed = Workspace(project.root).history()
    assert list(listed["what changed"]) == [
        "the first run",
        "added ana",
        "data/external/ana/oof.csv, data/external/ana/test.csv",
        "src/competition/more.py",
        "folds.n 3 to 4",
    ]
    assert list(listed.gain.notna()) == [False, True, True, True, False]
    assert listed.gain[3] == pytest.approx(listed.CV[3] - listed.CV[2])

    project.write("src/competition/more.py", "# Not run yet\n")
    timings = {file: file.stat().st_mtime for file in project.root.glob("models/.work/timings/*/*")}
    for number in (2, 4, 1, 5, 3):
        said = project.sh("oofstack", "history", "--restore", number)
        assert f"Back at run {number}" in said
        assert "out of date" not in said
        assert state(project) == states[number - 1]
        assert not project.repro()
        assert state(project) == states[number - 1]
    assert {file: file.stat().st_mtime for file in timings} == timings
    assert re.search(r"^> 3 ", project.sh("oofstack", "history"), re.M)
    assert Workspace(project.root).history()["what changed"][6] == "src/competition/more.py"
    project.sh("oofstack", "history", "--restore", 6)
    assert (project.root / "src/competition/more.py").read_text() == "# Not run yet\n"
    assert len(project.sh("git", "log", "--oneline").splitlines()) == 1
    assert not project.sh("git", "diff", "--cached")


def test_a_run_is_recorded_once_with_the_settings_that_it_started_with(tmp_path, capsys):
    project = Project.start(tmp_path, table()).run(report=True)
    project.merge(models={"trees": TREES}).run()
    project.merge(models={"added_meanwhile": LINEAR})
    for _ in range(2):
        project.call("stage", "report")
    assert [run.changes for run in RunLog(Paths(project.root)).runs()] == [
        ["the first run"],
        ["added trees"],
    ]
    assert "The score of each run" in (project.root / "reports/index.html").read_text("utf-8")

    before = (project.root / "params.yaml").read_bytes()
    assert "there is no run 7" in refusal(project.call, "history", "--restore", 7)
    project.write("data/raw/test.csv", "id,x\n")
    assert "another 'data/raw/test.csv'" in refusal(project.call, "history", "--restore", 1)
    assert (project.root / "params.yaml").read_bytes() == before


def test_changes_are_named_by_their_keys():
    texts = {
        "old": "models: {a: {params: {depth: 3}}, b: {}}\nrun: {workers: 1}",
        "new": "models: {a: {params: {depth: 5}, note: hello}, note: {}}\nmetric: auc",
    }
    assert changes({"params.yaml": "old"}, {"params.yaml": "new"}, texts.get) == [
        "a.params.depth 3 to 5",
        "added note",
        "removed b",
        "metric unset to auc",
    ]


@pytest.mark.slow
def test_a_queue_of_two_experiments_and_one_in_a_temporary_folder(tmp_path):
    project = Project.start(tmp_path, table()).merge(models={"trees": TREES}, folds={"n": 3})
    project.repro()
    project.sh("git", "add", "-A")
    project.sh("git", "commit", "-m", "first run")
    before = (project.root / "reports/metrics.json").read_bytes()
    change = "models.trees.params.rounds={}".format
    output = project.sh("dvc", "exp", "run", "--temp", "-n", "alone", "-S", change(2))
    assert re.findall(r"^(\w+): auc", output, re.M) == ["trees"]
    for name, rounds in (("few", 4), ("more", 8)):
        project.sh("dvc", "exp", "run", "--queue", "-n", name, "-S", change(rounds))
    project.sh("dvc", "exp", "run", "--run-all")
    assert project.sh("dvc", "queue", "status").count("Success") == 2
    assert (project.root / "reports/metrics.json").read_bytes() == before

    manual = (CHECKOUT / "docs/history.md").read_text("utf-8")
    shown = project.sh(*shlex.split(re.search("^dvc exp show.*", manual, re.M)[0]))
    assert max(map(len, shown.splitlines())) <= 80
    for name in ("alone", "few", "more"):
        assert re.search(rf"\[{name}\] .*0\.9\d", shown), shown
    project.sh("dvc", "exp", "apply", "few")
    assert not project.repro()
    assert list(Workspace(project.root).history()["what changed"])[1:] == [
        "trees.params.rounds 60 to 4"
    ]
