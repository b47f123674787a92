"""What the user's own steps and learners mean does not depend on the data, and cannot leak."""

from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from support import LINEAR, TREES, Project, refusal, table
from test_features import messy

from oofstack import Workspace
from oofstack.common.errors import UserError
from oofstack.features import STEPS
from oofstack.features.adapters import adapt
from oofstack.features.compact import Compact
from oofstack.settings.fields import Call
from oofstack.settings.plugins import load
from oofstack.training.step import Context
from oofstack.training.step_runner import StepRunner

FRAME = table(60).drop(columns="y").assign(id=lambda frame: frame.id[::-1].to_numpy())


def through(function, frame=FRAME):
    return StepRunner(adapt(function, {}, ""), "mine").fit(frame, Context(frozenset(), 60, "id"))


def with_step(project, code, step="competition.mine.step", **models):
    project.write("src/competition/mine.py", code)
    return project.set(features={"base": {"steps": [step]}}, models=models or {"linear": LINEAR})


@pytest.mark.parametrize(
    "copy_of_x",
    [
        lambda frame: frame.groupby("colour").x.rolling(1).mean().rename("z"),
        lambda frame: {"z": frame.groupby("colour").x.rolling(1).mean(), "other": frame.noise},
        lambda frame: frame.sort_values("noise").assign(z=frame.x),
        lambda frame: {"z": frame.set_index("id").x.sort_index()},
        lambda frame: {"z": frame.x.set_axis(frame.colour)},
        lambda frame: {"z": frame.x.to_numpy()},
    ],
)
def test_results_land_on_their_rows(copy_of_x):
    assert through(copy_of_x).z.to_numpy() == pytest.approx(FRAME.x)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda frame: {"z": frame.x.set_axis(range(100, 160))}, "index does not say"),
        (lambda frame: {"z": frame.set_index("colour").x.sort_index()}, "index does not say"),
        (lambda frame: frame.sort_values("x", ignore_index=True).drop(columns="id"), "the order"),
        (lambda frame: {"z": frame.groupby("colour").x.mean()}, "60 rows and returned 3"),
    ],
)
def test_results_that_cannot_be_placed_are_refused(function, words):
    with pytest.raises(UserError, match=words):
        through(function)


@pytest.mark.parametrize("gap", [0.0, np.nan])
def test_what_a_function_drops_does_not_depend_on_the_values(gap):
    made = through(
        lambda frame: frame[["x"]].fillna(0), FRAME.assign(x=FRAME.x.where(FRAME.id > 5, gap))
    )
    assert set(made) == set(FRAME)
    assert not made.x.hasnans


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (lambda frame: pd.to_timedelta(frame.id, "h"), FRAME.id / 24),
        (lambda frame: (frame.x > 0).astype(object).where(frame.id > 0), 1.0 * (FRAME.x > 0)),
    ],
)
def test_durations_and_flags_with_blanks_become_numbers(values, expected):
    made = Compact().fit(through(lambda frame: {"z": values(frame)}), Context(frozenset(), 60))
    assert made.z[:-1].to_numpy() == pytest.approx(expected[:-1], abs=1e-6)


def test_a_step_of_y_that_fills_a_column_keeps_it_where_there_is_nothing_to_fill(tmp_path):
    project = Project.start(tmp_path, table(), train=lambda t: t.assign(x=t.x.where(t.id % 9 > 0)))
    code = "def step(fit, y, rows): return {'x': rows.x.fillna(fit.x[y == 1].mean())}"
    guesses = with_step(project, code).run().csv().y.astype(float)
    assert np.corrcoef(guesses, table().y[200:])[0, 1] > 0.7


BEST_EPOCH = """
import numpy as np
import oofstack

class BestEpoch(oofstack.Learner):
    stops_early = True

    def fit(self, fold):
        random = np.random.default_rng(fold.seed)
        tries = random.normal(size=(300, 2)) * 50
        stop = fold.stop or fold.fit
        losses = [np.mean((self.guess(stop.x, each) - stop.y) ** 2) for each in tries]
        self.best, self.curve = tries[np.argmin(losses)], losses

    def guess(self, x, weights):
        return 0.5 + 0.4 * np.sin(x[["x", "noise"]].to_numpy() @ weights)

    def predict(self, x):
        return self.guess(x, self.best)
"""


def test_a_learner_that_restores_its_best_epoch_sees_no_held_out_label(tmp_path):
    project = Project.start(tmp_path, table(700, "random")).set(folds={"n": 8})
    promised = BEST_EPOCH.replace("stops_early =", "stops_early = stops_on_held_out =")
    project.write("src/competition/a.py", BEST_EPOCH).write("src/competition/b.py", promised)
    project.set(models={name: {"learner": f"competition.{name}.BestEpoch"} for name in "ab"}).run()
    assert project.score_of("a") < 0.57 < 0.62 < project.score_of("b")


DECLARED = """
import json
from pathlib import Path
import oofstack

class Shifted(oofstack.Step):
    tables = ["extra.csv"]
    files = ["data/external/shift.json"]
    libraries = ["tabulate"]

    def __init__(self, times: int = 1):
        self.times = times

    def transform(self, rows):
        shift = json.loads((Path(__file__).parents[2] / self.files[0]).read_text())
        return {"z": self.times * rows["id"].map(self.table("extra.csv").set_index("id").x) + shift}

class Doubt(oofstack.Step):
    models = ["source"]

    def transform(self, rows):
        return {"certainty": rows["source: y"]}

class Past(oofstack.Step):
    sees = "past"

    def learn(self, rows, y):
        self.latest = rows["id"].max()

    def transform(self, rows):
        assert len(rows) == 50 or rows["id"].min() > self.latest
        return {"age": rows["id"] - self.latest}

class Echo(oofstack.Learner):
    models = ["source"]

    def fit(self, fold):
        pass

    def predict(self, x):
        return x["source: y"]
"""


def test_a_steps_declared_needs_are_provided_checked_and_tracked(tmp_path):
    project = Project.start(tmp_path, table(), "auc", "--withhold", "x")
    with_step(project, DECLARED, {"competition.mine.Shifted": {"times": "two"}})
    assert "Shifted.times: expected a whole number, found 'two'" in refusal(project.run)
    with_step(project, DECLARED, "competition.mine.Shifted")
    assert "unknown file in data/raw 'extra.csv'" in refusal(project.run)
    table()[["id", "x"]].to_csv(project.root / "data/raw/extra.csv", index=False)
    assert "shift.json is missing" in refusal(project.run)
    assert project.write("data/external/shift.json", "1").run().score > 0.95
    spec = (project.root / "models/specs/models/linear.yaml").read_text()
    assert all(need in spec for need in ("extra.csv", "shift.json", "tabulate"))
    predict = ["predict", project.root / "data/raw/test.csv", "--out", tmp_path / "new.csv"]
    project.call(*predict)
    project.write("data/external/shift.json", "2")
    assert "out of date: data/external/shift.json changed" in refusal(project.call, *predict)


def test_a_step_or_a_learner_can_build_on_a_model(tmp_path):
    project = Project.start(tmp_path, table()).write("src/competition/mine.py", DECLARED)
    blind = [{"keep": {"columns": "noise"}}]
    steps = ["competition.mine.Doubt", {"drop": {"columns": "x"}}]
    project.merge(features={"doubt": {"steps": steps}, "blind": {"steps": blind}})
    models = {
        "source": LINEAR,
        "trees": TREES | {"features": "doubt"},
        "echo": {"learner": "competition.mine.Echo", "features": "blind"},
    }
    project.set(models=models, folds={"n": 2}, stack={"submit": "trees"}).run()
    assert min(project.score_of("trees"), project.score_of("echo")) > 0.93
    assert "source: y" not in project.json("models/oof/trees/manifest.json")["importance"]
    predicted = Workspace(project.root).predict(project.root / "data/raw/test.csv")
    assert predicted.y.to_numpy() == pytest.approx(project.csv().y.astype(float))


def test_a_step_that_sees_the_past_needs_a_time_and_gets_only_earlier_labels(tmp_path):
    project = with_step(Project.start(tmp_path, table()), DECLARED, "competition.mine.Past")
    assert "needs folds.time" in refusal(project.run)
    project.set(models={"linear": LINEAR | {"trust": True}})
    assert project.set(folds={"kind": "forward", "time": "id", "n": 2}).run().score > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("filler", "said"), [("None", "blank"), ("0", "0")])
@pytest.mark.parametrize("arguments", ["rows", "fit, y, rows"])
def test_a_column_that_vanishes_in_test_stops_its_model(tmp_path, filler, said, arguments):
    code = f"def step({arguments}): return {{'lag': rows.x.where(rows.id < 200, {filler})}}"
    project = with_step(Project.start(tmp_path, table()).set(folds={"n": 3}), code)
    message = refusal(project.run)
    assert "model 'linear'" in message
    assert f"'lag' is {said} in 100% of the test rows and 0% of the held-out rows" in message
    project.set(models={"linear": LINEAR | {"trust": True}}).run()


def test_a_raw_column_that_test_mostly_lacks_stops_nothing(tmp_path):
    project = Project.start(tmp_path, table(), test=lambda t: t.assign(noise=t.noise[:5]))
    assert with_step(project, "def step(rows): return rows.assign(z=1)").run().score > 0.95


def test_a_child_set_goes_on_from_its_parents_work(tmp_path):
    calls = tmp_path / "calls"
    code = f"def step(rows):\n open({str(calls)!r}, 'a').write('.')\n return {{'z': rows.colour}}"
    project = with_step(Project.start(tmp_path, table()), code)
    child = {"from": "base", "steps": [{"counts": {"columns": "z"}}]}
    project.merge(features={"child": child}).run()
    assert calls.read_text() == "."
    reused = pd.read_feather(project.root / "data/features/child/table.arrow")
    (project.root / "data/features/base/spec.yaml").unlink()
    project.call("stage", "features", "child")
    assert calls.read_text() == ".."
    assert reused.equals(pd.read_feather(project.root / "data/features/child/table.arrow"))


@pytest.mark.parametrize(
    ("path", "options", "sees"),
    [
        ("sklearn.decomposition.PCA", {}, "nothing"),
        ("sklearn.decomposition.PCA", {"sees": "labels"}, "labels"),
        ("sklearn.feature_selection.VarianceThreshold", {}, "nothing"),
        ("sklearn.feature_selection.SelectKBest", {}, "labels"),
        pytest.param(
            *("sklearn.cross_decomposition.PLSRegression", {}, "labels"),
            marks=pytest.mark.skipif(
                version("scikit-learn").startswith("1.6"), reason="its `y` was optional"
            ),
        ),
        ("sklearn.preprocessing.TargetEncoder", {}, "labels"),
    ],
)
def test_a_transformer_sees_what_it_declares(path, options, sees):
    assert adapt(load(path, ""), options, "").sees == sees


def test_new_sentences_reach_a_step_inside_the_folds_and_no_model_stores_the_old_ones(tmp_path):
    whole = messy(400).assign(y=lambda t: t.review.str.contains(r"\bword[1-5]\b").astype(int))
    project = Project.start(tmp_path, whole[["id", "review", "y"]][:340], test_rows=40)
    project.set(features={"base": {"steps": ["text_model"]}}, folds={"n": 2}).run()
    guesses = Workspace(project.root).predict(whole[340:].drop(columns="y")).y
    assert np.corrcoef(guesses, whole.y[340:])[0, 1] > 0.6
    assert (
        whole.review[0].encode() not in (project.root / "models/oof/linear/fitted.pkl").read_bytes()
    )


def test_dropping_a_column_drops_its_words_too():
    frame = FRAME.assign(**{"x (words)": "unknown"})
    step = StepRunner(STEPS.make(Call("drop", {"columns": "x"}), ""), "")
    assert list(step.fit(frame, Context(frozenset(), 60))) == ["id", "noise", "colour"]


def test_a_step_is_told_its_device(tmp_path):
    code = """
    import oofstack
    class OnGpu(oofstack.Step):
        devices = ["cuda"]
        def fit(self, frame, context): self.device = context.device
        def transform(self, rows): return {self.device: rows.x}
    """
    project = with_step(Project.start(tmp_path, table()), code, "competition.mine.OnGpu").run()
    assert "cuda" in pd.read_feather(project.root / "data/features/base/table.arrow")


def test_a_step_cannot_be_given_the_labels_as_a_table(tmp_path):
    step = {"competition.mine.step": {"tables": {"known": "train.csv"}}}
    project = with_step(Project.start(tmp_path, table()), "def step(rows, known): pass", step)
    assert "train.csv holds the held-out rows' labels" in refusal(project.run)


def test_state_on_a_steps_class_does_not_pass_between_folds(tmp_path):
    code = """
    import oofstack
    class Memory(oofstack.Step):
        sees = "labels"
        seen = {}
        def learn(self, rows, y): self.seen.update(zip(rows["id"], y))
        def transform(self, rows): return {"z": rows["id"].map(self.seen).fillna(0.5)}
    """
    project = Project.start(tmp_path, table(700, "random")).set(folds={"n": 3})
    assert with_step(project, code, "competition.mine.Memory").run().score < 0.57


def sorted_in_place(frame):
    frame.sort_values("x", inplace=True, ignore_index=True)
    return {"z": frame.x.cumsum()}


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (sorted_in_place, "the order"),
        (lambda frame: {"colour": frame.colour.map({})}, "blank in every"),
    ],
)
def test_a_step_that_spoils_its_rows_is_refused(function, words):
    with pytest.raises(UserError, match=words):
        through(function)
