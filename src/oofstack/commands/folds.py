"""Export the folds, so that predictions made elsewhere can use them."""

from pathlib import Path

from oofstack.common.files import write_csv
from oofstack.workspace.destinations import write_result
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store


def run(paths: Paths, out: Path | None) -> None:
    folds = Store(paths).fold_table()
    if out:
        write_result(paths, out, folds)
    else:
        out = paths.reports / "folds.csv"
        write_csv(out, folds)
    print(out)
