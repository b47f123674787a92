"""Export the folds, so that predictions made elsewhere can use them."""

from pathlib import Path

from oofstack.common.files import write_csv
from oofstack.workspace.paths import Paths
from oofstack.workspace.store import Store


def run(paths: Paths, out: Path | None) -> None:
    out = out or paths.reports / "folds.csv"
    write_csv(out, Store(paths).fold_table())
    print(out)
