"""Make format-1.tar.xz: two small workspaces as release 0.1.0 wrote them, and its cookbook.

Usage: python make_archive.py CLONE_AT_3ae0696 BIN_FOLDER_OF_ITS_INSTALL

The models are pickles, so make it again when requirements.lock moves to libraries that cannot
open them.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

sys.path.insert(0, str(Path(__file__).parents[1]))
from kaggle_stand_in import StandIn

CODE = """
import numpy as np
import oofstack


def relative(frame, by):
    return {"relative": frame["x"] - frame.groupby(by)["x"].transform("mean")}


def without_noise(frame):
    return frame.drop(columns="noise")


def looked_up(frame, shops):
    return {"floor": frame["shop"].map(shops.set_index("shop")["floor"])}


def rate(fit, y, rows):
    return {"rate": rows["colour"].map(y.groupby(fit["colour"]).mean())}


def favour(rows, y):
    return 1 + (rows["x"] > 0)


def shrunk(predictions, rows, by):
    return predictions * by


class Slope(oofstack.Learner):
    defaults = {"slope": 0.1}

    def fit(self, fold):
        self.mean = fold.fit.y.mean()

    def predict(self, x):
        return self.mean + self.params["slope"] * np.tanh(x["x"])
"""
FEATURES = """
base: {steps: [auto]}
rich: {from: base, steps: [target_encode, {target_encode: {columns: [colour, [colour, shop]]}},
  arithmetic, group_by, nearby, text_model]}
own: {steps: [{competition.mine.relative: {by: colour}}, competition.mine.without_noise,
  {competition.mine.looked_up: {tables: {shops: shops.csv}}},
  {sklearn.decomposition.PCA: {columns: [lat, lon], n_components: 1}},
  {drop: {columns: [review, cabin]}}, competition.mine.rate,
  {sklearn.feature_selection.SelectKBest: {columns: [x, lat], k: 1}},
  {competition.mine.relative: {by: shop}}]}
few: {steps: [{keep: {columns: [x, colour, lat]}}]}
"""
MODELS = """
lightgbm: {learner: lightgbm, features: rich, params: {rounds: 8}}
xgboost: {learner: xgboost, params: {rounds: 8}, seeds: 2}
catboost: {learner: catboost, params: {rounds: 8, depth: 2}, refit: true}
forest: {learner: random_forest, features: own, params: {n_estimators: 3}}
extra: {learner: extra_trees, features: few, params: {n_estimators: 3}}
linear: {learner: linear, features: rich, post: [calibrate, {average_within: {key: id}}]}
svm: {learner: svm, features: few}
knn: {learner: knn, features: few, post: [{competition.mine.shrunk: {by: 0.99}}]}
mlp: {learner: mlp, features: few, params: {hidden_layer_sizes: [4]}}
network: {learner: network, features: few, params: {layers: [4], rounds: 4}}
slope: {learner: competition.mine.Slope, features: few, search: {slope: {low: 0.0, high: 0.4}}}
careful: {learner: linear, features: own, fit: [{append: {table: original.csv, weight: 0.5}},
  {drop_outliers: {column: x, above: 2}}, {weigh: {column: lat}}, competition.mine.favour,
  {pseudo_label: {model: slope, confidence: 0.6}}]}
residual: {learner: lightgbm, features: few, params: {rounds: 4}, fit: [{start_from: {model: svm}}]}
ana: {pair: data/external/ana}
"""
OWN_MODELS = {
    "f1": """
logistic: {learner: logistic, features: few}
tree: {learner: sklearn.tree.DecisionTreeClassifier, features: few, params: {max_depth: 2}}
""",
    "rmse": """
logs: {learner: linear, features: few, fit: [{transform_target: {to: log1p}}],
  post: [{round: {to: seen}}]}
tree: {learner: sklearn.tree.DecisionTreeRegressor, features: few, params: {max_depth: 2}}
""",
}
STACK = """
models:
  weighted: {learner: weighted, inputs: &trained [lightgbm, xgboost, catboost, forest, extra, "l*",
    svm, knn, mlp, network, slope, careful, residual, tree]}
  greedy: {learner: greedy, inputs: *trained}
  trees: {learner: lightgbm, inputs: [svm, linear], features: own, params: {rounds: 8}}
  ridge: {learner: linear, inputs: [svm, knn], features: few}
  with_ana: {learner: mean}
  top: {learner: mean, inputs: [weighted, greedy, trees, ridge]}
post: [{clip: {low: 0.01, high: 99}}]
submit: top
"""


def table(rows, metric, seed):
    random = np.random.default_rng(seed)
    words = [f"word{number}" for number in range(12)]
    frame = pd.DataFrame(
        {
            "id": range(rows),
            "x": random.normal(size=rows).round(3),
            "noise": random.normal(size=rows).round(3),
            "colour": random.choice(["red", "green", "blue"], rows),
            "when": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(60, size=rows), "D"),
            "cabin": [f"{random.choice(list('AB'))}/{random.integers(90)}" for _ in range(rows)],
            "review": [" ".join(random.choice(words, 6)) for _ in range(rows)],
            "shop": random.choice(np.arange(11_111, 99_999, 7_777), rows),
            "lat": random.uniform(40, 41, rows).round(3),
            "lon": random.uniform(3, 4, rows).round(3),
            "a": np.where(random.random(rows) < 0.2, np.nan, 1.0),
            "size": np.where(random.random(rows) < 0.15, "unknown", random.integers(30, size=rows)),
            "b": np.where(random.random(rows) < 0.2, None, "b"),
        }
    )
    signal = frame.x + 3 * (frame.lat - 40.5) * frame.noise + 0.5 * random.normal(size=rows)
    y = (signal > 0.7).astype(int) if metric == "f1" else (20 + 3 * signal).round(2)
    return frame.assign(y=y)


def make_workspace(root, metric, environment):
    def run(*command, cwd=root):
        subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.DEVNULL)

    whole, data = table(260, metric, 0), root.with_name(f"{metric}-download")
    data.mkdir()
    whole[:200].to_csv(data / "train.csv", index=False)
    whole[200:].drop(columns="y").to_csv(data / "test.csv", index=False)
    whole[200:][["id"]].assign(y=0).to_csv(data / "sample_submission.csv", index=False)
    table(30, metric, 1).drop(columns="id").to_csv(data / "original.csv", index=False)
    shops = whole[["shop"]].drop_duplicates()
    shops.assign(floor=shops.shop % 7).to_csv(data / "shops.csv", index=False)
    run("oofstack", "init", root, "--data", data, "--metric", metric, cwd=data)

    (root / "src/competition/mine.py").write_text(CODE)
    (root / "data/external/ana").mkdir()
    guess = 1 / (1 + np.exp(1 - whole.x)) if metric == "f1" else 20 + 2 * whole.x
    for name, rows in (("oof", slice(200)), ("test", slice(200, None))):
        frame = whole[["id"]].assign(y=guess.round(4))[rows]
        frame.to_csv(root / f"data/external/ana/{name}.csv", index=False)
    yaml = YAML(typ="safe")
    params = yaml.load(root / "params.yaml") | {
        "folds": {"n": 2},
        "features": yaml.load(FEATURES),
        "models": yaml.load(MODELS + OWN_MODELS[metric]),
        "stack": json.loads(json.dumps(yaml.load(STACK))),
        "kaggle": {"competition": "demo", "wait": 5},
    }
    YAML().dump(params, root / "params.yaml")
    run("oofstack", "tune", "slope", "--trials", "4", "--for", "model")
    run("make", "submit", "MESSAGE=first")
    for name in yaml.load(root / "params.yaml")["models"].keys() - {"ana"}:
        out = root.with_name(f"{metric}-predictions") / f"{name}.csv"
        run("oofstack", "predict", "data/raw/test.csv", "--model", name, "--out", out)
    shutil.rmtree(data)


def slim(root, installed):
    """Without the report, which holds all of plotly.js, and without this machine's paths."""
    for file in root.rglob("*"):
        if file.is_file() and file.stat().st_size > 2**20:
            file.unlink()
    for folder in [root / ".git", root / ".dvc/tmp", *root.rglob("__pycache__")]:
        shutil.rmtree(folder)
    makefile = root / "Makefile"
    makefile.write_text(makefile.read_text().replace(installed, "/opt/released/bin"))


def main(clone, installed):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "released")
        folder.mkdir()
        kaggle = StandIn(scratch)
        path = os.pathsep.join([installed, os.environ["PATH"]])
        for metric in OWN_MODELS:
            kaggle.submissions.clear()
            make_workspace(folder / metric, metric, kaggle.environment | {"PATH": path})
            slim(folder / metric, installed)
        kaggle.close()
        shutil.copy(Path(clone, "docs/cookbook.md"), folder)
        with tarfile.open(Path(__file__).with_name("format-1.tar.xz"), "w:xz") as archive:
            archive.add(folder, ".")


if __name__ == "__main__":
    main(*sys.argv[1:])
