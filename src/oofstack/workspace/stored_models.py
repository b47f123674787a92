"""Opening what a stage stored, under the user's code as it was then."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any

from oofstack.common import pickles
from oofstack.common.errors import UserError
from oofstack.common.files import remembered_digest
from oofstack.problem.pair import read_manifest
from oofstack.workspace import migration
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import CODE
from oofstack.workspace.spec import Spec
from oofstack.workspace.user_code import use_code


@contextmanager
def stored_code(paths: Paths, stage: Path) -> Iterator[None]:
    """`stage` is a base model's folder, or the stack's."""
    spec = Spec.read(paths.built(stage / "spec.yaml"))
    edited = [name for name, was in spec.code.items() if differs(paths.root / name, was)]
    if not edited:
        yield
        return
    home = code_home(paths, stage, spec)
    with ExitStack() as stack:
        # The code may open its data files by their path in the workspace.
        if not all(name.endswith(".py") for name in edited):
            stack.enter_context(chdir(home))
        use_code(home / "src")
        stack.callback(paths.use_own_code)
        yield


def code_home(paths: Paths, stage: Path, spec: Spec) -> Path:
    return stage / CODE if (stage / CODE).exists() else migration.code_home(paths, stage, spec.code)


def differs(file: Path, digest: str) -> bool:
    return not file.is_file() or remembered_digest(file) != digest


def newer_tables(paths: Paths, spec: Spec) -> list[str]:
    """Those in data/raw, test aside, that are not as they were when the model trained."""
    files = (name for name in spec.files if name != f"data/raw/{spec.settings.data.test}")
    present = (
        name for name in files if name.startswith("data/raw/") and (paths.root / name).exists()
    )
    return [name for name in present if differs(paths.root / name, spec.files[name])]


def read_stored(paths: Paths, path: Path) -> Any:
    with pickles.opened(paths.built(path)) as (version, file):
        if version == 1:
            from oofstack.workspace.migration.pickled import upgraded_pickle

            return upgraded_pickle(paths, path, file)
        return pickles.Unpickler(file).load()


def stage_of(paths: Paths, folder: Path) -> Path:
    """Where a model's spec and code are. Meta-models share the stack's."""
    return paths.stack if folder.parent == paths.stack else folder


def inputs_in_use(paths: Paths, folder: Path) -> list[str]:
    if folder.parent != paths.stack:
        return []
    with stored_code(paths, paths.stack):
        return list(read_stored(paths, folder / "fitted.pkl").inputs_in_use())


def require_saved(paths: Paths, folder: Path, spec: Spec) -> None:
    if read_manifest(folder).learner == "outside":
        raise UserError(
            f"{folder.name!r} is a pair made elsewhere, so it cannot score new rows. "
            "Give --model a meta-model whose inputs leave it out."
        )
    for name, was in spec.files.items():
        # Tables in data/raw may come anew with the new rows. Nothing else may.
        is_table = (paths.root / name).is_relative_to(paths.raw)
        if not is_table and name not in spec.code and differs(paths.root / name, was):
            raise UserError(f"{folder.name!r} is out of date: {name} changed. Run `dvc repro`.")
    if not (folder / "fitted.pkl").exists():
        stage = "stack" if folder.parent == paths.stack else f"oof@{folder.name}"
        raise UserError(
            f"the fitted models of {folder.name!r} were not saved. Set run.save_models to true, "
            f"then run: dvc repro -f -s {stage} && dvc repro"
        )
