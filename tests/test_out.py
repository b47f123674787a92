"""What `--out` may overwrite."""

import shutil

import pytest
from support import Project, refusal, table

COMMANDS = {"predict": ["predict", "new.csv"], "write": ["write", "linear"], "folds": ["folds"]}
KEPT = [
    "data/raw/train.csv",
    "data/raw/sample_submission.csv",
    "data/external/ana/test.csv",
    "reports/submission.csv",
    "params.yaml",
    "models",
    "Makefile",
    "new.csv",
    "copy of sample.csv",
    "link to submission.csv",
    "link to raw/sample_submission.csv",
    "linked by a pair.csv",
    "picture.png",
    "loop",
    ".",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.start(tmp_path_factory.mktemp("out"), table()).run()
    root = project.root
    shutil.copy(root / "data/raw/test.csv", root / "new.csv")
    shutil.copy(root / "data/raw/sample_submission.csv", root / "copy of sample.csv")
    project.write("data/external/ana/test.csv", "id,y\n1,1\n")
    project.write("linked by a pair.csv", "id,y\n2,1\n")
    (root / "data/external/ana/oof.csv").symlink_to("../../../linked by a pair.csv")
    (root / "link to submission.csv").symlink_to("reports/submission.csv")
    (root / "link to raw").symlink_to("data/raw")
    (root / "loop").symlink_to("loop")
    (root / "picture.png").write_bytes(b"\x89PNG\0\xff" * 50_000)
    return project


@pytest.fixture
def project(built, tmp_path, monkeypatch):
    project = Project(shutil.copytree(built.root, tmp_path / "copy", symlinks=True))
    monkeypatch.chdir(project.root)
    return project


def contents(project):
    return {file: file.read_bytes() for file in project.root.rglob("*") if file.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_but_an_earlier_result_is_overwritten(project, command):
    before = contents(project)
    for name in KEPT:
        assert "--out" in refusal(project.call, *COMMANDS[command], "--out", name)
    assert contents(project) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_an_earlier_result_or_an_empty_file_is_overwritten(project, command):
    project.call(*COMMANDS[command], "--out", "results/first.csv")
    whole = (project.root / "results/first.csv").read_text()
    (project.root / "latest.csv").symlink_to("results/first.csv")
    for earlier in ("".join(whole.splitlines(keepends=True)[:3]), ""):
        project.write("results/first.csv", earlier).call(*COMMANDS[command], "--out", "latest.csv")
        assert (project.root / "results/first.csv").read_text() == whole


def test_folds_and_predictions_do_not_replace_each_other(project):
    project.write("folds.csv", "id,fold,fold_repeat_2\n0,1,0\n").call("folds", "--out", "folds.csv")
    assert list(project.csv("folds.csv")) == ["id", "fold"]
    assert "no earlier result" in refusal(project.call, "write", "linear", "--out", "folds.csv")


def test_the_scored_file_is_named_as_an_input(project):
    assert "is an input" in refusal(project.call, "predict", "new.csv", "--out", "./new.csv")
