"""Opening what a stage stored, under the user's code as it was then."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any

from oofstack.common import pickles
from oofstack.common.errors import UserError
from oofstack.common.files import file_digest
from oofstack.problem.pair import read_manifest
from oofstack.workspace import migration
from oofstack.workspace.paths import Paths
from oofstack.workspace.results import CODE
from oofstack.workspace.spec import Spec
from oofstack.workspace.user_code import use_code


@contextmanager
def stored_code(paths: Paths, stage: Path) -> Iterator[None]:
    """`stage` is a base model's folder, or the stack's."""
    code = Spec.read(paths.built(stage / "spec.yaml")).code
    home = stage / CODE if (stage / CODE).exists() else migration.code_home(paths, stage, code)
    data_files = {name: digest for name, digest in code.items() if not name.endswith(".py")}
    with ExitStack() as stack:
        # The code may open its data files by their path in the workspace.
        if any(_differs(paths.root / name, digest) for name, digest in data_files.items()):
            stack.enter_context(chdir(home))
        use_code(home / "src")
        stack.callback(paths.use_own_code)
        yield


def _differs(file: Path, digest: str) -> bool:
    return not file.is_file() or file_digest(file) != digest


def read_stored(paths: Paths, path: Path) -> Any:
    with pickles.opened(paths.built(path)) as (version, file):
        if version == 1:
            from oofstack.workspace.migration.pickled import upgraded_pickle

            return upgraded_pickle(paths, path, file)
        return pickles.Unpickler(file).load()


def require_saved(paths: Paths, folder: Path) -> None:
    if read_manifest(folder).learner == "outside":
        raise UserError(
            f"{folder.name!r} is a pair made elsewhere, so it cannot score new rows. "
            "Give --model a meta-model whose inputs leave it out."
        )
    if not (folder / "fitted.pkl").exists():
        stage = "stack" if folder.parent == paths.stack else f"oof@{folder.name}"
        raise UserError(
            f"the fitted models of {folder.name!r} were not saved. Set run.save_models to true, "
            f"then run: dvc repro -f -s {stage} && dvc repro"
        )
