import os
import re
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from support import TREES, Project, refusal, table

from oofstack.core import files, machine

MODELS = {"trees": TREES, "slow": {"learner": "competition.slow.Slow"}}
SLOW = """
import time
import oofstack

class Slow(oofstack.Learner):
    def fit(self, fold):
        time.sleep(0.3)
        self.mean = fold.fit.y.mean()

    def predict(self, x):
        return (self.mean + 0.2 * x.x).clip(0, 1)
"""
FINISHED_FOLD = re.compile(r"^(\w+  fold \d+)/\d+  auc", re.M)


def started(folder):
    project = Project.start(folder, table()).write("src/competition/slow.py", SLOW)
    return project.set(models=MODELS, folds={"n": 5}, run={"workers": 2})


def interrupted(project, cue, delay, how):
    """Run until a line has the cue, wait a little, and signal the whole process group."""
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    with subprocess.Popen(["oofstack", "run"], cwd=project.root, **options) as process:
        output = ""
        while cue not in output and (line := process.stdout.readline()):
            output += line
        time.sleep(delay)
        os.killpg(process.pid, how)
        return output + process.stdout.read()


@pytest.mark.slow
def test_kills_at_several_points_repeat_no_fold_and_change_nothing(tmp_path):
    calm, project, random = (
        started(tmp_path / "calm"),
        started(tmp_path / "killed"),
        np.random.default_rng(0),
    )
    calm.repro()
    params, output = (project.root / "params.yaml").read_bytes(), ""
    cues = [
        "stage 'prepare'",
        "trees  fold 2",
        "trees: auc",
        "slow  fold 1",
        "slow  fold 4",
        "stage 'stack'",
    ]
    for number, cue in enumerate(cues):
        how = signal.SIGINT if number % 3 == 0 else signal.SIGKILL
        output += interrupted(project, cue, random.uniform(0, 0.2), how)
    output += project.sh("oofstack", "run")
    folds = FINISHED_FOLD.findall(output)
    assert len(folds) == len(set(folds)) >= 8
    assert "kept from an interrupted run" in output
    assert project.csv().equals(calm.csv())
    assert (project.root / "params.yaml").read_bytes() == params


@pytest.mark.slow
def test_workers_die_with_their_stage(tmp_path):
    project = started(tmp_path)
    project.repro("plan")
    with subprocess.Popen(
        ["oofstack", "stage", "oof", "slow"], cwd=project.root, stdout=subprocess.PIPE
    ) as stage:
        stage.stdout.readline()
        workers = psutil.Process(stage.pid).children()
        stage.kill()
        stage.stdout.read()  # It ends once every worker has let go of the pipe.
    assert len(workers) >= 2


def test_a_full_disk_keeps_finished_folds(tmp_path, monkeypatch, capsys):
    project, dump, written = (
        started(tmp_path).set(models={"trees": TREES}, run={}),
        files.pickle.dump,
        [],
    )

    def until_full(value, file, *options):
        written.append(value)
        if len(written) > 7:
            file.write(b"half")
            raise OSError(28, "No space left on device")
        dump(value, file, *options)

    with monkeypatch.context() as patch:
        patch.setattr(files.pickle, "dump", until_full)
        assert "No space left" in refusal(project.run)
    capsys.readouterr()
    resumed = project.run().csv()
    assert FINISHED_FOLD.findall(capsys.readouterr().out) == [f"trees  fold {n}" for n in (3, 4, 5)]
    assert resumed.equals(project.run().csv())


def test_a_worker_that_dies_is_reported(tmp_path):
    project = started(tmp_path).write(
        "src/competition/slow.py", SLOW.replace("time.sleep(0.3)", "__import__('os')._exit(9)")
    )
    assert re.search(r"model 'slow', fold \d/5: a worker died", refusal(project.run))


def test_workers_respect_a_containers_memory(tmp_path, monkeypatch):
    from test_learners import job_for

    monkeypatch.setattr(machine, "cores", lambda: 16)
    monkeypatch.setattr(machine, "CGROUP_LIMITS", [tmp_path / "memory.max"])
    (tmp_path / "memory.max").write_text(str(psutil.Process().memory_info().rss + 500 * 2**20))
    assert machine.affordable_workers([job_for("linear", "binary")], 10) == 2
