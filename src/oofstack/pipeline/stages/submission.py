"""Write the chosen model's test predictions in the sample's shape and order."""

from oofstack.common.files import write_csv
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import finish_of, submission_of


def run(paths: Paths) -> None:
    store = Store(paths)
    finish = finish_of(store)
    submission = submission_of(store, finish)
    write_csv(paths.submission, submission)
    print(f"{paths.relative(paths.submission)}: {len(submission):,} rows from {finish.model}")
