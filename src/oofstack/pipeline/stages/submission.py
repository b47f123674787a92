"""Write the chosen model's test predictions in the sample's shape and order."""

from oofstack.common.files import write_csv
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import submission_of, submitted_from


def run(paths: Paths) -> None:
    store = Store(paths)
    submitted = submitted_from(store)
    submission = submission_of(store, submitted)
    write_csv(paths.submission, submission)
    print(f"{paths.relative(paths.submission)}: {len(submission):,} rows from {submitted.model}")
