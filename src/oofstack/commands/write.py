"""Write any entry as a submission."""

from pathlib import Path

from oofstack.common.files import write_csv
from oofstack.common.formatting import figure
from oofstack.workspace.destinations import write_result
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import finish_of, submission_of


def run(paths: Paths, model: str, out: Path | None) -> None:
    store = Store(paths)
    finish = finish_of(store, model)
    submission = submission_of(store, finish)
    if out:
        write_result(paths, out, submission)
    else:
        out = paths.reports / f"submission-{model}.csv"
        write_csv(out, submission)
    print(f"{out}: CV {store.problem.metric.name} {figure(finish.cv_score)}")
