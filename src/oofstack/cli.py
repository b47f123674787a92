"""The `oofstack` command: its arguments, and how its errors reach the user."""

import argparse
import gc
import importlib
import io
import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from oofstack import __version__
from oofstack.common.errors import UserError
from oofstack.settings import sections
from oofstack.workspace.paths import Paths

STAGES = ("check", "prepare", "folds", "features", "plan", "oof", "stack", "submission", "report")
SECONDS_IN = {"s": 1, "m": 60, "h": 3600}
THREAD_SETTINGS = {
    # Parallel work is by folds. Idle BLAS threads would only compete with it.
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


def main(arguments: Sequence[str] | None = None) -> None:
    for variable, value in THREAD_SETTINGS.items():
        os.environ.setdefault(variable, value)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a pipe in its old code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    # Imports make many objects and no garbage, and every stage starts with them.
    gc.set_threshold(200_000, 20, 20)
    options = vars(_parser().parse_args(arguments))
    command = options.pop("command")
    workspace = options.pop("workspace", None)
    try:
        if workspace is not None:
            options["paths"] = Paths(workspace)
            options["paths"].use_own_code()
        importlib.import_module(f"oofstack.commands.{command}").run(**options)
    except (UserError, OSError, MemoryError) as error:
        if os.environ.get("OOFSTACK_TRACEBACK"):
            raise
        sys.exit(f"error: {str(error) or 'out of memory'}")
    except KeyboardInterrupt:
        print("\nInterrupted. Finished folds and trials are kept.", file=sys.stderr)
        sys.exit(130)
    if "triton" not in sys.modules:  # PyTorch's compiler would list what is left as leaks.
        gc.freeze()  # Collecting every object on the way out takes a tenth of a second.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "oofstack", description="Out-of-fold stacking for tabular competitions."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about)
        if name != "init":
            added.add_argument(
                "--workspace", default=".", metavar="DIR", help="default: this folder"
            )
        return added

    _init_arguments(command("init", "make a workspace from a competition's files"))
    command("run", "bring the pipeline up to date, going on past a failing model")
    command("plan", "say what the next run would train, why, and for how long")
    command("leaderboard", "show every model's score")
    freeze = command("freeze", "keep trained models as they are, through edits and upgrades")
    freeze.add_argument("models", nargs="*", metavar="MODEL", help="default: all that have a pair")
    _tune_arguments(command("tune", "tune one base model, and add the result to params.yaml"))

    improve = command("improve", "search for models that help the stack, and add them")
    improve.add_argument(
        "--timeout",
        type=_seconds,
        default=600,
        metavar="S",
        help="seconds in all, or such as 5m or 1h (default: 600)",
    )

    submit = command("submit", "upload the submission to Kaggle, and wait for its score")
    submit.add_argument("-m", "--message", default="")
    submit.add_argument("--model", help="upload this entry in place of the chosen one")
    submit.add_argument("--again", action="store_true", help="send a file that was sent before")
    command("submissions", "list past submissions, and fill in late scores")

    write = command("write", "write any model or meta-model as a submission")
    write.add_argument("model")
    write.add_argument("--out", type=Path, help="default: reports/submission-MODEL.csv")

    predict = command("predict", "score new rows with the saved models")
    predict.add_argument("file", type=Path)
    predict.add_argument("--out", type=Path, required=True)
    predict.add_argument("--model", help="use this entry in place of the chosen one")
    predict.add_argument(
        "--tables", type=Path, metavar="FOLDER", help="newer side tables, under the same names"
    )

    history = command("history", "list every run, or go back to one")
    history.add_argument("--restore", type=_positive, metavar="RUN", help="it trains nothing")

    finals = command("finals", "pick and write the two final submissions")
    finals.add_argument(
        "--private",
        type=_share,
        default=0.7,
        metavar="SHARE",
        help="of test, in the private leaderboard, such as 80%% (default: 70%%)",
    )

    bundle = command("bundle", "write all that an offline Kaggle notebook needs")
    bundle.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    bundle.add_argument("--model", help="use this entry in place of the chosen one")
    bundle.add_argument(
        "--python",
        dest="pythons",
        nargs="*",
        metavar="3.N",
        help="fetch packages for these, or for none (default: Kaggle's and this one)",
    )

    folds = command("folds", "export the folds as CSV")
    folds.add_argument("--out", type=Path, help="default: reports/folds.csv")

    stage = command("stage", "run one stage, as dvc.yaml does")
    stage.add_argument("stage", choices=[*STAGES, "attempt"])
    stage.add_argument("name", nargs="?")
    return parser


def _init_arguments(init: argparse.ArgumentParser) -> None:
    init.add_argument("directory", type=Path)
    init.add_argument("--data", type=Path, metavar="FOLDER_OR_ZIP")
    init.add_argument("--metric", metavar="NAME")
    init.add_argument(
        "--kaggle", metavar="SLUG", help="download the data, and take the metric from Kaggle"
    )
    init.add_argument("--effort", choices=("quick", "normal", "thorough"), default="normal")
    found = init.add_argument_group("in place of what init would work out")
    for role in ("train", "test", "sample", "labels"):
        found.add_argument(f"--{role}", metavar="FILE")
    found.add_argument("--id", metavar="COLUMN")
    found.add_argument("--target", nargs="+", action="extend", metavar="COLUMN")
    found.add_argument("--task", choices=get_args(sections.Kind))
    found.add_argument("--shape", choices=get_args(sections.Shape), help="the submission's columns")
    found.add_argument(
        "--classes", nargs="+", metavar="LABEL", help="from lowest to highest, or positive last"
    )
    found.add_argument("--withhold", nargs="+", metavar="COLUMN", help="columns that no model sees")
    found.add_argument("--decimal", choices=(".", ","), metavar=".|,")
    found.add_argument("--dayfirst", type=_truth, nargs="?", const=True, metavar="true|false")
    found.add_argument("--folds", dest="kind", choices=get_args(sections.FoldKind))
    found.add_argument("--group", metavar="COLUMN", help="keep its groups within one fold")
    found.add_argument("--time", nargs="+", metavar="COLUMN", help="split forward in time by it")
    found.add_argument(
        "--series", nargs="*", metavar="COLUMN", help="a forecast's keys, if it has any"
    )
    found.add_argument("--frequency", metavar="PERIOD", help="such as day, month or '15 minutes'")
    found.add_argument("--horizon", type=_positive, metavar="N", help="periods in a fold")
    found.add_argument("--gap", type=int, metavar="N", help="periods skipped before a fold")
    found.add_argument("--seasons", type=_positive, nargs="*", metavar="N", help="in periods")
    found.add_argument("--country", metavar="NAME", help="whose holidays a forecast knows")
    found.add_argument("--weight", metavar="COLUMN", help="how much a row counts in the metric")
    found.add_argument(
        "--weights", type=_weights, metavar="VALUE=N,...", help="in place of that column's values"
    )
    found.add_argument("--fold-column", dest="column", metavar="COLUMN", help="your own folds")


def _tune_arguments(tune: argparse.ArgumentParser) -> None:
    tune.add_argument("model")
    tune.add_argument(
        "--trials", type=_positive, metavar="N", help="the study's total (default: 50)"
    )
    tune.add_argument(
        "--timeout", type=float, metavar="S", help="start no trial after so many seconds"
    )
    tune.add_argument(
        "--for",
        dest="goal",
        choices=("model", "stack"),
        default="stack",
        help="whose score a trial gets (default: stack)",
    )
    tune.add_argument("--seed", type=_positive, default=1, help="another seed starts another study")
    tune.add_argument(
        "--keep", type=_positive, metavar="K", help="add the K trials that most help the stack"
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _seconds(text: str) -> float:
    number, unit = (text[:-1], text[-1]) if text.endswith(tuple(SECONDS_IN)) else (text, "s")
    with suppress(ValueError):
        if 0 < float(number) < math.inf:
            return float(number) * SECONDS_IN[unit]
    raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 5m or 1h")


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text.removesuffix("%"))
        share /= 100 if text.endswith("%") or share > 1 else 1
        if 0 < share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 80% or 0.8")


def _weights(text: str) -> dict[str, float]:
    with suppress(ValueError):
        return {value: float(n) for value, n in (each.rsplit("=", 1) for each in text.split(","))}
    raise argparse.ArgumentTypeError(f"{text!r} is not like true=5, or high=2,low=0.5")


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() == "true"
