import re
import shutil
import sys

import pytest
from support import CHECKOUT, LINEAR, TREES, Project, table

from oofstack.common.pickles import homes
from oofstack.ensemble.post_steps import POST_STEPS
from oofstack.features import STEPS
from oofstack.fit_steps import FIT_STEPS
from oofstack.learners import LEARNERS

LAYERS = [
    "commands",
    "init",
    "notebook",
    "bundle",
    "search",
    "pipeline",
    "report",
    "history",
    "kaggle",
    "workspace",
    "ensemble",
    "features",
    "relations",
    "fit_steps",
    "learners",
    "training",
    "workers",
    "data",
    "problem",
    "settings",
    "common",
]
ENGINE = CHECKOUT / "src/oofstack"


def test_imports_point_down_the_layers():
    assert {folder.parent.name for folder in ENGINE.glob("*/__init__.py")} == set(LAYERS)
    for file in set(ENGINE.glob("*/**/*.py")) - set(ENGINE.glob("*/template/*")):
        imported = re.findall(r"^\s*from oofstack\.(\w+)", file.read_text("utf-8"), re.M)
        below = LAYERS[LAYERS.index(file.relative_to(ENGINE).parts[0]) :]
        assert set(imported) <= set(below), file


def test_the_manual_lists_the_layers_in_that_order():
    page = (CHECKOUT / "docs/architecture.md").read_text("utf-8")
    assert re.findall(r"^  (\w+)/ ", page, re.M) == LAYERS


def test_the_engine_knows_nothing_of_titanic():
    assert not [f for f in ENGINE.rglob("*.py") if "titanic" in f.read_text("utf-8").lower()]


def test_the_engine_knows_no_step_or_learner_by_name():
    """`init` writes default settings, so it must. The migration knows what old classes were."""
    tables = [STEPS.built_in, FIT_STEPS.built_in, POST_STEPS.built_in, LEARNERS]
    names = "|".join(name for each in tables for name in each)
    compared = re.compile(rf"""(?:name|learner) (?:==|!=|in) [(\[]?"(?:{names})\"""")
    for file in ENGINE.rglob("*.py"):
        if file.relative_to(ENGINE).parts[0] != "init":
            assert not compared.search(file.read_text("utf-8")), file


def test_class_names_are_unique_so_that_stored_models_can_find_them():
    classes = {name: modules for name, modules in homes().items() if name.lstrip("_")[:1].isupper()}
    assert {name for name, modules in classes.items() if len(modules) > 1} == set()
    assert homes()["LightGBM"] == ["oofstack.learners.lightgbm"]


@pytest.mark.slow
def test_stored_models_open_after_their_classes_have_moved(tmp_path):
    project = Project.start(tmp_path, table()).set(models={"linear": LINEAR, "trees": TREES}).run()
    moved = shutil.copytree(ENGINE, tmp_path / "moved/oofstack")
    for old, new in (
        ("training/fold_model", "training/elsewhere"),
        ("problem/scores", "problem/x"),
    ):
        (moved / f"{old}.py").rename(moved / f"{new}.py")
    for file in moved.rglob("*.py"):
        text = file.read_text("utf-8").replace("training.fold_model", "training.elsewhere")
        text = text.replace("problem import scores", "problem import x as scores")
        file.write_text(text.replace("problem.scores", "problem.x"), "utf-8")
    assert b"training.fold_model" in (project.root / "models/oof/trees/fitted.pkl").read_bytes()
    start = f"import sys; sys.path.insert(0, {str(moved.parent)!r}); import oofstack.problem.x; "
    start += "from oofstack.cli import main; main()"
    project.sh(sys.executable, "-c", start, "predict", "data/raw/test.csv", "--out", "new.csv")
    difference = project.csv("new.csv").y.astype(float) - project.csv().y.astype(float)
    assert difference.abs().max() < 1e-6
