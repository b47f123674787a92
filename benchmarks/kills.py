"""Kill the Titanic pipeline at 30 random moments, and compare the end with an undisturbed run."""

import os
import random
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from measure import ENVIRONMENT, copy_of_titanic, keep_result, timed

RUNS, KILLS_PER_RUN = 3, 10
FINISHED_FOLD = re.compile(r"^(\w+  fold \d+)/\d+  accuracy", re.M)


def repro(folder, seconds=None, how=signal.SIGKILL):
    """What the pipeline printed, and whether it was still running when its time was up."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = ["oofstack", "run"]
    with subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, start_new_session=True, **pipes
    ) as run:
        try:
            output = run.communicate(timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, how)
            return run.communicate()[0], True
    assert run.returncode == 0, output
    return output, False


def main(scratch):
    calm = copy_of_titanic(scratch / "calm")
    timed("dvc", "repro", cwd=calm)
    moments, kills, runs, repeated, different, damaged = random.Random(0), 0, 0, 0, 0, 0
    while kills < RUNS * KILLS_PER_RUN:
        folder, printed, runs = copy_of_titanic(scratch / str(runs)), "", runs + 1
        for _ in range(KILLS_PER_RUN):
            how = moments.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT])
            output, was_killed = repro(folder, moments.uniform(0.6, 3.0), how)
            printed, kills = printed + output, kills + was_killed
        printed += repro(folder)[0]
        folds, damaged = FINISHED_FOLD.findall(printed), damaged + printed.count("is damaged")
        repeated += len(folds) - len(set(folds))
        different += (
            len({(each / "reports/submission.csv").read_bytes() for each in (calm, folder)}) - 1
        )
    counts = {
        "kills": kills,
        "runs": runs,
        "repeated_folds": repeated,
        "different_submissions": different,
        "damaged_locks": damaged,
    }
    keep_result("kills", {"input": "titanic"}, **counts)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
