"""Mending DVC's records, and commands that run at the same time."""

import json
import os
import subprocess
import sys
import time

import optuna
import pytest
from support import Project, table

from oofstack.pipeline.locks import DvcRecords
from oofstack.workspace.paths import Paths

SOUND_LOCK = b"""schema: '2.0'
stages:
  greet:
    cmd: echo hello
    outs:
    - path: a
      hash: md5
"""
DAMAGED_LOCKS = [
    b"",
    b"\0" * 9,
    b"\xff\xfe",
    b"<<<<<<< HEAD\n" + SOUND_LOCK,
    SOUND_LOCK[:30],
    SOUND_LOCK[:-2],
]
GATED = """
import os, time
from pathlib import Path
import oofstack

class Gated(oofstack.Learner):
    defaults = {"slope": 0.0}

    def fit(self, fold):
        self.centre = fold.fit.y.mean()
        Path(f"started-{os.getppid()}").touch()
        while Path("closed").exists():
            time.sleep(0.05)

    def predict(self, x):
        return self.centre + self.params["slope"] * x.x
"""


def mend(folder):
    DvcRecords(Paths(folder)).mend()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start(project, *command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=project.root, **pipes)


def test_every_damaged_lock_is_kept_under_a_name_of_its_own(tmp_path, capsys):
    (tmp_path / "dvc.lock").write_bytes(SOUND_LOCK)
    mend(tmp_path)
    DvcRecords(Paths(tmp_path)).accept_lock()
    assert (tmp_path / "dvc.lock").read_bytes() == SOUND_LOCK
    for number, content in enumerate(DAMAGED_LOCKS, 1):
        (tmp_path / "dvc.lock").write_bytes(content)
        mend(tmp_path)
        assert f"set aside as dvc.lock.damaged-{number}" in capsys.readouterr().out
    assert [file.read_bytes() for file in sorted(tmp_path.glob("dvc.lock*"))] == DAMAGED_LOCKS


def test_a_claim_whose_pid_is_now_anothers_is_dropped(tmp_path):
    claims = {"read": {"src": [{"pid": os.getpid(), "cmd": "/bin/dvc repro"}]}}
    Project(tmp_path).write(".dvc/tmp/rwlock", json.dumps(claims))
    mend(tmp_path)
    assert not (tmp_path / ".dvc/tmp/rwlock").exists()


def test_a_live_runs_claims_stay(tmp_path):
    project = Project(tmp_path).write(".dvc/config", "[core]\nno_scm = true\ncheck_update = false")
    project.write("dvc.yaml", "stages: {wait: {cmd: touch started; cat > out, outs: [out]}}")
    command = [sys.executable, "-m", "dvc", "repro"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as dvc:
        wait_until((tmp_path / "started").exists)
        mend(tmp_path)
        assert str(dvc.pid) in (tmp_path / ".dvc/tmp/rwlock").read_text()
    assert dvc.returncode == 0


def test_only_unfinished_entries_leave_the_run_cache(tmp_path):
    runs = Project(tmp_path / ".dvc/cache/runs")
    for name in ("aa/aa1/entry", "aa/aa1/.half.tmp", "aa/aa2/.half.tmp"):
        runs.write(name, "cmd")
    mend(tmp_path)
    assert sorted(path.name for path in runs.root.rglob("*")) == ["aa", "aa1", "entry"]


@pytest.mark.slow
def test_two_studies_run_at_once_and_one_study_has_one_command(tmp_path):
    entry = {"learner": "competition.gated.Gated", "search": {"slope": {"low": 0.0, "high": 4.0}}}
    project = Project.start(tmp_path, table(kind="regression"), "rmse")
    project.set(models={"a": entry, "b": entry | {"seeds": 2}}, folds={"n": 2})
    project.write("src/competition/gated.py", GATED).write("closed", "")
    tune = ["oofstack", "tune", "--for", "model", "--trials", "4"]
    with start(project, *tune, "a") as one, start(project, *tune, "b") as two:
        try:
            wait_until(lambda: len(list(project.root.glob("started-*"))) == 2)
            assert "another command is tuning a-model" in project.sh(*tune, "a", fails=True)
        finally:
            (project.root / "closed").unlink()
        outputs = [process.communicate()[0] for process in (one, two)]
    assert (one.returncode, two.returncode) == (0, 0), outputs
    assert sorted(name[:3] for name in project.params["models"]) == ["a", "a_t", "b", "b_t"]
    studies = optuna.get_all_study_summaries(f"sqlite:///{project.root}/models/tuning/studies.db")
    assert [study.n_trials for study in studies] == [4, 4]
