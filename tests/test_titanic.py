import os
import shutil

import pytest
from support import CHECKOUT, Project

NEEDED = ["params.yaml", "dvc.yaml", ".dvcignore", ".dvc/config"]


def fresh_copy(folder):
    for name in ("data/raw", "data/external", "src/competition", "reports/history"):
        shutil.copytree(CHECKOUT / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in NEEDED:
        shutil.copy(CHECKOUT / name, folder / name)
    return Project(folder)


@pytest.mark.slow
def test_titanic_from_scratch_twice(tmp_path):
    one, two = (fresh_copy(tmp_path / name) for name in ("one", "two"))
    one.set(run={"workers": 1}).run()
    every_core = {
        name: value for name, value in os.environ.items() if not name.startswith(("LOKY", "OMP"))
    }
    output = two.set(run={"workers": 2}).sh("oofstack", "run", env=every_core)
    assert "CV accuracy 0.8" in output
    assert len(two.params["models"]) >= 6
    for name in two.params["models"]:
        assert [len(part) for part in two.pair(name)] == [891, 418]
        assert all(
            ours.equals(theirs) for ours, theirs in zip(one.pair(name), two.pair(name), strict=True)
        )
    assert two.score >= 0.82
    assert list(two.csv().PassengerId) == list(
        two.csv("data/raw/gender_submission.csv").PassengerId
    )
    assert (
        len({(project.root / "reports/submission.csv").read_bytes() for project in (one, two)}) == 1
    )


@pytest.mark.parametrize("target", ["run", "test", "tune", "submit"])
def test_bare_make_prints_help(target):
    assert f"make {target} " in Project(CHECKOUT).sh("make")
