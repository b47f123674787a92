"""Putting a bundle together, and trying it before it is handed over."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from oofstack.bundle import packages
from oofstack.bundle.contents import Contents
from oofstack.common.errors import UserError
from oofstack.common.files import write_bytes, write_json
from oofstack.common.pickles import ENGINE
from oofstack.workspace.destinations import require_not_owned
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store

CARD = "oofstack-bundle.json"
PARTS = (
    "lib",
    "workspace",
    "wheels",
    "pretrained",
    "predict.py",
    "notebook.ipynb",
    ".gitignore",
    CARD,
)
CELL = """\
import subprocess
import sys
from pathlib import Path

inputs = Path("/kaggle/input")
bundle = next(inputs.rglob({card!r})).parent
files = [file for file in sorted(inputs.rglob("*")) if bundle not in file.parents]
test = next(file for file in files if file.is_file() and file.name.partition(".")[0] == {test!r})
subprocess.run([sys.executable, bundle / "predict.py", test, "submission.csv"], check=True)
"""
LISTING_IMPORTS = """\
import runpy, sys
before = set(sys.modules)
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
print("\\n", *{name.partition(".")[0] for name in set(sys.modules) - before})
"""


def write_bundle(paths: Paths, out: Path, model: str | None, pythons: Sequence[str]) -> Contents:
    require_not_owned(paths, out)
    if out.exists() and not (out / CARD).exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"--out {out} is neither empty nor an earlier bundle. Choose another.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.resolve().parent, prefix=".bundle", suffix=".draft") as scratch:
        draft = Path(scratch)
        contents = Contents(Store(paths), Paths(draft / "workspace"))
        contents.write(model)
        test = Spec.read(paths.stack / "spec.yaml").settings.data.test
        _write_programs(draft, test)
        packages.copy_pretrained(contents.pretrained, draft / "pretrained")
        card = {"model": contents.models[0], "tables": sorted(contents.tables)}
        write_json(draft / CARD, card | {"packages": {}, "wheels": {}})
        versions = packages.pins(_modules_imported(draft, paths.built(paths.raw / test)))
        wheels = packages.fetch_wheels(versions, pythons, draft / "wheels")
        write_json(draft / CARD, card | {"packages": versions, "wheels": wheels})
        out.mkdir(exist_ok=True)
        for name in reversed(PARTS):  # The card comes first, so a kill leaves it a bundle.
            shutil.rmtree(out / name, ignore_errors=True)
            if (draft / name).exists():
                (draft / name).replace(out / name)
    return contents


def _write_programs(draft: Path, test: str) -> None:
    shutil.copytree(ENGINE, draft / "lib/oofstack", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copyfile(Path(__file__).parent / "template/predict.py", draft / "predict.py")
    write_bytes(draft / ".gitignore", b"*\n")
    source = CELL.format(card=CARD, test=PurePosixPath(test).name.partition(".")[0])
    cell: dict[str, object] = {
        "cell_type": "code",
        "metadata": {},
        "execution_count": None,
        "outputs": [],
    }
    notebook = {
        "cells": [cell | {"source": source}],
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    write_bytes(draft / "notebook.ipynb", json.dumps(notebook, indent=1).encode())


def _modules_imported(draft: Path, test: Path) -> list[str]:
    """By a real run on test, which also shows that nothing is missing."""
    command: list[str | Path] = [
        sys.executable,
        "-c",
        LISTING_IMPORTS,
        draft / "predict.py",
        test,
        draft / "tried.csv",
    ]
    done = subprocess.run(
        command, cwd=draft, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        reason = done.stderr.strip().rpartition("error: ")[2]
        raise UserError(f"the bundle fails on {test.name}: {reason}")
    return done.stdout.splitlines()[-1].split()
