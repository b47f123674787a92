"""What the next run would train, why, and for about how long."""

import statistics
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oofstack.common.errors import UserError
from oofstack.pipeline.specs import Specs
from oofstack.settings.plain import plain
from oofstack.settings.sections import Settings
from oofstack.workspace import frozen, scratch
from oofstack.workspace.params import load_yaml, read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import replaced_inputs

# Before any model has run: a stage's start, and the pace for a megabyte of training data.
START_SECONDS = 2.0
SECONDS_PER_MEGABYTE = 1.5


@dataclass(frozen=True)
class Pending:
    model: str
    reason: str
    seconds: float
    """Zero where DVC's run cache should restore the pair, or where it is frozen."""
    frozen: bool = False


def pending_models(paths: Paths, specs: Specs, only: Collection[str] = ()) -> list[Pending]:
    """Also the frozen models that would otherwise train."""
    timings = scratch.latest_timings(paths)
    pending = []
    for name, entry in specs.settings.models.items():
        if only and name not in only:
            continue
        spec = specs.model(name)
        stored = paths.oof / name / "spec.yaml"
        reason = _difference(stored, spec) if stored.exists() else "it has no pair yet"
        if reason is None:
            continue
        if entry.frozen and stored.exists() and _keeps_its_pair(Spec.read(stored), spec):
            pending.append(
                Pending(name, reason + _proviso(Spec.read(stored), spec), 0, frozen=True)
            )
        elif scratch.timing_of(paths, name, spec.text):
            pending.append(Pending(name, f"{reason}; it was trained like this before", 0))
        else:
            pending.append(Pending(name, reason, _likely_seconds(paths, name, spec, timings)))
    return pending


def say_if_out_of_date(paths: Paths, model: str | None = None) -> None:
    """For commands that show stored results, which the settings or the code may have outrun."""
    if not paths.params.exists():
        return  # A bundle.
    try:
        reason = _why_out_of_date(paths, read_settings(paths), model)
    except UserError as error:
        reason = f"the workspace cannot be compared with them ({error})"
    if reason:
        print(f"note: these results are out of date: {reason}. Run `make run`.", file=sys.stderr)


def _why_out_of_date(paths: Paths, settings: Settings, model: str | None) -> str | None:
    if not (paths.stack / "spec.yaml").exists():
        return None
    if not all((paths.raw / name).exists() for name in settings.data.files):
        return None  # A copy that is only for `predict`.
    specs = Specs(paths, settings)
    base = [name for name in settings.models if name == model]
    for each in pending_models(paths, specs, base):
        if not each.frozen:
            return f"for {each.model}, {each.reason}"
    kept = [name for name in base or settings.models if settings.models[name].frozen]
    stages = frozen.recorded_stages(paths) if kept or not base else {}
    for name in frozen.unlike_the_record(paths, stages, kept):
        return f"dvc.lock has another pair of {name}"
    if base:
        return None
    if {"stack", "submission"} <= stages.keys():
        made, used = stages["stack"]["outs"], stages["submission"]["deps"]
        if len({each["md5"] for each in (*made, *used) if each["path"] == "models/stack"}) > 1:
            return "reports/submission.csv is from an earlier stack"
    if reason := _difference(paths.stack / "spec.yaml", specs.stack()):
        return f"for the stack, {reason}"
    return replaced_inputs(Store(paths))


def _difference(stored: Path, spec: Spec) -> str | None:
    text = stored.read_text("utf-8")
    if text.partition("\nreads:")[0].rstrip() == spec.text.rstrip():
        return None
    old = load_yaml(text) | {"reads": None}
    new = plain(spec)
    changes = ["oofstack's own code"] * (old.pop("engine", None) != new.pop("engine", None))
    changes = [*_changes(old, new), *changes]
    more = f" and {len(changes) - 3} more" if len(changes) > 3 else ""
    return f"{', '.join(changes[:3]) or 'the order of its settings'}{more} changed"


def _changes(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(old or {}, dict) and isinstance(new or {}, dict):
        old = old or {}
        new = new or {}
        # Which libraries count follows from the code, whose own change is named.
        keys = [key for key in old if key in new] if path == ("libraries",) else [*old, *new]
        for key in dict.fromkeys(keys):
            yield from _changes(old.get(key), new.get(key), (*path, str(key)))
    elif old != new:
        yield "the version of " * (path[0] == "libraries") + ".".join(path[1:])


def _keeps_its_pair(old: Spec, new: Spec) -> bool:
    def what_it_is_of(settings: Settings) -> object:
        return settings.folds, settings.data.id, settings.data.target

    return what_it_is_of(old.settings) == what_it_is_of(new.settings)


def _proviso(old: Spec, new: Spec) -> str:
    files = [f"data/raw/{name}" for name in new.settings.data.files]
    same_files = all(old.files.get(name) == new.files[name] for name in files)
    same_task = replace(old.settings.data, withhold=[]) == replace(new.settings.data, withhold=[])
    return "" if same_files and same_task else "; it trains if the ids or labels did"


def _likely_seconds(paths: Paths, name: str, spec: Spec, timings: Mapping[str, Any]) -> float:
    entry = spec.settings.models[name]
    if entry.pair:
        return 1
    if name in timings:
        return float(timings[name]["seconds"])
    alike = [timing["seconds"] for timing in timings.values() if timing["learner"] == entry.learner]
    megabytes = (paths.raw / spec.settings.data.train).stat().st_size / 2**20
    guess = [START_SECONDS + SECONDS_PER_MEGABYTE * megabytes]
    known = alike or [timing["seconds"] for timing in timings.values()] or guess
    return float(statistics.median(known)) * entry.seeds
