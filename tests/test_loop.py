import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from support import LINEAR, TREES, Project, refusal, table

from oofstack import Workspace
from oofstack.common.pickles import read_pickle
from oofstack.training.job import best_round

SPY = """
import numpy as np
import oofstack

class Spy(oofstack.Learner):
    def fit(self, fold):
        self.shape = fold.fit.x.shape
    def predict(self, x):
        return x.mean(axis=1).clip(0, 1)
"""


def frame_of(x, y):
    return pd.DataFrame(x).add_prefix("f").assign(id=range(len(y)), y=y)


def fitted_learners(project, name, folder="oof"):
    fitted = read_pickle(project.root / "models" / folder / name / "fitted.pkl")
    return [pickle.loads(model).learner for model, _ in fitted.bags[0].members]


def test_the_pair_is_cross_val_predict_and_the_mean_of_the_fold_models(tmp_path):
    whole = table().drop(columns="colour")
    project = Project.start(tmp_path, whole).set(folds={"kind": "stratified", "n": 5, "seed": 42})
    project.set(models={"plain": {"learner": "sklearn.linear_model.LogisticRegression"}}).run()
    oof, test = project.pair("plain")
    x, y = whole[["x", "noise"]].to_numpy(), whole.y[:200]
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    expected = cross_val_predict(LogisticRegression(), x[:200], y, cv=folds, method="predict_proba")
    assert oof.y.to_numpy() == pytest.approx(expected[:, 1], abs=1e-6)
    models = [LogisticRegression().fit(x[fit], y[fit]) for fit, _ in folds.split(x[:200], y)]
    mean = np.mean([model.predict_proba(x[200:])[:, 1] for model in models], axis=0)
    assert test.y.to_numpy() == pytest.approx(mean, abs=1e-6)
    assert [*oof.id, *test.id] == list(whole.id)


def test_textbook_blending_on_iris(tmp_path):
    x, y = load_iris(return_X_y=True)
    order = np.concatenate(train_test_split(np.arange(100), test_size=20, random_state=1))
    whole = frame_of(x[order], y[order])
    project = Project.start(tmp_path, whole, "accuracy", "--folds", "holdout", test_rows=20)
    metas = {"blend": {"learner": "linear"}, "spy": {"learner": "competition.spy.Spy"}}
    project.write("src/competition/spy.py", SPY).set(
        models={name: {"learner": name} for name in ("svm", "random_forest", "knn")},
        stack={"models": metas, "submit": "blend"},
    ).run()
    assert [tuple(map(len, split)) for split in Workspace(project.root).folds] == [(56, 24)]
    assert [spy.shape for spy in fitted_learners(project, "spy", "stack")] == [(24, 3)]
    assert np.column_stack(
        [project.pair(name)[1].y for name in project.params["models"]]
    ).shape == (20, 3)
    assert list(project.csv().y.astype(int)) == list(whole.y[80:])


def test_textbook_stacking_shapes(tmp_path):
    whole = frame_of(*make_classification(10_000, 5, random_state=0))
    project = Project.start(tmp_path, whole, test_rows=2000).set(folds={"n": 5})
    project.write("src/competition/spy.py", SPY).merge(
        models={"spy": {"learner": "competition.spy.Spy"}}
    )
    assert [len(part) for part in project.run().pair("spy")] == [8000, 2000]
    assert [spy.shape for spy in fitted_learners(project, "spy")] == [(6400, 5)] * 5
    assert [len(rows) for _, rows in Workspace(project.root).folds] == [1600] * 5


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return x.x * float('nan')", "NaN"),
        ("raise KeyError('oops')", "broken.py, line 7): KeyError"),
    ],
)
def test_a_failing_model_is_named_with_its_fold(tmp_path, body, words):
    code = f"""
    import oofstack
    class Broken(oofstack.Learner):
        def fit(self, fold):
            pass
        def predict(self, x):
            {body}
    """
    project = Project.start(tmp_path, table()).write("src/competition/broken.py", code)
    message = refusal(project.merge(models={"bad": {"learner": "competition.broken.Broken"}}).run)
    assert "model 'bad', fold 1/" in message
    assert words in message


def test_each_fold_predicts_at_the_round_that_the_others_chose(tmp_path):
    project = Project.start(tmp_path, table()).set(models={"trees": TREES}).run()
    curves = [learner.curve for learner in fitted_learners(project, "trees")]
    others = [best_round(curves[:at] + curves[at + 1 :]) for at in range(len(curves))]
    expected = [min(chosen, len(curve)) for chosen, curve in zip(others, curves, strict=True)]
    assert project.json("models/oof/trees/manifest.json")["rounds"] == expected
    assert expected != [best_round([curve]) for curve in curves]


def test_seeds_are_averaged(tmp_path):
    project = Project.start(tmp_path, table()).set(folds={"n": 3})
    project.set(models={"one": TREES, "three": TREES | {"seeds": 3}}).run()
    assert len(fitted_learners(project, "three")) == 9
    assert 0 < (project.pair("one")[0].y - project.pair("three")[0].y).abs().mean() < 0.1


def test_progress_shows_fold_score_seconds_and_time_left(tmp_path, capsys):
    Project.start(tmp_path, table()).set(folds={"n": 3}, models={"mine": LINEAR}).run()
    line = next(line for line in capsys.readouterr().out.splitlines() if "fold 1/3" in line)
    assert line.startswith("mine  fold 1/3  auc 0.9")
    assert line.endswith("s left")
