"""Time everything that a user calls: interfaces.py many | COMPETITION_FOLDER ..."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from measure import ENVIRONMENT, keep_result, timed
from score import metric_of
from synthetic import write_competition

from oofstack import Workspace
from oofstack.workspace.editing import add_model
from oofstack.workspace.params import dump_yaml, load_yaml
from oofstack.workspace.paths import Paths

PAIRS, PAIR_ROWS = 100, 200_000
TRY = """
from oofstack import Workspace

Workspace().try_model({"learner": "random_forest", "params": {"n_estimators": 30}})"""


def stopwatch(name, folder):
    def time(what, *command, **options):
        seconds, _ = timed(*command, cwd=folder, **options)
        keep_result("interfaces", {"input": name, "what": what}, wall_s=round(seconds, 2))

    return time


def time_the_finished_pipeline(time):
    time("nothing to do", "dvc", "repro")
    time("run, nothing to do", "oofstack", "run")
    for command in ("plan", "leaderboard", "history", "finals", "folds", "submissions"):
        time(command, "oofstack", command)
    for stage in ("stack", "report"):
        time(f"stage {stage}", "oofstack", "stage", stage)


def time_submit(time, folder):
    """Against the tests' stand-in for Kaggle, on loopback."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from kaggle_stand_in import StandIn

    params = load_yaml((folder / "params.yaml").read_bytes())
    (folder / "params.yaml").write_text(dump_yaml(params | {"kaggle": {"competition": "demo"}}))
    timed("dvc", "repro", cwd=folder)
    with tempfile.TemporaryDirectory() as home, closing(StandIn(Path(home))) as server:
        time("submit", "oofstack", "submit", env=server.environment | {"PATH": ENVIRONMENT["PATH"]})


def competition(source, folder):
    time = stopwatch(source.name, folder)
    time("init", "oofstack", "init", ".", "--data", source / "raw", "--metric", metric_of(source))
    time("first run", "dvc", "repro")
    time_the_finished_pipeline(time)
    time("--help", "oofstack", "--help")
    test = next(folder.glob("data/raw/test*"))
    time("predict on test", "oofstack", "predict", test, "--out", "out.csv")
    entry = load_yaml((folder / "params.yaml").read_bytes())["models"]["lightgbm"]
    entry["params"]["random_state"] = 1
    add_model(Paths(folder), "extra", entry)
    time("add a model like `lightgbm`", "dvc", "repro")
    time("write", "oofstack", "write", "extra")
    time("history --restore", "oofstack", "history", "--restore", "1")
    time("bundle, without wheels", "oofstack", "bundle", "--out", "bundle", "--python")
    time("bundle", "oofstack", "bundle", "--out", "bundle")
    time("a bundle's predict.py", "python", "bundle/predict.py", test, "out.csv")
    time("try_model, a forest", "python", "-c", TRY)
    time("the same again, and keep", "python", "-c", f"{TRY}.keep('tried')")
    time("tune, 4 trials", "oofstack", "tune", "lightgbm", "--trials", "4")
    timed("dvc", "repro", cwd=folder)
    time("improve --timeout 60", "oofstack", "improve", "--timeout", "60")
    time_submit(time, folder)
    time("freeze", "oofstack", "freeze")


def many_pairs(folder):
    write_competition(folder / "data", PAIR_ROWS, PAIR_ROWS // 2, columns=12)
    workspace = folder / "workspace"
    timed("oofstack", "init", workspace, "--data", folder / "data", "--metric", "auc")
    params = load_yaml((workspace / "params.yaml").read_bytes())
    params["models"] = {f"m{n}": {"pair": f"data/external/m{n}"} for n in range(PAIRS)}
    timed("dvc", "repro", "prepare", cwd=workspace)
    y, random = Workspace(workspace).y, np.random.default_rng(0)
    shared = y - 0.5 + random.normal(size=len(y))
    for entry in params["models"].values():
        (workspace / entry["pair"]).mkdir()
        guess = 1 / (1 + np.exp(-shared - random.uniform(0.2, 1) * random.normal(size=len(y))))
        np.save(workspace / entry["pair"] / "oof.npy", guess)
        np.save(workspace / entry["pair"] / "test.npy", guess[: PAIR_ROWS // 2])
    (workspace / "params.yaml").write_text(dump_yaml(params))
    time = stopwatch(f"{PAIRS} pairs", workspace)
    time("first run", "dvc", "repro")
    time_the_finished_pipeline(time)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            if name == "many":
                many_pairs(Path(scratch))
            else:
                competition(Path(name).resolve(), Path(scratch))
