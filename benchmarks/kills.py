"""Kill the Titanic pipeline at 30 random moments, and compare the end with an undisturbed run.

`make run` must recover by itself. Plain `dvc repro` may stop on a damaged record, and then one
`make run` must get it going again.
"""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ENVIRONMENT, copy_of_titanic, keep_result, timed

KILLS = 30
KILLS_PER_RUN = 10
COMMANDS = {"dvc": ["dvc", "repro"], "make": ["make", "run", "OOFSTACK=oofstack", "-o", "setup"]}
FINISHED_FOLD = re.compile(r"^(\w+  fold \d+)/\d+  accuracy", re.M)


def attempt(command, folder, seconds=None, how=signal.SIGKILL):
    """What the pipeline printed, and whether it was still running when its time was up."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, start_new_session=True, **pipes
    ) as run:
        try:
            output = run.communicate(timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, how)
            return run.communicate()[0], True
    if run.returncode and command == COMMANDS["dvc"]:
        mended, was_killed = attempt(COMMANDS["make"], folder, seconds, how)
        return output + mended, was_killed
    assert not run.returncode, output
    return output, False


def main(interface, scratch):
    command = COMMANDS[interface]
    calm = copy_of_titanic(scratch / "calm")
    timed(*command, cwd=calm)
    moments = random.Random(0)
    kills = runs = repeated = different = mended = 0
    while kills < KILLS:
        folder = copy_of_titanic(scratch / str(runs))
        printed = ""
        runs += 1
        for _ in range(min(KILLS_PER_RUN, KILLS - kills)):
            how = moments.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT])
            output, was_killed = attempt(command, folder, moments.uniform(0.6, 3.0), how)
            printed += output
            kills += was_killed
        printed += attempt(command, folder)[0]
        folds = FINISHED_FOLD.findall(printed)
        mended += printed.count(" is damaged")
        repeated += len(folds) - len(set(folds))
        submissions = {(each / "reports/submission.csv").read_bytes() for each in (calm, folder)}
        different += len(submissions) - 1
    keep_result(
        "kills",
        {"interface": interface},
        kills=kills,
        runs=runs,
        repeated_folds=repeated,
        different_submissions=different,
        locks_mended=mended,
    )


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
    for name in sys.argv[1:] or COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            main(name, Path(folder))
