"""Write any entry as a submission."""

from pathlib import Path

from oofstack.common.files import write_csv
from oofstack.common.formatting import figure
from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.workspace.destinations import write_result
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import submission_of, submitted_from


def run(paths: Paths, model: str, out: Path | None) -> None:
    store = Store(paths)
    submitted = submitted_from(store, model)
    submission = submission_of(store, submitted)
    if out:
        write_result(paths, out, submission)
    else:
        out = paths.reports / f"submission-{model}.csv"
        write_csv(out, submission)
    print(f"{out}: CV {store.problem.metric.name} {figure(submitted.cv_score)}")
    say_if_out_of_date(paths)
