"""Putting the workspace as it was after an earlier run. Git has the inputs, and DVC the results."""

from collections.abc import Collection
from pathlib import PurePosixPath

from oofstack.common.errors import UserError, listing
from oofstack.common.files import write_bytes
from oofstack.ensemble.outside_pair import NAMES
from oofstack.history.git import Blobs
from oofstack.history.runs import RESULTS, Run, RunLog
from oofstack.pipeline.display import PlainDisplay
from oofstack.pipeline.dvc import pipeline_turn, run_dvc
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.stored_models import differs


class _Silent(PlainDisplay):
    def say(self, text: str) -> None:
        """Nothing that these stages say is news."""


def go_back(paths: Paths, number: int) -> Run:
    history = RunLog(paths)
    runs = {run.number: run for run in history.runs()}
    if number not in runs:
        raise UserError(f"there is no run {number}. `oofstack history` lists {len(runs)}.")
    run = runs[number]
    if other := [name for name, was in run.raw.items() if differs(paths.root / name, was)]:
        raise UserError(
            f"run {number} was made from another {listing(other)}, and the history does not keep "
            "the competition's files. Put them back first. Nothing was changed."
        )
    with pipeline_turn(paths):
        _restore_files(history, history.git.blobs(run.commit))
        if run.result:
            _restore_results(paths)
            history.move_to(run)
            for file in paths.reports.glob("final-[12].csv"):  # They are another run's.
                file.unlink()
    return run


def _restore_files(history: RunLog, wanted: Blobs) -> None:
    paths = history.paths
    rivals = _other_files_of_pairs(paths, wanted)
    last = history.current()
    as_run = history.git.blobs(last.commit) if last else {}
    present = history.git.store({*wanted, *rivals, *as_run} - {*RESULTS})
    at_risk = {
        (n, blob) for n, blob in present.items() if n in rivals or wanted.get(n, blob) != blob
    }
    for run in reversed(history.runs()):
        if at_risk:
            at_risk -= history.git.blobs(run.commit).items()
    if at_risk:
        kept = history.add(present, last.raw if last else {}, sorted(name for name, _ in at_risk))
        print(f"Your edits since the last run are kept, as number {kept.number}.")
    for name in rivals:
        (paths.root / name).unlink()
    for name, blob in wanted.items():
        if present.get(name) != blob:
            write_bytes(paths.root / name, history.git.content(blob))


def _other_files_of_pairs(paths: Paths, wanted: Collection[str]) -> list[str]:
    """A pair's folder must not have a second `oof` or `test` file, such as in another format."""

    def role(name: str) -> tuple[PurePosixPath, str | None]:
        file = PurePosixPath(name)
        parts = (
            part for part, words in NAMES.items() if any(w in file.name.lower() for w in words)
        )
        return file.parent, next(parts, None)

    roles = {role(name) for name in wanted if name.startswith("data/external/")}
    present = (paths.relative(file) for file in paths.external.rglob("*") if file.is_file())
    return [
        name for name in present if name not in wanted and role(name) in roles and role(name)[1]
    ]


def _restore_results(paths: Paths) -> None:
    """Each stage is named and run alone, so that none that trains can be reached."""
    paths.use_own_code()
    settings = read_settings(paths)
    cached = ["check", "plan", *(f"oof@{name}" for name in settings.models), "stack"]
    tables = ["prepare", "folds", *(f"features@{name}" for name in settings.features)]
    try:
        run_dvc(paths, _Silent(), "checkout", "--force", *cached)
    except UserError as error:
        raise UserError(
            "the settings and the code are back, but DVC's cache no longer has all of the results. "
            "`make run` trains what is missing."
        ) from error
    run_dvc(paths, _Silent(), "repro", "--single-item", *tables, "submission", "report")
