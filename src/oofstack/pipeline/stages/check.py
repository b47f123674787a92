"""Validate params.yaml, and write a spec for each later stage."""

import shutil

from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.specs import Specs
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    # DVC hashes this stage's inputs after it ends, so an edit meanwhile must reach the specs.
    seen = None
    while seen != (seen := _stamps(paths)):
        specs = Specs(paths, checked_settings(paths)).everything()
        shutil.rmtree(paths.specs, ignore_errors=True)
        for name, spec in specs.items():
            (paths.specs / name).parent.mkdir(parents=True, exist_ok=True)
            (paths.specs / name).write_bytes(spec.text.encode())


def _stamps(paths: Paths) -> dict[object, int]:
    files = [*paths.src.rglob("*.py"), *paths.raw.rglob("*"), *paths.external.rglob("*")]
    return {file: file.stat().st_mtime_ns for file in [*files, paths.params] if file.exists()}
