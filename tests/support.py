"""Small made-up competitions, and a workspace that tests can edit and run."""

import json
import os
import re
import subprocess
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

from oofstack.cli import main
from oofstack.learners import LEARNERS, find_learner
from oofstack.problem.folds import Folds, Structure
from oofstack.problem.metrics import find_metric
from oofstack.problem.problem import Problem
from oofstack.problem.task import Target, Task
from oofstack.workspace.params import dump_yaml, load_yaml

CHECKOUT = Path(__file__).parents[1]
LINEAR = {"learner": "linear", "features": "base"}
TREES = {"learner": "lightgbm", "features": "base", "params": {"rounds": 60, "learning_rate": 0.2}}


def learner_cases(is_wanted):
    """Those that need an extra are slow. TabICL needs weights too, which test_tabicl.py makes."""
    every = {name: find_learner(name, name)() for name in LEARNERS if name != "tabicl"}
    return [
        pytest.param(name, marks=[pytest.mark.slow] * bool(learner.extra))
        for name, learner in every.items()
        if is_wanted(name, learner) and not learner.needs_forecast
    ]


def table(rows=300, kind="binary", seed=0):
    """`y` follows `x`."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows).round(3)
    signal = x + 0.2 * random.normal(size=rows)
    y = {
        "binary": (signal > 0).astype(int),
        "multiclass": np.array(["low", "mid", "top"])[np.digitize(signal, [-0.5, 0.5])],
        "ordinal": 3 + np.digitize(signal, [-1, 0, 1]),
        "regression": (20 + 3 * signal).round(3),
        "random": random.integers(2, size=rows),
    }[kind]
    noise, colour = random.normal(size=rows).round(3), random.choice(["red", "green", "blue"], rows)
    return pd.DataFrame({"id": range(rows), "x": x, "noise": noise, "colour": colour, "y": y})


def regression_problem(y, groups=None):
    structure = Structure(groups)
    folds = Folds(structure.blocks(y, 5).splits(), len(y), structure)
    return Problem([Task(Target("y", "regression"), find_metric("rmse"))], [y], folds)


def write_files(folder, whole, test_rows=100, targets=("y",), **changes):
    """The last rows become test. A change is a function of a file's frame, or None to omit it."""
    test = whole.iloc[-test_rows:]
    frames = {
        "train": whole.iloc[:-test_rows],
        "test": test.drop(columns=list(targets)),
        "sample_submission": test[["id"]].assign(**dict.fromkeys(targets, 0)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        change = changes.get(name.partition("_")[0], lambda frame: frame)
        if change:
            change(frame.copy()).to_csv(folder / f"{name}.csv", index=False)
    return folder


def refusal(function, *arguments):
    """The message with which a command stops."""
    with pytest.raises(SystemExit) as stopped:
        function(*arguments)
    assert str(stopped.value).startswith("error: ")
    return str(stopped.value)


class Project:
    def __init__(self, root):
        self.root = root

    @classmethod
    def from_files(cls, folder, metric, *flags):
        root = folder.with_name(f"{folder.name} workspace")
        main(["init", str(root), "--data", str(folder), "--metric", metric, *flags])
        return cls(root)

    @classmethod
    def start(cls, tmp_path, whole, metric="auc", *flags, test_rows=100, targets=("y",), **changes):
        """With one quick model in place of the defaults."""
        folder = write_files(tmp_path / "data", whole, test_rows, targets, **changes)
        project = cls.from_files(folder, metric, *flags)
        return project.set(features={"base": {"steps": []}}, models={"linear": LINEAR})

    @property
    def params(self):
        return load_yaml((self.root / "params.yaml").read_bytes())

    def set(self, **sections):
        return self.write("params.yaml", dump_yaml(self.params | sections))

    def merge(self, **sections):
        return self.set(**{name: self.params.get(name, {}) | new for name, new in sections.items()})

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(dedent(text), "utf-8")
        return self

    def call(self, command, *arguments):
        main([command, "--workspace", str(self.root), *map(str, arguments)])

    def run(self, report=False):
        """Every stage, in this process: several times quicker than DVC, and nothing is cached."""
        for stage in ("check", "prepare", "folds"):
            self.call("stage", stage)
        for name in self.params["features"]:
            self.call("stage", "features", name)
        self.call("stage", "plan")
        for name in self.params["models"]:
            self.call("stage", "oof", name)
        for stage in ("stack", "submission", "report")[: 2 + report]:
            self.call("stage", stage)
        return self

    def sh(self, *command, fails=False, env=None):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.root,
            env=os.environ if env is None else env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def repro(self, *arguments):
        """Run the real DVC. Returns the models that trained."""
        output = self.sh("dvc", "repro", *arguments)
        return set(re.findall(r"Running stage 'oof@([\w-]+)'", output))

    def pair(self, name, folder="oof"):
        place = self.root / "models" / folder / name
        return [pd.read_parquet(place / f"{part}.parquet") for part in ("oof", "test")]

    def json(self, name):
        return json.loads((self.root / name).read_text())

    def csv(self, name="reports/submission.csv"):
        return pd.read_csv(self.root / name, dtype=str, keep_default_na=False)

    @property
    def score(self):
        return self.json("reports/metrics.json")["stack"]["score"]

    def score_of(self, model):
        return self.json("reports/metrics.json")["models"][model]
