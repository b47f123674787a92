"""Run oofstack or a peer on competitions, and keep each error and time in results/scores.csv.

A peer that already has a result is not run again; oofstack always is.
"""

import argparse
import tempfile
from pathlib import Path

from measure import held_out_error, keep_result, metric_of, read_results, timed


def run_oofstack(system, competition, folder):
    effort = system.split(":")[1]
    data = ["--data", competition / "raw", "--metric", metric_of(competition)]
    init = timed("oofstack", "init", folder, *data, "--effort", effort)
    repro = timed("dvc", "repro", cwd=folder)
    return folder / "reports/submission.csv", init[0] + repro[0], init[1] + repro[1]


def run_peer(system, competition, folder, python):
    submission = folder / "submission.csv"
    script = Path(__file__).with_name("peers.py")
    return submission, *timed(python, script, system, competition, submission)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", help="oofstack:EFFORT, sklearn-stack or autogluon:PRESET:SECONDS")
    parser.add_argument("competitions", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--scorer", required=True, help="a script: FOLDER SUBMISSION -> error")
    parser.add_argument("--peer-python", help="the Python that has peers.txt installed")
    args = parser.parse_args()
    kept = {(row["competition"], row["system"]) for row in read_results("scores")}
    for competition in args.competitions:
        with tempfile.TemporaryDirectory() as scratch:
            if args.system.startswith("oofstack"):
                run = run_oofstack(args.system, competition, Path(scratch))
            elif (competition.name, args.system) in kept:
                continue
            else:
                run = run_peer(args.system, competition, Path(scratch), args.peer_python)
            submission, wall, cpu = run
            key = {"suite": competition.parent.name, "competition": competition.name}
            error = held_out_error(args.scorer, competition, submission)
            key["system"] = args.system
            keep_result("scores", key, error=error, wall_s=round(wall, 1), cpu_s=round(cpu, 1))


if __name__ == "__main__":
    main()
