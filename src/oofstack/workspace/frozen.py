"""Frozen models: their stage is given the very plan that it last ran on, so DVC passes it over."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml.error import YAMLError

from oofstack.common.files import link_or_copy
from oofstack.workspace.params import load_yaml
from oofstack.workspace.paths import Paths

SUFFIX = ".frozen"


def last_plan(folder: Path) -> bytes | None:
    return (folder / "spec.yaml").read_bytes() if (folder / "spec.yaml").exists() else None


def restore_recorded(paths: Paths, models: Sequence[str]) -> None:
    """What dvc.lock records is kept. After a stopped run or a checkout, a folder may differ."""
    lock = paths.root / "dvc.lock"
    try:
        stages = load_yaml(lock.read_bytes())["stages"] if models and lock.exists() else {}
    except (YAMLError, TypeError, KeyError):
        return  # `make run` sets a damaged lock aside, and the folders are then all there is.
    differing = [
        f"oof@{name}"
        for name in models
        if f"oof@{name}" in stages
        and stages[f"oof@{name}"]["deps"][0]["md5"] != _md5(last_plan(paths.oof / name) or b"")
    ]
    if differing:
        # Where DVC's cache lacks one, its folder stays as it is.
        command = [sys.executable, "-m", "dvc", "checkout", "--force", "--quiet", *differing]
        quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
        subprocess.run(command, cwd=paths.root, env=quiet, capture_output=True, check=False)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def spare_copy(paths: Paths, model: str, plan: bytes) -> Path | None:
    """A second name for the model's files, since DVC empties a stage's folder to force it."""
    spare = paths.frozen / model
    folder = paths.oof / model
    if last_plan(spare) != plan and last_plan(folder) == plan:
        copy_folder(folder, spare)
    return spare if last_plan(spare) == plan else None


def copy_folder(source: Path, destination: Path) -> None:
    draft = destination.with_name(f".{destination.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(source, draft, copy_function=link_or_copy)
    shutil.rmtree(destination, ignore_errors=True)
    draft.rename(destination)
