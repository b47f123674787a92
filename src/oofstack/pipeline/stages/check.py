"""Validate params.yaml, and write a spec for each later stage."""

import os
import shutil
from pathlib import Path

from oofstack.common.files import link_or_copy, write_json
from oofstack.history.runs import note_inputs
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.code import environment
from oofstack.pipeline.editor_schema import write_editor_schema
from oofstack.pipeline.specs import Specs
from oofstack.settings.sections import Settings
from oofstack.workspace import frozen, migration
from oofstack.workspace.paths import Paths
from oofstack.workspace.user_code import user_files


def run(paths: Paths) -> None:
    _borrow_raw_data(paths)
    migration.keep_format_1_inputs(paths)
    write_editor_schema(paths)
    # DVC hashes this stage's inputs after it ends, so an edit meanwhile must reach the specs.
    seen = None
    while seen != (seen := _stamps(paths)):
        _write_specs(paths, checked_settings(paths))


def _borrow_raw_data(paths: Paths) -> None:
    """`dvc exp run --temp` and `--queue` work in a copy, which lacks what git ignores."""
    home = Paths(os.environ.get("DVC_ROOT", paths.root))
    if home.root != paths.root and home.raw.is_dir() and "DVC_EXP_BASELINE_REV" in os.environ:
        for file in filter(Path.is_file, home.raw.rglob("*")):
            if not (copy := paths.root / home.relative(file)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                link_or_copy(file, copy)


def _write_specs(paths: Paths, settings: Settings) -> None:
    specs = Specs(paths, settings).everything()
    files = {name: spec.text.encode() for name, spec in specs.items()}
    kept = [name for name, entry in settings.models.items() if entry.frozen]
    frozen.restore_recorded(paths, kept)
    for name in kept:
        files[f"models/{name}{frozen.SUFFIX}"] = frozen.last_plan(paths.oof / name) or b""
    shutil.rmtree(paths.specs, ignore_errors=True)
    for name, content in files.items():
        (paths.specs / name).parent.mkdir(parents=True, exist_ok=True)
        (paths.specs / name).write_bytes(content)
    libraries = {library for spec in specs.values() for library in spec.libraries}
    write_json(paths.environment, environment(libraries))
    note_inputs(paths, specs.values())


def _stamps(paths: Paths) -> dict[object, int]:
    files = [*user_files(paths.src), *paths.raw.rglob("*"), *paths.external.rglob("*")]
    return {file: file.stat().st_mtime_ns for file in [*files, paths.params] if file.exists()}
