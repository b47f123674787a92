"""What the defaults claim on random labels, where the truth is an AUC of 0.5."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import ENVIRONMENT, keep_result, timed

SEEDS = 12
TUNE = ["tune", "lightgbm", "--trials", "50", "--for"]


def noise(seed, repeats):
    """1,000 training rows and 200 test rows. Each person has `repeats` identical ones."""
    random, people = np.random.default_rng(seed), 1200 // repeats
    frame = pd.DataFrame(random.normal(size=(people, 8)).round(3)).add_prefix("x")
    frame["level"] = [f"level {level}" for level in random.integers(300, size=people)]
    frame["y"] = random.integers(2, size=people)
    frame = frame.loc[frame.index.repeat(repeats)].assign(id=range(1200))
    return frame.assign(person=frame.index) if repeats > 1 else frame


def claimed(frame, folder, commands):
    """The stack's score, and how many gains were called more than noise."""
    frame[:1000].to_csv(folder / "train.csv", index=False)
    frame[1000:].drop(columns="y").to_csv(folder / "test.csv", index=False)
    flags = ["--group", "person"] if "person" in frame else []
    timed("oofstack", "init", folder / "run", "--data", folder, "--metric", "auc", *flags)
    said = [
        subprocess.check_output(["oofstack", *each], cwd=folder / "run", env=ENVIRONMENT, text=True)
        for each in commands
    ]
    score = json.loads((folder / "run/reports/metrics.json").read_text())["stack"]["score"]
    return score, "".join(said).count("better, more than noise")


CASES = {
    "300 levels": (1, [["run"]]),
    "groups of 4": (4, [["run"]]),
    "50 trials for the stack": (1, [["run"], [*TUNE, "stack"], ["run"]]),
    "50 trials for the model": (1, [["run"], [*TUNE, "model"], ["run"]]),
    "improve": (1, [["run"], ["improve", "--timeout", "30"]]),
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        repeats, commands = CASES[case]
        results = []
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as scratch:
                results.append(claimed(noise(seed, repeats), Path(scratch), commands))
            print(case, seed, *results[-1], flush=True)
        scores, gains = zip(*results, strict=True)
        keep_result(
            "honesty",
            {"case": case},
            auc=round(np.mean(scores), 4),
            standard_error=round(np.std(scores, ddof=1) / SEEDS**0.5, 4),
            gains_beyond_noise=sum(gains),
        )
