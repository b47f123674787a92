"""The unmodified kaggle client, against a loopback stand-in."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest
from kaggle_stand_in import KEY, StandIn
from support import Project, table, write_files

from oofstack import Workspace
from oofstack.common.errors import UserError
from oofstack.data.reading import from_frame
from oofstack.init.kaggle_metrics import metric_named
from oofstack.kaggle.log import SubmissionLog


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.start(tmp_path_factory.mktemp("kaggle"), table())
    project.set(kaggle={"competition": "demo", "wait": 1, "timeout": 3}).repro()
    return project


@pytest.fixture
def project(built, tmp_path):
    return Project(shutil.copytree(built.root, tmp_path / "copy"))


@pytest.fixture
def kaggle(tmp_path):
    server = StandIn(tmp_path)
    yield server
    server.close()


def submit(project, kaggle, *variables, fails=False):
    output = project.sh("make", "submit", *variables, fails=fails, env=kaggle.environment)
    assert KEY not in output
    assert "Authorization" not in output
    return output


def log(project):
    return SubmissionLog(project.root / "reports/history/submissions")


@pytest.mark.slow
def test_success_is_logged_and_the_same_file_is_not_sent_twice(project, kaggle):
    message = """it's "$(shell touch made)" `touch made`; $HOME </script> -x"""
    output = submit(project, kaggle, f"MESSAGE={message}", "VERBOSE=1")
    assert f"CV score {project.score:.5f}, public score 0.91234" in output
    assert kaggle.submissions[0]["description"].startswith(message)
    assert not (project.root / "made").exists()
    assert list(Workspace(project.root).history().public) == ["0.91234"]
    (entry,), sent = log(project).entries(), (project.root / "reports/submission.csv").read_bytes()
    folder = log(project).folder_of(entry)
    assert (
        kaggle.uploads == [sent] == [gzip.decompress((folder / "submission.csv.gz").read_bytes())]
    )
    assert (folder / "used-params.yaml").read_text() == (project.root / "params.yaml").read_text()
    assert (entry.ref, entry.cv_score, entry.public_score) == (1000, project.score, "0.91234")
    assert "CV against public score" in (project.root / "reports/index.html").read_text("utf-8")
    assert not [
        file
        for file in project.root.rglob("*")
        if file.is_file() and KEY.encode() in file.read_bytes()
    ]

    assert "this very file was sent" in submit(project, kaggle, fails=True)
    assert "reference 1001" in submit(project, kaggle, "AGAIN=1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prepare", "words"),
    [
        (lambda kaggle: kaggle.environment.pop("KAGGLE_KEY"), "no Kaggle credentials"),
        (lambda kaggle: kaggle.competition.update(userHasEntered=False), "not entered"),
        (lambda kaggle: kaggle.competition.update(isKernelsSubmissionsOnly=True), "notebooks only"),
        (lambda kaggle: vars(kaggle).update(allowed=0), "no submissions left"),
        (lambda kaggle: vars(kaggle).update(fault="failed upload"), "no submission was used"),
        (
            lambda kaggle: vars(kaggle).update(fault="hang in GetCompetition"),
            "did not answer within 3 s",
        ),
        (lambda kaggle: vars(kaggle).update(fault="echo the key"), "bad key ..."),
    ],
)
def test_when_nothing_can_be_sent_the_user_gets_the_cause_and_the_file(
    project, kaggle, prepare, words
):
    prepare(kaggle)
    output = submit(project, kaggle, fails=True)
    assert words in output
    assert f"The checked file is {project.root / 'reports/submission.csv'}" in output
    assert not kaggle.submissions


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["no reference", "hang after creating"])
def test_an_upload_of_unknown_outcome_is_looked_up(project, kaggle, fault):
    kaggle.fault = fault
    assert "reference 1000" in submit(project, kaggle)
    assert len(kaggle.uploads) == 1


@pytest.mark.slow
def test_no_success_is_claimed_without_a_reference(project, kaggle):
    kaggle.fault = "lost"
    output = submit(project, kaggle, fails=True)
    assert "It is not known whether" in output
    assert "Submitted" not in output
    # It turns up after all, on the third page of the list.
    others = [{"ref": ref, "description": "another"} for ref in range(1, 5)]
    kaggle.submissions = [
        *others,
        {"ref": 77, "description": log(project).entries()[0].description},
    ]
    assert "reference 77" in submit(project, kaggle, fails=True)
    assert len(kaggle.uploads) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "again"), [("", False), ("0", False), ("no", False), ("False", False), ("1", True)]
)
def test_make_asks_to_send_again_only_for_a_yes(built, value, again):
    assert ("--again" in built.sh("make", "submit", "OOFSTACK=echo", f"AGAIN={value}")) == again


@pytest.mark.slow
def test_again_0_sends_nothing_under_an_older_makefile(project, kaggle):
    project.write("Makefile", "submit:\n\t@oofstack submit $(if $(AGAIN),--again)\n")
    submit(project, kaggle)
    assert "this very file was sent" in submit(project, kaggle, "AGAIN=0", fails=True)
    assert "reference 1001" in submit(project, kaggle, "AGAIN=1")


@pytest.mark.parametrize(
    ("status", "logged"),
    [(400, "not sent"), pytest.param(503, "unknown", marks=pytest.mark.slow)],
)
def test_kaggles_reason_is_given_and_only_a_refusal_is_certain(project, kaggle, status, logged):
    reason = {"code": status, "message": f"Submission not allowed: a team is needed for {KEY}"}
    kaggle.refusals["CreateSubmission"] = status, {"error": reason}
    output = submit(project, kaggle, fails=True)
    assert "Submission not allowed: a team is needed for ..." in output
    assert ("not known whether" in output) == (logged == "unknown")
    (entry,) = log(project).entries()
    assert entry.status == logged
    assert KEY not in str(entry)


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (None, "token has expired"),
        ((400, {"error": {"message": f"{KEY} was revoked"}}), "... was revoked"),
        ((401, {"error": "invalid_token", "error_description": f"{KEY} is old"}), "... is old"),
    ],
)
def test_a_token_that_kaggle_turns_down(tmp_path, kaggle, refusal, words):
    home = Project(tmp_path).write(".kaggle/access_token", KEY)
    del kaggle.environment["KAGGLE_KEY"]
    kaggle.refusals = {"IntrospectToken": refusal} if refusal else {}
    command = ["oofstack", "init", "new", "--kaggle", "demo"]
    output = home.sh(*command, env=kaggle.environment, fails=True)
    assert words in output
    assert KEY not in output


@pytest.mark.slow
def test_a_scoring_error(project, kaggle):
    kaggle.outcome = {"status": "ERROR", "errorDescription": "Evaluation failed"}
    assert "could not score submission 1000: Evaluation failed" in submit(
        project, kaggle, fails=True
    )


@pytest.mark.slow
def test_a_late_score_is_filled_in(project, kaggle):
    scored, kaggle.outcome = kaggle.outcome, {"status": "PENDING"}
    assert "not in yet" in submit(project, kaggle)
    kaggle.outcome = scored
    assert "0.91234" in project.sh("oofstack", "submissions", env=kaggle.environment)
    assert log(project).entries()[0].public_score == "0.91234"


def test_init_downloads_the_data_and_takes_the_metric(tmp_path, kaggle):
    archive = shutil.make_archive(
        tmp_path / "archive", "zip", write_files(tmp_path / "data", table())
    )
    kaggle.archive = Path(archive).read_bytes()
    Project(tmp_path).sh("oofstack", "init", "new", "--kaggle", "demo", env=kaggle.environment)
    params = Project(tmp_path / "new").params
    assert (params["metric"], params["kaggle"], params["data"]["target"]) == (
        "auc",
        {"competition": "demo"},
        "y",
    )
    kaggle.competition["evaluationMetric"] = "Something of their own"
    command = ["oofstack", "init", "other", "--kaggle", "demo"]
    assert "Give --metric" in Project(tmp_path).sh(*command, env=kaggle.environment, fails=True)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Mean Squared Log Error", "rmsle"),
        ("Mean Squared Error", "rmse"),
        ("MAP@{K}", "map@3"),
        ("Mean Average Precision at K", "map@3"),
        ("Mean Columnwise Area Under Receiver Operating Characteristic Curve", "auc"),
        ("Mean Columnwise Mean Absolute Error", "mae"),
        ("Multiclass Loss (Deprecated)", "logloss"),
        ("Cohen Kappa Score", "qwk"),
    ],
)
def test_kaggles_names_for_metrics(theirs, ours):
    sample = from_frame("sample", pd.DataFrame({"id": [1, 2], "y": ["a b c", "b c a"]}))
    assert metric_named(theirs, sample)[0] == ours


def test_a_k_that_the_sample_does_not_show_is_asked_for():
    with pytest.raises(UserError, match="such as map@3"):
        metric_named("MAP@{K}", from_frame("sample", pd.DataFrame({"id": [1], "y": ["a"]})))
