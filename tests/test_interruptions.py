import multiprocessing
import os
import pickle
import re
import signal
import struct
import subprocess
import threading
import time
from multiprocessing.connection import Connection

import numpy as np
import psutil
import pytest
from support import TREES, Project, refusal, table
from test_learners import job_for

from oofstack.training.job import Unit
from oofstack.workers import machine
from oofstack.workers.local import local_processes
from oofstack.workers.pool import WorkerLostError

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


def interrupted(project, cue, delay, how, command=("oofstack", "run"), send=os.killpg):
    """Run until a line has the cue, wait a little, signal, and read until every process is gone."""
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    with subprocess.Popen(command, cwd=project.root, **options) as process:
        output = ""
        while cue not in output and (line := process.stdout.readline()):
            output += line
        time.sleep(delay)
        send(process.pid, how)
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
        "test rows",
        "trees  fold 2",
        "trees: auc",
        "slow  fold 1",
        "slow  fold 4",
        "slow: auc",
    ]
    for number, cue in enumerate(cues):
        how = signal.SIGINT if number % 3 == 0 else signal.SIGKILL
        output += interrupted(project, cue, random.uniform(0, 0.2), how)
    output += project.sh("make", "run")
    folds = FINISHED_FOLD.findall(output)
    assert len(folds) == len(set(folds)) >= 8
    assert "kept from an interrupted run" in output
    assert project.csv().equals(calm.csv())
    assert (project.root / "params.yaml").read_bytes() == params


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shell", "command"),
    [("/bin/bash", "dvc repro"), ("/bin/sh", "dvc repro"), ("/bin/sh", "oofstack run")],
)
def test_nothing_runs_on_after_the_command_alone_is_killed(tmp_path, monkeypatch, shell, command):
    monkeypatch.setenv("SHELL", shell)
    project = started(tmp_path).set(models={"slow": MODELS["slow"]}, run={"workers": 1})
    output = interrupted(project, "slow  fold 1", 0, signal.SIGKILL, command.split(), os.kill)
    assert "slow: auc" not in output
    output += project.sh("make", "run")
    assert FINISHED_FOLD.findall(output) == [f"slow  fold {n}" for n in range(1, 6)]


@pytest.mark.slow
def test_ctrl_c_stops_a_run_that_would_go_on_past_a_failure(tmp_path):
    project = started(tmp_path).set(models=dict.fromkeys("ab", MODELS["slow"]))
    output = interrupted(project, "  fold ", 0, signal.SIGINT)
    assert len(set(re.findall(r"^(\w+)  fold ", output, re.M))) == 1
    assert "Traceback" not in output


def test_folds_outlast_later_models_until_dvc_has_their_pair(tmp_path, capsys):
    project = started(tmp_path).set(models={"a": TREES, "b": TREES}, run={})
    for stage in ("check", "prepare", "folds", "features base", "plan", "oof a", "oof b"):
        project.call("stage", *stage.split())
    capsys.readouterr()
    project.run()
    assert not FINISHED_FOLD.findall(capsys.readouterr().out)
    assert not (project.root / "models/.work/folds").exists()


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
        pickle.dump,
        [],
    )

    def until_full(value, file, *options):
        written.append(value)
        if len(written) > 7:
            file.write(b"half")
            raise OSError(28, "No space left on device")
        dump(value, file, *options)

    with monkeypatch.context() as patch:
        patch.setattr(pickle, "dump", until_full)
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


def die_while_answering(jobs, unit, threads):
    def half(pipe, content):
        os.write(pipe.fileno(), struct.pack("!i", len(content)) + content[:3])
        os._exit(9)

    Connection._send_bytes = half


def test_a_worker_that_dies_in_mid_answer_is_reported():
    jobs = [job_for("linear", "binary")]
    with pytest.raises(WorkerLostError), local_processes(jobs, 2, 2) as workers:
        list(workers.as_finished(die_while_answering, {Unit(0, 0, 0): ()}))


def test_workers_respect_a_containers_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 16)
    monkeypatch.setattr(machine, "CGROUP_LIMITS", [tmp_path / "memory.max"])
    (tmp_path / "memory.max").write_text(str(psutil.Process().memory_info().rss + 500 * 2**20))
    assert machine.affordable_workers(1000, 10) == 2


def test_ctrl_c_while_a_worker_starts_leaves_none_behind(monkeypatch):
    join = threading.Thread.join

    def interrupted(thread):
        join(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "join", interrupted)
    before = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt), local_processes([], 2, 2):
        pass
    left = set(multiprocessing.active_children()) - before
    for process in left:
        process.kill()
    assert not left
