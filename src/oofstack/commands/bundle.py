"""Write all that an offline Kaggle notebook needs."""

from pathlib import Path

from oofstack.bundle.packages import usual_pythons
from oofstack.bundle.writing import write_bundle
from oofstack.common.errors import listing
from oofstack.pipeline.pending import say_if_out_of_date
from oofstack.workspace.paths import Paths


def run(paths: Paths, out: Path, model: str | None, pythons: list[str] | None) -> None:
    pythons = usual_pythons() if pythons is None else pythons
    contents = write_bundle(paths, out, model, pythons)
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    print(f"{out}: {size / 1e6:,.0f} MB, with the models {listing(contents.models)}")
    held = {
        "packages for Python": pythons,
        "side tables": sorted(contents.tables),
        "pretrained weights": sorted(contents.pretrained),
    }
    for what, names in held.items():
        if names:
            print(f"  {what}: {', '.join(names)}")
    if contents.needs_training_rows:
        print("  train's rows without their labels, since a function of yours sees them")
    print(
        f"Upload the folder as a private data set. Import {out / 'notebook.ipynb'}, "
        "add that data set and the competition's data to it, and submit it."
    )
    say_if_out_of_date(paths)
