"""What `oofstack run` shows, and what other systems need of the pipeline."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from support import CHECKOUT, TREES, Project, table

from oofstack.pipeline.display import Outlook
from oofstack.training.job import Unit
from oofstack.workers.pool import in_this_process


def on_a_terminal(project, *command):
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen(
        command, cwd=project.root, env=variables, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    written = b""
    with suppress(OSError):
        while part := os.read(ours, 4096):
            written += part
    os.close(ours)
    assert process.wait() == 0, written
    return written.decode()


@pytest.mark.slow
def test_a_terminal_gets_one_live_line_and_a_pipe_plain_lines(tmp_path):
    project = Project.start(tmp_path, table())
    piped = project.sh("make", "run")
    assert re.search(r"^linear  fold 2/8  auc 0\.9", piped, re.M)
    assert not re.search(r"[\x1b\x1e\r]|Running stage|lock file|git add|dvc push", piped)
    assert piped.count("CV auc") == 1

    shown = on_a_terminal(project.merge(models={"trees": TREES}), "make", "run")
    assert re.search(r"about [\d.]+ s left  trees \(1 of 1\)  fold 3/8", shown)
    # What stays on the screen of each line is what follows its last erasure.
    left = "\n".join(line.rpartition("\x1b[2K")[2] for line in shown.split("\n"))
    assert "trees: auc" in left
    assert "CV auc" in left
    assert "Running stage" not in shown
    assert "fold 3/8  auc" not in shown


@pytest.mark.slow
def test_a_failure_of_dvc_itself_is_passed_on(tmp_path):
    project = Project.start(tmp_path, table()).write("dvc.yaml", "stages: {check: {cmdd: x}}")
    assert "dvc.yaml' validation failed" in project.sh("oofstack", "run", fails=True)


def test_the_time_left_follows_the_pace_so_far(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    outlook = Outlook({"a": 10, "b": 20, "c": 30})
    outlook.begin("oof", "a")
    assert outlook.seconds_left == 63
    now[0] = 20.0
    outlook.begin("oof", "b")
    assert outlook.seconds_left == 103
    outlook.advance("fold 1/5", 5)
    assert outlook.seconds_left == 68


def test_no_stage_needs_a_shell_to_unquote_its_command():
    pipeline = (CHECKOUT / "dvc.yaml").read_text("utf-8")
    commands = re.findall(r"cmd: (.*)", pipeline)
    assert len(commands) == 9
    assert all(re.fullmatch(r"oofstack stage [a-z]+", command) for command in commands)


@pytest.mark.slow
def test_workers_that_are_spawned_and_a_narrow_code_page(tmp_path):
    """As on Windows and macOS."""
    project = Project.start(tmp_path, table().rename(columns={"noise": "шум"}))
    project.write(
        "src/competition/own.py", "def own(fit, y, rows):\n    return {'m': rows.x + y.mean()}"
    )
    steps = [{"drop": {"columns": "шум"}}, "competition.own.own"]
    project.set(features={"base": {"steps": steps}}, run={"workers": 2}).run()
    forked = project.pair("linear")
    start = "import multiprocessing as m; spawn = m.get_context('spawn'); "
    start += "m.get_context = lambda name: spawn; from oofstack.cli import main; main()"
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "шум" in project.sh(sys.executable, "-c", start, "stage", "features", "base", env=narrow)
    assert "fold 8/8  auc" in project.sh(sys.executable, "-c", start, "stage", "oof", "linear")
    assert all(old.equals(new) for old, new in zip(forked, project.pair("linear"), strict=True))


def test_make_prefers_the_active_environment(tmp_path):
    project = Project.start(tmp_path, table())
    active = Project(tmp_path).write("active/oofstack", "#!/bin/sh\necho the active one\n").root
    (active / "active/oofstack").chmod(0o755)
    variables = os.environ | {"PATH": os.pathsep.join([str(active / "active"), os.defpath])}
    for place in (project, Project(CHECKOUT)):
        assert "the active one" in place.sh("make", "plan", env=variables)


@pytest.mark.parametrize(("idle", "threads"), [(0, 1), (3, 3), (64, 8)])
def test_a_lone_fit_takes_only_the_idle_cores(idle, threads):
    workers = replace(in_this_process([], 8), idle_cores=lambda: idle)
    ((_, given),) = workers.as_finished(lambda jobs, unit, threads: threads, {Unit(0, None, 0): ()})
    assert given == threads
