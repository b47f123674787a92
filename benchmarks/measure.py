"""What the benchmarks share: timing a command, scoring a submission, keeping results."""

import csv
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

RESULTS = Path(__file__).parent / "results"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "PYTHONDONTWRITEBYTECODE": "",  # As after any install, and as the peers have it.
}


def timed(*command, cwd=None, env=ENVIRONMENT):
    """Run a command to its end; return wall and CPU seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def read_results(name):
    path = RESULTS / f"{name}.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def keep_result(name, key, **figures):
    """Store one row in results/NAME.csv, in place of any row with the same key."""
    key = {column: str(value) for column, value in key.items()}
    rows = [row for row in read_results(name) if not key.items() <= row.items()]
    rows.append(key | figures)
    with (RESULTS / f"{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[-1]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    print(*rows[-1].values(), flush=True)


def copy_of_titanic(folder):
    """A fresh clone of this repository, which is the Titanic workspace."""
    timed("git", "clone", Path(__file__).parents[1], folder / "clone")
    return folder / "clone"
