"""`improve`, with the real DVC, on a table where a straight line leaves much to find."""

import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from support import LINEAR, Project, refusal, regression_problem, table

from oofstack.learners.blenders import Weighted
from oofstack.search import audition, improver, proposer
from oofstack.search.ideas import Idea
from oofstack.search.team import Team
from oofstack.settings.sections import Model
from oofstack.workspace import scratch
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store

LEARNERS = """
import os, signal, time
import oofstack

class Wave(oofstack.Learner):
    defaults = {"height": 1.0, "fault": None}

    def fit(self, fold):
        with open(os.environ["FITS"], "a") as file:
            file.write(f"{self.params['height']} {self.params['fault']}\\n")
        self.centre = fold.fit.y.mean()
        {
            "raise": lambda: 1 / 0,
            "hang": lambda: time.sleep(600),
            "die": lambda: os.kill(os.getpid(), signal.SIGKILL),
            None: lambda: None,
        }[self.params["fault"]]()

    def predict(self, x):
        import numpy
        return self.centre + 3 * x.x + self.params["height"] * numpy.sin(3 * x.x)
"""


def wavy(seed=0):
    whole = table(500, "regression", seed)
    return whole.assign(y=whole.y + 4 * np.sin(3 * whole.x))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("FITS", str(tmp_path / "fits.txt"))
    project = Project.start(tmp_path, wavy(), "rmse").write("src/competition/waves.py", LEARNERS)
    stack = {"models": {"blend": {"learner": "weighted"}}}
    return project.set(folds={"kind": "plain", "n": 3}, stack=stack)


def wave(**params):
    entry = Model(learner="competition.waves.Wave", features="base", params=params)
    return Idea(entry, "a wave", promise=1, seconds=0.1)


def improve_with(project, monkeypatch, *ideas):
    """Only these ideas, in this order, and the stages in this process."""
    monkeypatch.setattr(proposer.Proposer, "ideas", lambda self, members: iter(ideas))
    monkeypatch.setattr("oofstack.commands.improve.repro", lambda *arguments: project.run())
    project.call("improve", "--timeout", "5m")


def fits(project):
    return (project.root.parent / "fits.txt").read_text().splitlines()


def test_what_helps_is_kept_with_a_note_and_trained_once(project, monkeypatch, capsys):
    before = "# My comment.\n" + (project.root / "params.yaml").read_text()
    project.write("params.yaml", before)
    improve_with(project, monkeypatch, wave(height=4.0), wave(height=-9.0))
    entry = project.params["models"]["wave_1"]
    assert list(project.params["models"]) == ["linear", "wave_1"]
    assert re.fullmatch(r"a wave; took the blend from [\d.]+ to [\d.]+", entry["note"])
    assert entry["tries"] == 2
    lines = (project.root / "params.yaml").read_text().splitlines()
    assert [line for line in lines if "wave_1" not in line] == before.splitlines()
    assert fits(project).count("4.0 None") == 3
    assert fits(project).count("-9.0 None") < 3
    assert project.score < 0.5 * project.score_of("linear")
    assert "wave_2 (a wave): no help after" in capsys.readouterr().out


def shares_kept(rows, signal, seeds=20, copies=1):
    """Of candidates that know a signal under unit noise: those that help, and those kept."""
    verdicts = []
    for random in map(np.random.default_rng, range(seeds)):
        old, new, noise = random.normal(size=(3, rows, 1)).repeat(copies, axis=1)
        groups = np.arange(rows).repeat(copies) if copies > 1 else None
        problem = regression_problem((old + signal * new + noise)[:, 0], groups)
        team = Team(problem, Weighted, {"a": old})
        larger = team.joined_by("b", old + signal * new)
        verdicts.append([larger.beats(team), larger.beats(team) and not larger.is_a_gamble(team)])
    return np.mean(verdicts, axis=0)


def test_on_few_rows_only_a_clear_gain_or_a_small_change_is_kept():
    helps, kept = shares_kept(rows=400, signal=0.15)
    assert helps > 0.5 > kept
    assert shares_kept(rows=400, signal=0.5)[1] == 1
    helps, kept = shares_kept(rows=20_000, signal=0.02, seeds=5)
    assert helps == kept > 0


def test_rows_of_one_group_are_no_more_evidence_than_one_row():
    helps, kept = shares_kept(rows=400, signal=0.15, copies=25)
    assert helps > 0.5 > kept


@pytest.mark.parametrize(("groups", "expected"), [([0, 0, 1, 1], 2), ([0, 0, 0, 0], 1.291)])
def test_few_groups_do_not_make_an_error_look_small(groups, expected):
    y = np.arange(40.0)
    problem = regression_problem(y, np.append(groups, np.arange(2, 38)))
    team = Team(problem, Weighted, {"a": y[:, None] ** 0.5})
    error = team.error_of(np.array([0.0, 2.0, 4.0, 6.0]), np.arange(4))
    assert error == pytest.approx(expected, abs=0.001)


def test_it_leaves_as_long_for_the_stack_as_that_last_took(project, monkeypatch, capsys):
    project.run()
    paths = Paths(project.root)
    assert 0 < scratch.stack_seconds(paths) < 200
    scratch.record_stack_seconds(paths, 300)
    monkeypatch.setattr(project, "run", lambda: None)
    improve_with(project, monkeypatch, wave(height=4.0))
    assert "Nothing could be tried" in capsys.readouterr().out


def test_it_starts_no_model_that_would_have_no_time_to_predict_test(project, monkeypatch):
    real, clock = improver.hand_over, time.monotonic

    def slowly(*arguments):
        real(*arguments)
        monkeypatch.setattr(time, "monotonic", lambda: clock() + 160)

    monkeypatch.setattr(improver, "hand_over", slowly)
    improve_with(project, monkeypatch, wave(height=2.0), wave(height=4.0))
    assert list(project.params["models"]) == ["linear", "wave_1"]
    assert "4.0 None" not in fits(project)


@pytest.mark.slow
def test_a_first_fold_that_outlasts_its_share_leaves_the_rest_to_others(
    project, monkeypatch, capsys
):
    project.merge(folds={"n": 20}, run={"workers": 1})
    monkeypatch.setattr(audition, "LEAST_PATIENCE", 1000)
    improve_with(project, monkeypatch, wave(fault="hang"), wave(height=4.0))
    assert re.search(r"wave_1 .*too slow", capsys.readouterr().out)
    assert list(project.params["models"]) == ["linear", "wave_2"]


@pytest.mark.slow
def test_a_gamble_is_named_and_left_out(project, monkeypatch, capsys):
    monkeypatch.setattr("oofstack.search.team.BAD_LUCK", 1000)
    improve_with(project, monkeypatch, wave(height=4.0))
    assert "too little evidence" in capsys.readouterr().out
    assert list(project.params["models"]) == ["linear"]


@pytest.mark.slow
def test_a_second_run_repeats_nothing(project, monkeypatch):
    improve_with(project, monkeypatch, wave(height=4.0), wave(height=-9.0))
    before = fits(project)
    monkeypatch.setattr(project, "run", lambda: None)  # These stages, unlike DVC, always train.
    project.call("improve", "--timeout", "5m")
    assert fits(project) == before


@pytest.mark.slow
def test_failures_are_named_and_passed_over(project, monkeypatch, capsys):
    monkeypatch.setattr(audition, "LEAST_PATIENCE", 1.5)
    faults = [wave(fault=fault) for fault in ("raise", "hang", "die")]
    improve_with(project, monkeypatch, *faults, wave(height=4.0))
    said = capsys.readouterr().out
    assert re.search(r"wave_1 .*failed.*waves.py, line \d+\): ZeroDivisionError", said)
    assert re.search(r"wave_2 .*it hangs", said)
    assert re.search(r"wave_3 .*a worker died", said)
    assert list(project.params["models"]) == ["linear", "wave_4"]


@pytest.mark.slow
def test_it_replaces_its_own_entries_and_never_one_that_was_edited(project, monkeypatch):
    monkeypatch.setattr(improver, "MOST_KEPT", 1)
    improve_with(project, monkeypatch, wave(height=1.0), wave(height=2.0))
    assert list(project.params["models"]) == ["linear", "wave_2"]
    project.merge(models={"wave_2": project.params["models"]["wave_2"] | {"note": "mine now"}})
    improve_with(project, monkeypatch, wave(height=4.0))
    assert list(project.params["models"]) == ["linear", "wave_2", "wave_3"]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["comment", "glob"])
def test_an_entry_with_a_comment_or_under_a_glob_is_the_users(project, monkeypatch, how):
    improve_with(project, monkeypatch, wave(height=1.0))
    text = (project.root / "params.yaml").read_text()
    if how == "comment":
        project.write("params.yaml", text.replace("tries: 2}", "tries: 2} # Sent on Monday."))
    else:
        metas = project.params["stack"]["models"] | {"own": {"learner": "mean", "inputs": "wave*"}}
        project.set(stack={"models": metas})
    monkeypatch.setattr(improver, "MOST_KEPT", 1)
    improve_with(project, monkeypatch, wave(height=4.0))
    assert list(project.params["models"]) == ["linear", "wave_1", "wave_2"]


@pytest.mark.slow
def test_a_copy_of_a_member_is_not_kept(project, monkeypatch, capsys):
    project.set(stack={"models": {"blend": {"learner": "mean"}}})
    improve_with(project, monkeypatch, wave(height=3.0), wave(height=3.0, fault=None))
    assert "the same as wave_1" in capsys.readouterr().out
    assert list(project.params["models"]) == ["linear", "wave_1"]


@pytest.mark.slow
def test_an_entry_goes_in_below_a_note_that_ends_like_a_comment(project, monkeypatch):
    text = (project.root / "params.yaml").read_text()
    block = "linear:\n    learner: linear\n    note: |\n      first\n      # second\n"
    project.write("params.yaml", re.sub(r"linear: \{.*\n", block, text))
    improve_with(project, monkeypatch, wave(height=4.0))
    assert project.params["models"]["linear"]["note"] == "first\n# second\n"
    assert "wave_1" in project.params["models"]


@pytest.mark.slow
def test_a_search_tunes_the_users_learner_in_a_stored_study(project, monkeypatch):
    mine = {"learner": "competition.waves.Wave", "search": {"height": {"low": 0.0, "high": 5.0}}}
    project.set(models={"mine": mine})
    real = proposer.Proposer.ideas

    def searches(self, members):
        return [i for i in real(self, members) if i.is_search] * (len(fits(project)) < 25)

    monkeypatch.setattr(proposer.Proposer, "ideas", searches)
    monkeypatch.setattr("oofstack.commands.improve.repro", lambda *arguments: project.run())
    project.call("improve")
    added = list(project.params["models"].values())[1:]
    assert any(3 < entry["params"]["height"] <= 5 for entry in added)
    assert (project.root / "models/tuning/studies.db").exists()


@pytest.mark.slow
def test_an_edit_of_the_code_meanwhile_stops_it(project, monkeypatch):
    def edit(self, members):
        project.write("src/competition/waves.py", LEARNERS.replace("3 * x.x +", "2 * x.x +"))
        return [wave(height=4.0)]

    project.merge(models={"mine": {"learner": "competition.waves.Wave"}})
    monkeypatch.setattr(proposer.Proposer, "ideas", edit)
    monkeypatch.setattr("oofstack.commands.improve.repro", lambda *arguments: project.run())
    assert "waves.py changed" in refusal(project.call, "improve")
    assert list(project.params["models"]) == ["linear", "mine"]


@pytest.mark.parametrize(
    "stack", [{"submit": "linear"}, {"models": {"some": {"learner": "mean", "inputs": ["lin*"]}}}]
)
def test_a_stack_that_takes_no_new_model_is_refused(project, stack):
    assert "no new model could reach" in refusal(project.merge(stack=stack).call, "improve")


@pytest.mark.parametrize("text", ["0", "-5", "nan", "inf", "soon", "m", "5; ls"])
def test_a_timeout_must_be_a_time(project, text, capsys):
    with pytest.raises(SystemExit):
        project.call("improve", f"--timeout={text}")
    assert "is not a time" in capsys.readouterr().err


@pytest.mark.slow
def test_a_member_is_tried_on_the_users_own_feature_set(project, monkeypatch):
    step = "import numpy\n\ndef sine(frame):\n    return {'sine': numpy.sin(3 * frame.x)}\n"
    project.write("src/competition/steps.py", step)
    project.merge(features={"mine": {"from": "base", "steps": ["competition.steps.sine"]}})
    real = proposer.Proposer.ideas

    def on_mine(self, members):
        return [idea for idea in real(self, members) if idea.why.endswith("feature set mine")]

    monkeypatch.setattr(proposer.Proposer, "ideas", on_mine)
    project.call("improve")
    assert project.params["models"]["linear_1"]["features"] == "mine"
    assert project.score < 0.5 * project.score_of("linear")


def submission_from_scratch(project, folder):
    unwanted = shutil.ignore_patterns("models", "reports", "dvc.lock", "cache", "tmp", "features")
    again = Project(shutil.copytree(project.root, folder, ignore=unwanted))
    again.write("reports/history/.gitkeep", "").repro()
    return again.csv()


@pytest.mark.slow
def test_through_make_it_leaves_nothing_to_train_and_repeats_from_scratch(project, tmp_path):
    project.repro()
    before = project.score
    said = project.sh("make", "improve", "MINUTES=0.75")
    added = list(project.params["models"])[1:]
    assert added
    assert all(f"{name}: taken from the search" in said for name in added)
    assert project.score < 0.5 * before
    assert project.repro() == set()
    project.sh("oofstack", "predict", "data/raw/test.csv", "--out", "new.csv")
    assert np.allclose(project.csv("new.csv").y.astype(float), project.csv().y.astype(float))
    assert submission_from_scratch(project, tmp_path / "again").equals(project.csv())


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_keeps_the_gains(project, how):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    command = ["oofstack", "improve", "--timeout", "10m"]
    with subprocess.Popen(command, cwd=project.root, text=True, **options) as process:
        kept = next(line for line in process.stdout if "KEPT" in line).split()[2]
        time.sleep(0.3)
        os.killpg(process.pid, how)
        assert "Traceback" not in process.stdout.read()
    added = list(project.params["models"])[1:]
    said = project.sh("oofstack", "improve", "--timeout", "30")
    assert added
    assert all(f"{name}: taken from the search" in said for name in added)
    assert f"  {kept} (" not in said


def test_the_ideas_cover_features_seeds_boosting_and_original_data(project):
    wavy(seed=1).to_csv(project.root / "data/raw/original.csv", index=False)
    trees = {"learner": "lightgbm", "params": {"rounds": 20}}
    project.set(models={"linear": LINEAR, "trees": trees}).run()
    paths = Paths(project.root)
    settings = read_settings(paths)
    search = improver.Improver(paths, settings, None, end=0)
    whys = "\n".join(idea.why for idea in search.proposer.ideas(search.members()))
    for words in (
        "trees on the feature set keys",
        "trees over more seeds",
        "trees trained for longer",
        "trees with other parameters",
        "trees on what linear gets wrong",
        "linear with the rows of original.csv",
        "linear with values looked up in original.csv",
    ):
        assert words in whys


def test_models_on_distances_have_the_promise_of_the_weight_that_rests_on_them(project):
    features = {"base": {"steps": []}, "angles": {"steps": [{"distances": {"by": "angle"}}]}}
    project.set(features=features, models={"a": LINEAR, "b": LINEAR | {"features": "angles"}}).run()
    paths = Paths(project.root)

    def promise(**weights):
        ideas = proposer.Proposer(Store(paths), read_settings(paths), weights).ideas([])
        return next(idea.promise for idea in ideas if idea.why == "a network on distances")

    assert 0 == promise(a=1, b=0) < promise(a=0.7, b=0.3) < promise(a=0.3, b=0.7)


@pytest.mark.slow
def test_a_gpu_is_used_for_slow_candidates_until_it_fails(project, monkeypatch, capsys):
    slow = Idea(Model(learner="xgboost", features="base", params={"rounds": 30}), "trees", 1, 60)
    monkeypatch.setattr(proposer.Proposer, "has_gpu", True)
    monkeypatch.setattr(proposer.Proposer, "ideas", lambda self, members: [self._on_gpu(slow)])
    monkeypatch.setattr("oofstack.commands.improve.repro", lambda *arguments: project.run())
    project.call("improve")
    added = project.params["models"]
    if shutil.which("nvidia-smi"):
        assert added["xgboost_1"]["device"] == "cuda"
    else:
        assert re.search("xgboost_1 .*finds no GPU", capsys.readouterr().out)
        assert "device" not in added["xgboost_2"]
