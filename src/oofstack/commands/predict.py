"""Score new rows with the saved models."""

from pathlib import Path

from oofstack.data.reading import read_table
from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.workspace.destinations import write_result
from oofstack.workspace.paths import Paths
from oofstack.workspace.predictions import predict
from oofstack.workspace.store import Store


def run(paths: Paths, file: Path, out: Path, model: str | None, tables: Path | None) -> None:
    predictions = predict(Store(paths), read_table(file), model, tables)
    write_result(paths, out, predictions, file)
    print(f"{out}: {len(predictions):,} rows")
    say_if_out_of_date(paths)
