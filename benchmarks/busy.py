"""A refit on all cores against a fold on one, while other processes keep the cores busy."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ENVIRONMENT, keep_result, timed
from synthetic import write_competition

from oofstack.workspace.params import dump_yaml, load_yaml

BOOSTERS = ("lightgbm", "xgboost")


def prepared(folder):
    write_competition(folder / "data", 20_000, 1_000)
    timed("oofstack", "init", folder / "work", "--data", folder / "data", "--metric", "auc")
    file = folder / "work/params.yaml"
    fixed = {"params": {"rounds": 200, "patience": 0}, "refit": True}
    settings = {
        "folds": {"n": 4},
        "features": {"base": {}},
        "models": {name: {"learner": name, **fixed} for name in BOOSTERS},
    }
    file.write_text(dump_yaml(load_yaml(file.read_bytes()) | settings))
    timed("dvc", "repro", "plan", cwd=file.parent)
    return file.parent


def seconds(workspace, model):
    """The last fold's, and the refit's."""
    timed("rm", "-rf", workspace / "models/.work")
    command = ["oofstack", "stage", "oof", model]
    said = subprocess.check_output(command, cwd=workspace, env=ENVIRONMENT, text=True)
    return [float(each) for each in re.findall(r"(?:fold|refit).*?  ([\d.]+) s", said)[-2:]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        workspace = prepared(Path(scratch))
        for count in (0, 1, 2 * os.cpu_count()):
            loop = [sys.executable, "-c", "while True: pass"]
            others = [subprocess.Popen(loop) for _ in range(count)]
            try:
                for model in BOOSTERS:
                    fold, refit = seconds(workspace, model)
                    keep_result("busy", {"model": model, "busy": count}, fold_s=fold, refit_s=refit)
            finally:
                for other in others:
                    other.kill()
