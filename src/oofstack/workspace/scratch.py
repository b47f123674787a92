"""What a run leaves in models/.work: finished folds, timings and failures."""

import json
import shutil
from pathlib import Path
from typing import Any

from oofstack.common.files import digest, read_json, write_bytes, write_json
from oofstack.workspace.paths import Paths


def checkpoint_folder(paths: Paths, model: str, plan: str) -> Path:
    return paths.work / "folds" / f"{model}-{digest(plan)}"


def handover_folder(paths: Paths, model: str, spec: str, data_and_folds: str) -> Path:
    """Where a search leaves a model that it has finished. It lasts as long as checkpoints do."""
    return checkpoint_folder(paths, model, spec + data_and_folds)


def discard_checkpoints(paths: Paths) -> None:
    """Safe only in `stack`: until then, a kill may have kept DVC from recording a finished pair."""
    shutil.rmtree(paths.work / "folds", ignore_errors=True)


def record_timing(paths: Paths, model: str, spec: str, timing: dict[str, Any]) -> None:
    write_json(paths.work / "timings" / model / f"{digest(spec)}.json", timing)


def timing_of(paths: Paths, model: str, spec: str) -> dict[str, Any] | None:
    path = paths.work / "timings" / model / f"{digest(spec)}.json"
    return read_json(path) if path.exists() else None


def latest_timings(paths: Paths) -> dict[str, dict[str, Any]]:
    files = sorted(paths.work.glob("timings/*/*.json"), key=lambda path: path.stat().st_mtime)
    return {file.parent.name: read_json(file) for file in files}


def record_stack_seconds(paths: Paths, seconds: float) -> None:
    write_json(paths.work / "stack.json", {"seconds": seconds})


def stack_seconds(paths: Paths) -> float:
    """How long that stage last took, or 0 if it has not run here."""
    path = paths.work / "stack.json"
    return float(read_json(path)["seconds"]) if path.exists() else 0.0


def record_failure(paths: Paths, stage: str, message: str) -> None:
    write_bytes(paths.work / "failures" / digest(stage), json.dumps([stage, message]).encode())


def take_failures(paths: Paths) -> list[tuple[str, str]]:
    """Each failed stage with its message, since the last time that this was asked."""
    failures = sorted(json.loads(path.read_bytes()) for path in paths.work.glob("failures/[!.]*"))
    shutil.rmtree(paths.work / "failures", ignore_errors=True)
    return [(stage, message) for stage, message in failures]
