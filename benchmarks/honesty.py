"""What the defaults claim on random labels, where the truth is an AUC of 0.5."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import keep_result, timed

SEEDS = 12


def noise(seed, repeats):
    """1,000 training rows and 200 test rows. Each person has `repeats` identical ones."""
    random, people = np.random.default_rng(seed), 1200 // repeats
    frame = pd.DataFrame(random.normal(size=(people, 8)).round(3)).add_prefix("x")
    frame["level"] = [f"level {level}" for level in random.integers(300, size=people)]
    frame["y"] = random.integers(2, size=people)
    frame = frame.loc[frame.index.repeat(repeats)].assign(id=range(1200))
    return frame.assign(person=frame.index) if repeats > 1 else frame


def claimed(frame, folder):
    frame[:1000].to_csv(folder / "train.csv", index=False)
    frame[1000:].drop(columns="y").to_csv(folder / "test.csv", index=False)
    flags = ["--group", "person"] if "person" in frame else []
    timed("oofstack", "init", folder / "run", "--data", folder, "--metric", "auc", *flags)
    timed("dvc", "repro", "stack", cwd=folder / "run")
    return json.loads((folder / "run/reports/metrics.json").read_text())["stack"]["score"]


if __name__ == "__main__":
    for case, repeats in {"300 levels": 1, "groups of 4": 4}.items():
        scores = []
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as scratch:
                scores.append(claimed(noise(seed, repeats), Path(scratch)))
        mean, error = np.mean(scores), np.std(scores, ddof=1) / SEEDS**0.5
        keep_result("honesty", {"case": case}, auc=round(mean, 4), standard_error=round(error, 4))
