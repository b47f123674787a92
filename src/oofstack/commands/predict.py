"""Score new rows with the saved models."""

from pathlib import Path

from oofstack.common.errors import UserError
from oofstack.common.files import write_csv
from oofstack.data.reading import read_table
from oofstack.workspace.paths import Paths
from oofstack.workspace.predictions import predict
from oofstack.workspace.store import Store


def run(paths: Paths, file: Path, out: Path, model: str | None) -> None:
    if out.resolve() == file.resolve():
        raise UserError(f"--out would overwrite {file}.")
    predictions = predict(Store(paths), read_table(file), model)
    write_csv(out, predictions)
    print(f"{out}: {len(predictions):,} rows")
