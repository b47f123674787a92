"""Run oofstack or a peer on competitions, and keep each error and time in results/scores.csv.

A peer that already has a result is not run again; oofstack always is. A competition with no
solution.csv has only a cross-validated error.
"""

import argparse
import json
import re
import tempfile
from importlib.util import find_spec
from pathlib import Path

from measure import keep_result, read_results, timed
from score import as_error, held_out_error, metric_of


def run_oofstack(system, competition, folder, folds):
    """Yields the defaults' result, and then that after `improve`. Its time includes theirs."""
    _, effort, *improving = system.split(":")
    metric = metric_of(competition)
    init = ["init", folder, "--data", competition / "raw", "--metric", metric, "--effort", effort]
    # Free text gets another model where the extra is installed.
    extra = "+embed" * (
        competition.parent.name == "text" and bool(find_spec("sentence_transformers"))
    )
    wall, cpu = timed("oofstack", *init, cwd=folder)
    if folds:
        params = folder / "params.yaml"
        params.write_text(re.sub(r"(?m)^  n: \d+.*", f"  n: {folds}", params.read_text()))
        extra += f"+{folds}folds"
    ours = f"oofstack:{effort}{extra}"
    stages = {ours: ["dvc", "repro"]}
    if improving:
        stages[f"{ours}:{improving[0]}"] = ["oofstack", "improve", "--timeout", *improving]
    for name, command in stages.items():
        spent = timed(*command, cwd=folder)
        wall, cpu = wall + spent[0], cpu + spent[1]
        score = json.loads((folder / "reports/metrics.json").read_text())["stack"]["score"]
        yield name, folder / "reports/submission.csv", wall, cpu, round(as_error(metric, score), 6)


def run_peer(system, competition, folder, python):
    submission = folder / "submission.csv"
    script = Path(__file__).with_name("peers.py")
    yield system, submission, *timed(python, script, system, competition, submission), None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "system", help="oofstack:EFFORT[:SECONDS], sklearn-stack or autogluon:PRESET:SECONDS"
    )
    parser.add_argument("competitions", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--folds", type=int, help="in place of the number that init chooses")
    parser.add_argument("--peer-python", help="the Python that has peers.txt installed")
    args = parser.parse_args()
    kept = {(row["competition"], row["system"]) for row in read_results("scores")}
    for competition in args.competitions:
        with tempfile.TemporaryDirectory() as scratch:
            if args.system.startswith("oofstack"):
                runs = run_oofstack(args.system, competition, Path(scratch), args.folds)
            elif (competition.name, args.system) in kept:
                continue
            else:
                runs = run_peer(args.system, competition, Path(scratch), args.peer_python)
            for system, submission, wall, cpu, cv_error in runs:
                is_scored = (competition / "solution.csv").exists()
                keep_result(
                    "scores",
                    {
                        "suite": competition.parent.name,
                        "competition": competition.name,
                        "system": system,
                    },
                    error=held_out_error(competition, submission) if is_scored else None,
                    wall_s=round(wall, 1),
                    cpu_s=round(cpu, 1),
                    cv_error=cv_error,
                )


if __name__ == "__main__":
    main()
