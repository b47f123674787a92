"""`init` in a folder that already holds things, with the real git and DVC."""

import os
import shutil
from itertools import count

import pytest
from support import Project, table, write_files

from oofstack.cli import main

SECRETS = [".kaggle/access_token", ".kaggle/kaggle.json", "kaggle (1).json", ".env", "a/.env.local"]
OWN_RULES = "# mine\n*.log\n!*.json"


def download(folder, form):
    """Puts the competition's files in the folder, and returns what --data is."""
    place = folder if form == "loose" else folder / "in [1]"
    write_files(place, table())
    if form == "zip":
        shutil.make_archive(folder / "download", "zip", place)
        shutil.rmtree(place)
    return place if form == "folder" else folder


def init(folder, data):
    main(["init", str(folder), "--data", str(data), "--metric", "auc", "--effort", "quick"])


def staged(project):
    project.sh("git", "add", "-A")
    return set(project.sh("git", "ls-files", "-z").split("\0")[:-1])


def private(names):
    return {name for name in names if name.endswith((".csv", ".zip", *SECRETS))}


@pytest.mark.parametrize(
    ("form", "repository"), [("zip", None), ("loose", "."), ("folder", ".."), ("loose", "..")]
)
def test_git_takes_no_data_or_token(tmp_path, form, repository):
    project = Project(tmp_path / "parent/work").write(".gitignore", OWN_RULES)
    data = download(project.root, form)
    project.write("notes.md", "mine")
    if repository:
        project.sh("git", "init", repository)
        project.sh("git", "add", "notes.md")
    for name in SECRETS:
        project.write(name, "secret")
    init(project.root, data)
    assert (project.root / ".git").exists() == (repository != "..")
    assert (project.root / ".gitignore").read_text().startswith(f"{OWN_RULES}\n")
    names = staged(project)
    assert {"notes.md", "params.yaml", "dvc.yaml", "data/external/.gitkeep"} <= names
    assert not private(names)

    project.sh("git", "commit", "-m", "all")
    project.sh("git", "clone", repository or ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone" / ("work" if repository == ".." else ""))
    download(clone.root, form)
    for name in [*SECRETS, "data/raw/train.csv"]:
        clone.write(name, "secret")
    assert staged(clone) == names


def test_only_later_files_in_data_external_are_tracked(tmp_path):
    project = Project(tmp_path / "work").write(".gitignore", "data/\n*.csv\n")
    project.write("data/external/census.csv", "a\n1\n")
    init(project.root, write_files(tmp_path / "data", table()))
    project.write("data/external/ana/oof.csv", "id,y\n").write("data/external/ana/.env", "secret")
    assert private(staged(project)) == {"data/external/ana/oof.csv"}


def test_data_that_git_already_has_is_named(tmp_path, capsys):
    project = Project(download(tmp_path, "zip"))
    project.sh("git", "init")
    staged(project)
    init(tmp_path, tmp_path / "download.zip")
    assert "git already tracks 'download.zip'" in capsys.readouterr().out


def test_after_dvc_init_analytics_is_off_and_the_users_lines_stay(tmp_path):
    project = Project(download(tmp_path, "zip"))
    project.sh("git", "init")
    project.sh("dvc", "init")
    own = (
        "# mine\n[core] # too\n    remote = r\n    analytics = true\n['remote \"r\"']\n    url = /r"
    )
    project.write(".dvc/config", own).write(".dvcignore", "*.bak")
    init(tmp_path, tmp_path)
    assert set(project.sh("dvc", "config", "--project", "--list").split()) == {
        "core.analytics=false",
        "core.check_update=false",
        "core.remote=r",
        "remote.r.url=/r",
    }
    assert (tmp_path / ".dvc/config").read_text().startswith("# mine\n[core] # too\n")
    assert {"*.bak", "__pycache__"} <= set((tmp_path / ".dvcignore").read_text().split())


def killed_at(step, folder):
    """Whether an `init` that dies, with no clearing up, before its step-th rename got so far."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    steps = count()

    def dying(rename):
        return lambda *paths: os._exit(9) if next(steps) == step else rename(*paths)

    try:
        os.replace = dying(os.replace)
        os.rename = dying(os.rename)
        init(folder, folder)
    finally:
        os._exit(0)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["zip", "loose"])
def test_a_killed_init_can_be_run_again(tmp_path, form):
    def outcome(folder):
        init(folder, folder)
        project = Project(folder)
        assert project.sh("git", "status", "--porcelain") == ""
        raw = sorted(file.name for file in (folder / "data/raw").iterdir())
        return project.sh("git", "ls-files", "--stage"), raw

    expected = outcome(download(tmp_path / "calm", form))
    for step in count():
        folder = download(tmp_path / str(step), form)
        if not killed_at(step, folder):
            break
        assert outcome(folder) == expected
    assert step > 10
