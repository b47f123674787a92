"""Training an idea in a process of its own, since a notebook's cannot safely fork its workers."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from oofstack.common.errors import UserError
from oofstack.common.files import digest, link_or_copy, write_bytes
from oofstack.common.live import CHANNEL
from oofstack.pipeline.checks import check_settings
from oofstack.pipeline.display import PlainDisplay
from oofstack.pipeline.processes import follow
from oofstack.pipeline.specs import Specs
from oofstack.pipeline.stages.attempt import NAME
from oofstack.settings.sections import Settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import read_summary
from oofstack.workspace.user_code import user_files

MOST_KEPT = 20


@contextmanager
def with_code(paths: Paths, files: Mapping[str, str]) -> Iterator[Paths]:
    """The workspace as it would be with these files under src."""
    with TemporaryDirectory(dir=paths.work, prefix=".idea") as scratch:
        src = Path(scratch, "src")
        for file in user_files(paths.src):
            (src / file.relative_to(paths.src)).parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(file, src / file.relative_to(paths.src))
        for name, text in files.items():
            write_bytes(src / name, text.encode())
        try:
            yield Paths(paths.root, src)
        finally:
            paths.use_own_code()


def folder_for(paths: Paths, settings: Settings) -> Path:
    """Named by all that the result depends on, so that a cell that runs again trains nothing."""
    check_settings(paths, settings)
    specs = Specs(paths, settings)
    inputs = {"data.yaml": specs.data(), "folds.yaml": specs.folds()}
    if any(Spec.read(paths.built(paths.specs / file)) != spec for file, spec in inputs.items()):
        raise UserError("the data or the folds are out of date. Run `dvc repro`.")
    store = Store(paths)
    if NAME in settings.models:
        made_of = specs.model(NAME).text
    else:
        made_of = specs.stack().text + repr(read_summary(paths)["pairs"])
    return paths.work / "attempts" / digest(made_of + store.digest + store.fingerprint)


def train(paths: Paths, settings: Settings, folder: Path) -> None:
    """`paths` come from `with_code`."""
    scratch = paths.src.parent
    write_bytes(scratch / "spec.yaml", Spec(settings).text.encode())
    command = [sys.executable, "-m", "oofstack", "stage", "attempt", scratch.name]
    errors: list[str] = []
    shown = PlainDisplay()

    def take(line: str) -> None:
        (errors.append if errors or line.startswith("error: ") else shown.take)(line)

    channel = scratch / "stages.log"
    if follow(command, paths.root, {CHANNEL: str(channel)}, channel, take):
        raise UserError("\n".join(errors).removeprefix("error: ") or "its process died.")
    folder.parent.mkdir(exist_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    (scratch / "result").rename(folder)
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-MOST_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
