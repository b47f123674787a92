"""A real scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import time
from types import SimpleNamespace

import distributed
import pytest
from support import TREES, Project, refusal, table

from oofstack.training.job import Unit
from oofstack.workers import cluster as dask_workers
from oofstack.workers.pool import WorkerLostError

pytestmark = pytest.mark.slow

LEARNER = """
import os, signal
from pathlib import Path
import oofstack

class Slope(oofstack.Learner):
    def fit(self, fold):
        from competition.helper import SLOPE

        self.slope, self.mean = self.params.get("slope", SLOPE), fold.fit.y.mean()
        if notes := os.environ.get("WORKER_NOTES"):
            Path(notes, str(os.getpid())).touch()
            if fold.seed == 44 and Path(notes, "die").exists():
                Path(notes, "die").unlink()
                os.kill(os.getpid(), signal.SIGKILL)

    def predict(self, x):
        return (self.mean + self.slope * x.x).clip(0.01, 0.99)
"""
MINE = {"learner": "competition.mine.Slope", "search": {"slope": {"low": 0.0, "high": 1.0}}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    notes, port = tmp_path / "elsewhere", free_port()
    notes.mkdir()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["dask", "scheduler", "--port", str(port), *loopback]]
    commands += [["dask", "worker", address, "--nthreads", "1", "--no-nanny", *loopback]] * 2
    options = {
        "cwd": notes,
        "env": os.environ | {"WORKER_NOTES": str(notes)},
        "stderr": subprocess.DEVNULL,
    }
    processes = [subprocess.Popen(command, **options) for command in commands]
    try:
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, notes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_cluster_gives_the_local_predictions_and_runs_a_study(tmp_path, cluster):
    address, notes = cluster
    project = Project.start(tmp_path, table(), "logloss").write("src/competition/mine.py", LEARNER)
    project.write("src/competition/helper.py", "SLOPE = 0.1").set(
        features={"base": {"steps": ["target_encode"]}},
        models={"trees": TREES, "mine": MINE},
        folds={"n": 5},
    ).repro("stack")

    def trains_alike_on_the_cluster(name):
        local = project.pair(name)
        project.set(run={"scheduler": address}).sh("dvc", "repro", "-f", "-s", f"oof@{name}")
        return all(
            ours.equals(theirs) for ours, theirs in zip(local, project.pair(name), strict=True)
        )

    assert trains_alike_on_the_cluster("trees")
    assert trains_alike_on_the_cluster("mine")
    assert len(list(notes.glob("[0-9]*"))) == 2
    assert "Added mine_t" in project.sh("oofstack", "tune", "mine", "--trials", "6")

    project.write("src/competition/helper.py", "SLOPE = 0.25").set(run={}).repro("stack")
    (notes / "die").touch()
    assert trains_alike_on_the_cluster("mine")  # With the edited helper, and a worker killed.
    assert not (notes / "die").exists()


def test_improve_trains_its_candidates_on_the_cluster(tmp_path, cluster):
    address, notes = cluster
    project = Project.start(tmp_path, table(), "logloss").write("src/competition/mine.py", LEARNER)
    project.write("src/competition/helper.py", "SLOPE = 0.1").set(models={"mine": MINE}).repro()
    before = project.score
    said = project.set(run={"scheduler": address}).sh("oofstack", "improve", "--timeout", "30")
    assert list(notes.glob("[0-9]*"))
    assert "taken from the search" in said
    assert project.score < before


JOBS = [SimpleNamespace(recipe=SimpleNamespace(name="mine"))]
ONE_UNIT = {Unit(0, 0, 0): ()}


def test_the_last_fold_moves_on_when_its_worker_dies_late(cluster):
    address, notes = cluster

    def die_late_once(jobs, unit, threads):
        if not (notes / "died").exists():
            (notes / "died").touch()
            time.sleep(5)  # Dask's memory manager drops idle workers' copies every two seconds.
            os._exit(9)
        return jobs[0].recipe.name

    with dask_workers.dask_cluster(JOBS, address, {}) as workers:
        assert dict(workers.as_finished(die_late_once, ONE_UNIT)) == {Unit(0, 0, 0): "mine"}


def test_a_cluster_that_loses_every_worker_is_reported(cluster, monkeypatch):
    monkeypatch.setattr(dask_workers, "RESTART_SECONDS", 2)
    with (
        pytest.raises(WorkerLostError, match="lost its workers"),
        dask_workers.dask_cluster(JOBS, cluster[0], {}) as workers,
    ):
        list(workers.as_finished(lambda *_: os._exit(9), ONE_UNIT))


def test_an_unreachable_scheduler_is_reported(tmp_path):
    project = Project.start(tmp_path, table()).set(
        run={"scheduler": f"tcp://127.0.0.1:{free_port()}"}
    )
    assert "no Dask scheduler answers" in refusal(project.run)
