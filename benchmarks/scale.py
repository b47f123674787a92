"""Time, peak memory and held-out log loss of the defaults on large tables: scale.py [CASE ...]"""

import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from measure import keep_result, timed
from synthetic import write_competition, write_panel

from oofstack.problem.scores import logloss
from oofstack.workspace.params import dump_yaml, load_yaml

CASES = {
    "200k-rows": {"rows": 200_000, "test_rows": 100_000},
    "2m-rows": {"rows": 2_000_000, "test_rows": 100_000},
    "2m-rows-4-folds": {"rows": 2_000_000, "test_rows": 100_000},
    "2000-columns": {"rows": 20_000, "test_rows": 5_000, "columns": 2_000},
    "100-classes": {"rows": 20_000, "test_rows": 5_000, "classes": 100},
    "1m-levels": {"rows": 1_100_000, "test_rows": 100_000, "columns": 9, "levels": 1_000_000},
    "1m-test-rows": {"rows": 5_000, "test_rows": 1_000_000, "columns": 12},
}
PANELS = {
    "300k-panel": {"stores": 10, "items": 30, "days": 1000},
    "3m-panel": {"stores": 30, "items": 100, "days": 1000},
    "50k-series": {"stores": 100, "items": 500, "days": 60},
}


class PeakMemory(threading.Thread):
    """Over all child processes, with shared pages counted once (PSS)."""

    def __init__(self):
        super().__init__(daemon=True)
        self.peak, self.done = 0, threading.Event()

    def run(self):
        while not self.done.wait(0.5):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                self.peak = max(self.peak, sum(each.memory_full_info().pss for each in children))


def measure_forecast(case, folder):
    """The error is the mean absolute one."""
    answers, workspace = write_panel(folder / "data", **PANELS[case]), folder / "workspace"
    memory = PeakMemory()
    memory.start()
    seconds, _ = timed("oofstack", "init", workspace, "--data", folder / "data", "--metric", "mae")
    seconds += timed("dvc", "repro", cwd=workspace)[0]
    memory.done.set()
    error = abs(pd.read_csv(workspace / "reports/submission.csv").sales - answers).mean()
    figures = {"wall_s": round(seconds, 1), "peak_gb": round(memory.peak / 1e9, 2)}
    keep_result("panels", {"case": case}, **figures, mae=round(error, 4))


def measure(case, folder):
    answers, workspace = write_competition(folder / "data", **CASES[case]), folder / "workspace"
    memory = PeakMemory()
    memory.start()
    seconds, _ = timed(
        "oofstack", "init", workspace, "--data", folder / "data", "--metric", "logloss"
    )
    if case.endswith("4-folds"):  # As many as the defaults give 200,000 rows.
        params = load_yaml((workspace / "params.yaml").read_bytes())
        params["folds"]["n"] = 4
        (workspace / "params.yaml").write_text(dump_yaml(params))
    seconds += timed("dvc", "repro", cwd=workspace)[0]
    memory.done.set()
    guesses = pd.read_csv(workspace / "reports/submission.csv").iloc[:, 1:].to_numpy()
    figures = {"wall_s": round(seconds, 1), "peak_gb": round(memory.peak / 1e9, 2)}
    keep_result("scale", {"case": case}, **figures, logloss=round(logloss(answers, guesses), 5))


if __name__ == "__main__":
    for case in sys.argv[1:] or [*CASES, *PANELS]:
        with tempfile.TemporaryDirectory() as scratch:
            (measure_forecast if case in PANELS else measure)(case, Path(scratch))
