"""The package, installed in a new environment outside the checkout."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import CHECKOUT, Project, table, write_files

pytestmark = pytest.mark.slow


def wheel(here):
    here.sh(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", CHECKOUT)
    return next((here.root / "dist").glob("*.whl"))


def git_url(here):
    shutil.copytree(
        CHECKOUT / "src", here.root / "clone/src", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, here.root / "clone")
    for command in (["init"], ["add", "."], ["commit", "-m", "all"]):
        here.sh("git", "-C", "clone", *command)
    return f"git+{(here.root / 'clone').as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_init_and_repro_in_a_path_with_spaces(tmp_path, source):
    here, scripts = Project(tmp_path), tmp_path / "my environment/bin"
    here.sh(sys.executable, "-m", "venv", scripts.parent)
    here.sh(
        scripts / "pip",
        "install",
        "--no-compile",
        "-c",
        CHECKOUT / "requirements.lock",
        source(here),
    )
    plain = os.pathsep.join(
        [*(str(Path(shutil.which(n)).parent) for n in ("git", "make")), os.defpath]
    )
    active = os.environ | {"PATH": os.pathsep.join([str(scripts), plain])}
    write_files(tmp_path / "my data", table())
    here.sh("oofstack", "init", "my work", "--data", "my data", "--metric", "auc", env=active)
    project = Project(tmp_path / "my work")
    project.sh("dvc", "repro", env=active)
    assert project.score > 0.95
    assert len(project.csv()) == 100
    project.write("dvc.lock", "")  # As a kill can leave it.
    assert "CV auc" in project.sh("make", "run", env=os.environ | {"PATH": plain})
    assert not list(scripts.parent.glob("lib/*/site-packages/oofstack*.pth"))
    shutil.rmtree(scripts.parent)
