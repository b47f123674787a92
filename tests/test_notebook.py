"""The notebook loop: objects from cells, tried and kept."""

import os
import re
import shutil
from functools import partial

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from support import CHECKOUT, LINEAR, Project, table
from xgboost import XGBRegressor

import oofstack
from oofstack import Workspace
from oofstack.common.errors import UserError
from oofstack.notebook.modules import ModuleWriter
from oofstack.notebook.transcript import Transcript
from oofstack.workspace.paths import Paths

POWER = 2
LABELS = table().y


def curved():
    whole = table(kind="regression")
    return whole.assign(y=whole.y + 4 * whole.noise**2)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Project.start(tmp_path_factory.mktemp("notebook"), curved(), "rmse").run()


@pytest.fixture
def project(built, tmp_path):
    return Project(shutil.copytree(built.root, tmp_path / "copy"))


def raised(values):
    return values**POWER


def squared(frame):
    return {"squared": raised(frame["noise"])}


def peeks(frame):
    return {"leak": LABELS}


class Middle(oofstack.Learner):
    defaults = {"shift": 0.0}

    def fit(self, fold):
        self.value = np.median(fold.fit.y) + self.params["shift"]

    def predict(self, x):
        return np.full(len(x), self.value)


def rebuilt(value, tmp_path):
    writer = ModuleWriter(tmp_path)
    module = {}
    exec(writer.text(f"value = {writer.expression(value, 'value')}"), module)
    return module["value"]


@pytest.mark.parametrize(
    "value",
    [
        {"a": [1, 2.5, None], ("b",): {3, 4}, "c": (float("inf"), b"x", range(3))},
        "it's \"quoted\"\n'''",
        re.compile("a+", re.I),
        pd.Timestamp("2024-01-02"),
        slice(1, 5),
        np.log1p,
        np.float32,
    ],
)
def test_a_value_is_written_as_code_that_gives_it_back(tmp_path, value):
    assert rebuilt(value, tmp_path) == value


def test_functions_bring_what_they_read_and_nothing_else(tmp_path):
    scale = 3
    first, second = lambda LABELS: raised(LABELS), lambda value: scale * value
    assert [rebuilt(each, tmp_path)(5) for each in (first, second, partial(max, 9))] == [25, 15, 9]
    with pytest.raises(UserError, match="'LABELS', which holds data"):
        rebuilt(peeks, tmp_path)
    for labels in (list(LABELS), LABELS.to_dict(), {"y": LABELS.astype(str).to_numpy()}):
        with pytest.raises(UserError, match="holds data"):
            rebuilt(labels, tmp_path)
    names = [f"column {number}" for number in range(500)]
    assert rebuilt(names, tmp_path) == names


def test_a_step_is_tried_kept_and_never_trained_again(project, capsys):
    workspace = Workspace(project.root)
    attempt = workspace.try_model(squared)
    assert attempt.against == "linear"
    assert attempt.gain.value > 3
    assert attempt.stack_gain.value > 2
    assert attempt.stack_gain.beyond_noise
    assert "fold 8/8" in capsys.readouterr().out
    assert not (project.root / "src/competition/notebook").exists()

    attempt.keep("curve")
    kept = (project.root / "params.yaml").read_bytes()
    project.run()
    assert "curve: taken from" in capsys.readouterr().out
    assert project.score_of("curve") == attempt.score
    again = Workspace(project.root).try_model(squared)
    again.keep("curve")
    assert "fold" not in capsys.readouterr().out
    assert again.stack_gain.value == pytest.approx(attempt.stack_gain.value)
    assert (project.root / "params.yaml").read_bytes() == kept
    predicted = workspace.predict(workspace.test, "curve")
    assert np.allclose(predicted.y, attempt.test.y)
    with pytest.raises(UserError, match="'linear' is taken"):
        attempt.keep("linear")


BY_NAME = make_column_transformer(
    (OneHotEncoder(), make_column_selector(dtype_include="category")),
    (FunctionTransformer(lambda rows: rows**POWER), ["noise"]),
    remainder="passthrough",
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("idea", "least", "most"),
    [
        (make_pipeline(BY_NAME, StandardScaler(), Ridge(alpha=0.1)), 0.4, 0.8),
        pytest.param(Ridge(alpha=1e9), 5, 8, marks=pytest.mark.slow),
        pytest.param(Middle(shift=100.0), 90, 110, marks=pytest.mark.slow),
        pytest.param(
            [squared, make_pipeline(StandardScaler(), PCA(1))], 0.4, 0.8, marks=pytest.mark.slow
        ),
    ],
)
def test_objects_score_the_same_once_kept_and_trained_from_scratch(project, idea, least, most):
    attempt = Workspace(project.root).try_model(idea)
    assert least < attempt.score < most
    attempt.keep("idea")
    shutil.rmtree(project.root / "models/.work")
    assert project.run().score_of("idea") == pytest.approx(attempt.score)


def test_a_booster_that_stops_early_becomes_the_built_in_one(tmp_path):
    booster = XGBRegressor(early_stopping_rounds=5, max_depth=3)
    entry = Transcript(Paths(tmp_path)).section({"learner": booster})
    assert entry["learner"] == "xgboost"
    assert entry["params"].items() >= {"early_stopping_rounds": 5, "max_depth": 3}.items()


@pytest.mark.slow
def test_a_meta_model(project):
    attempt = Workspace(project.root).try_model({"learner": Ridge(alpha=1e9), "inputs": "*"})
    assert attempt.stack_gain.value < 0
    attempt.keep("flat")
    assert project.params["stack"]["models"]["flat"]["params"] == {"alpha": 1e9}
    assert project.run().score_of("flat") == pytest.approx(attempt.score)


def test_a_failure_is_named_and_leaves_nothing(project):
    with pytest.raises(UserError, match=r"function\.py, line \d.*KeyError: 'absent'"):
        Workspace(project.root).try_model(lambda frame: {"new": frame["absent"]})
    assert not list(project.root.glob("models/.work/attempts/*"))


def test_a_folds_matrices_hold_no_held_out_label(tmp_path):
    whole = table(kind="random").assign(key=lambda frame: "key " + (frame.id % 60).astype(str))
    step = {"competition.means.key_mean": {}}
    project = Project.start(tmp_path, whole).run().merge(features={"means": {"steps": [step]}})
    code = (
        "def key_mean(fit, y, rows):\n    return {'mean': rows.key.map(y.groupby(fit.key).mean())}"
    )
    workspace = Workspace(project.write("src/competition/means.py", code).root)
    fit, held_out, test = workspace.matrices("means", fold=1)
    assert [list(fit.index), list(held_out.index)] == list(map(list, workspace.folds[1]))
    known = whole.loc[fit.index].groupby("key").y.mean()
    np.testing.assert_array_almost_equal(held_out["mean"], whole.key[held_out.index].map(known))
    assert (list(test), len(test)) == (list(fit), 100)
    assert list(map(len, workspace.matrices())) == [200, 0, 100]


def test_saving_a_pair_again_is_harmless(project):
    workspace = Workspace(project.root)
    oof, test = (20 + 3 * frame.x for frame in (workspace.train, workspace.test))
    for _ in range(2):
        workspace.save_pair("by_hand", oof, test)
    with pytest.raises(UserError, match="replace=True"):
        workspace.save_pair("by_hand", oof + 4, test + 4)
    workspace.save_pair("by_hand", oof + 4, test + 4, replace=True)
    assert np.allclose(project.run().pair("by_hand")[1].y, test + 4)


CELLS = [
    "import numpy as np\nfrom oofstack import Workspace\n\nworkspace = Workspace('.')\nworkspace",
    "POWER = 3\n\ndef bent(frame):\n    return {'bent': np.power(frame['noise'], POWER)}",
    "workspace.try_model(bent)",
    "%time POWER = 2",
    "attempt = workspace.try_model(bent)\nattempt.keep('bent')\nattempt",
    "attempt = workspace.try_model(bent)\nattempt.keep('bent')\nattempt",
    """
import lightgbm, oofstack
lightgbm.LGBMRegressor(verbose=-1).fit(workspace.train[['x']], workspace.y)

class Middle(oofstack.Learner):
    def fit(self, fold):
        self.value = np.median(fold.fit.y)

    def predict(self, x):
        return np.full(len(x), self.value)

class Same(Middle):
    pass

def absolute(y, margins):
    return np.sign(margins - y), np.ones(len(y))

workspace.try_model(Same).keep('middle')
workspace.try_model({'learner': 'lightgbm', 'params': {'objective': absolute}}).keep('trees')
""",
    "!dvc repro",
    "workspace.history()",
]


@pytest.mark.slow
def test_a_real_notebook_tries_edits_tries_again_keeps_and_runs_dvc(tmp_path, monkeypatch):
    project = Project.start(tmp_path, curved(), "rmse")
    project.repro()
    for name in ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
        monkeypatch.delitem(os.environ, name)
    page = (CHECKOUT / "docs/notebooks.md").read_text("utf-8")
    manuals = re.findall(r"```python\n(.*?)```", page.replace("area", "x"), re.S)
    cells = [nbformat.v4.new_code_cell(text) for text in (*CELLS, *manuals)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.execute(notebook, cwd=project.root, kernel_name="python3", timeout=120)
    printed = ["".join(each.get("text", "") for each in cell.outputs) for cell in notebook.cells]
    shown = [cell.outputs[-1].get("data", {}) if cell.outputs else {} for cell in notebook.cells]

    assert "<table" in shown[0]["text/html"]
    first, second, third = (shown[at]["text/plain"] for at in (2, 4, 5))
    assert float(first.split()[1]) > 3 > 1 > float(second.split()[1])
    assert "better, more than noise" in shown[4]["text/html"]
    assert third == second
    assert "fold" in printed[4]
    assert "fold" not in printed[5]
    assert printed[7].count("taken from") == 3
    assert "added bent" in shown[8]["text/html"]
    assert project.params["models"]["bent"] == LINEAR | {
        "features": "bent_2",
        "note": "kept from a notebook",
        "tries": 2,
    }
    assert "POWER = 2" in (project.root / "src/competition/notebook/bent_2.py").read_text()
    assert project.score_of("bent") < 1
