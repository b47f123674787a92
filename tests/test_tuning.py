import os
import re
import signal
import subprocess
import time

import optuna
import pytest
from support import LINEAR, Project, table

LEARNER = """
import os, time
import oofstack

class Shrunk(oofstack.Learner):
    defaults = {"slope": 0.5}

    def fit(self, fold):
        self.centre = fold.fit.y.mean()
        time.sleep(float(os.environ.get("PAUSE", 0)))
        if self.params["slope"] < 0:
            raise ValueError("a negative slope")

    def predict(self, x):
        return self.centre + self.params["slope"] * x.x
"""
COUNTED = """
def counted(fit, y, rows):
    with open("calls.txt", "a") as file:
        file.write(".")
    return {"mean": [y.mean()] * len(rows)}
"""
MINE = {"learner": "competition.shrunk.Shrunk", "search": {"slope": {"low": -1.0, "high": 6.0}}}


@pytest.fixture
def project(tmp_path):
    project = Project.start(tmp_path, table(kind="regression"), "rmse")
    project.write("src/competition/shrunk.py", LEARNER).write("src/competition/counted.py", COUNTED)
    stack = {"models": {"blend": {"learner": "weighted"}}}
    return project.set(folds={"kind": "plain", "n": 4}, models={"mine": MINE}, stack=stack)


def studies(project):
    storage = f"sqlite:///{project.root}/models/tuning/studies.db"
    return [
        optuna.load_study(study_name=name, storage=storage)
        for name in optuna.get_all_study_names(storage)
    ]


def tune(project, *flags):
    return project.sh("oofstack", "tune", "mine", *flags)


@pytest.mark.slow
def test_the_best_trial_becomes_one_entry_that_is_not_trained_again(project):
    project.repro("stack")
    before = "# My comment.\n" + (project.root / "params.yaml").read_text()
    output = project.write("params.yaml", before).sh("make", "tune", "MODEL=mine", "TRIALS=30")
    (study,), (added,) = studies(project), set(project.params["models"]) - {"mine"}
    lines = (project.root / "params.yaml").read_text().splitlines()
    assert [line for line in lines if added not in line] == before.splitlines()
    assert f"{added}: taken from the search" in project.sh("dvc", "repro")
    assert project.score_of(added) == study.best_trial.user_attrs["score"]
    assert (study.trials[0].params, study.trials[0].user_attrs["score"]) == (
        {"slope": 0.5},
        project.score_of("mine"),
    )
    assert "Against the present stack" in output
    assert "stopped after fold 1" in output
    assert "failed: model 'mine', fold 1/4 failed (shrunk.py, line 12): ValueError" in output
    assert "mine: which parameters mattered" in (project.root / "reports/index.html").read_text(
        "utf-8"
    )


@pytest.mark.slow
def test_resuming_repeats_nothing_and_other_folds_get_another_study(project):
    project.set(features={"base": {"steps": ["competition.counted.counted"]}})
    project.repro("oof")
    (project.root / "calls.txt").unlink()
    tune(project, "--trials", "4")
    # Per fold, not per trial, and once more to predict test with the trial that is kept.
    assert len((project.root / "calls.txt").read_text()) == 4 * (8 + 1)
    tune(project, "--trials", "8")
    assert len({trial.params["slope"] for trial in studies(project)[0].trials}) == 8
    models = project.params["models"]
    tune(project, "--trials", "8")
    assert project.params["models"] == models
    tune(project.merge(folds={"seed": 1}), "--trials", "2")
    assert sorted(len(study.trials) for study in studies(project)) == [2, 8]


@pytest.mark.slow
def test_nothing_is_added_when_no_trial_beats_the_original(project):
    project.set(models={"mine": MINE | {"params": {"slope": 3}, "search": {"slope": [7, 8, 9]}}})
    assert "No trial beat mine" in tune(project, "--trials", "4", "--for", "model")
    assert list(project.params["models"]) == ["mine"]


@pytest.mark.slow
def test_tuning_for_the_model_alone(project):
    output = tune(project, "--trials", "12", "--for", "model")
    assert re.search("Against mine: .* better, more than noise", output)
    project.repro("stack")
    assert project.score_of(list(project.params["models"])[1]) == studies(project)[0].best_value


@pytest.mark.slow
def test_tuning_for_the_stack_keeps_several_trials(project):
    blind = {"blind": {"steps": [{"drop": {"columns": "x"}}]}}
    project.merge(features=blind, models={"other": LINEAR | {"features": "blind"}}).repro("stack")
    before = project.score
    assert "Against the present stack" in tune(
        project, "--trials", "20", "--for", "stack", "--keep", "2"
    )
    assert len(project.repro("stack")) == 2
    assert project.score < before


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_in_mid_trial_loses_that_trial_alone(project, how):
    command = ["oofstack", "tune", "mine", "--trials", "6"]
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    with subprocess.Popen(
        command, cwd=project.root, env=os.environ | {"PAUSE": "0.5"}, **options
    ) as process:
        assert any(line.startswith("2/6") for line in process.stdout)
        time.sleep(0.3)
        os.killpg(process.pid, how)
        assert "Traceback" not in process.stdout.read()
    *done, cut_short = studies(project)[0].trials
    tune(project, "--trials", "6")
    trials = [
        trial for trial in studies(project)[0].trials if "interrupted" not in trial.user_attrs
    ]
    assert (trials[: len(done)], trials[len(done)].params) == (done, cut_short.params)
    assert len({trial.params["slope"] for trial in trials}) == len(trials) == 6
