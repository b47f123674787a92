"""Frozen models: their stage is given the very plan that it last ran on, so DVC passes it over."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml.error import YAMLError

from oofstack.common.files import digest, link_or_copy
from oofstack.workspace.params import load_yaml
from oofstack.workspace.paths import Paths

SUFFIX = ".frozen"


def last_plan(folder: Path) -> bytes | None:
    return (folder / "spec.yaml").read_bytes() if (folder / "spec.yaml").exists() else None


def recorded_stages(paths: Paths) -> dict[str, Any]:
    lock = paths.root / "dvc.lock"
    try:
        return dict(load_yaml(lock.read_bytes())["stages"]) if lock.exists() else {}
    except (YAMLError, TypeError, KeyError):
        return {}  # `make run` sets a damaged lock aside, and the folders are then all there is.


def unlike_the_record(paths: Paths, stages: Mapping[str, Any], models: Iterable[str]) -> list[str]:
    """After a stopped run or a checkout, a model's folder may not be what dvc.lock has."""
    return [
        name
        for name in models
        if f"oof@{name}" in stages
        and stages[f"oof@{name}"]["deps"][0]["md5"] != _md5(last_plan(paths.oof / name) or b"")
    ]


def restore_recorded(paths: Paths, models: Sequence[str]) -> None:
    stages = recorded_stages(paths) if models else {}
    differing = [f"oof@{name}" for name in unlike_the_record(paths, stages, models)]
    if differing:
        # Where DVC's cache lacks one, its folder stays as it is.
        command = [sys.executable, "-m", "dvc", "checkout", "--force", "--quiet", *differing]
        quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
        subprocess.run(command, cwd=paths.root, env=quiet, capture_output=True, check=False)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def spare_of(paths: Paths, model: str, plan: bytes) -> Path:
    """Holds a second name for the model's files, since DVC empties a stage's folder to run it."""
    return paths.frozen / model / digest(plan)


def spares(paths: Paths, model: str, plan: bytes | None) -> list[Path]:
    """The spare for `plan`, made if need be, and then any from other folds since it was frozen."""
    first = [] if plan is None else [spare_of(paths, model, plan)]
    if first and not first[0].exists() and last_plan(paths.oof / model) == plan:
        copy_folder(paths.oof / model, first[0])
    others = sorted((paths.frozen / model).glob("[!.]*"), key=lambda each: -each.stat().st_mtime)
    return [spare for spare in dict.fromkeys([*first, *others]) if spare.exists()]


def copy_folder(source: Path, destination: Path) -> None:
    draft = destination.with_name(f".{destination.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(source, draft, copy_function=link_or_copy)
    shutil.rmtree(destination, ignore_errors=True)
    draft.rename(destination)
