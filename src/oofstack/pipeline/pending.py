"""What the next run would train, why, and for about how long."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from oofstack.pipeline.specs import Specs
from oofstack.settings.parsing import plain
from oofstack.settings.sections import Settings
from oofstack.workspace import scratch
from oofstack.workspace.params import load_yaml
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec

# Before any model has run: a stage's start, and the pace for a megabyte of training data.
START_SECONDS, SECONDS_PER_MEGABYTE = 2.0, 1.5


@dataclass(frozen=True)
class Pending:
    model: str
    reason: str
    seconds: float
    """Zero where DVC's run cache should restore the pair."""


def pending_models(paths: Paths, settings: Settings) -> list[Pending]:
    specs, timings, pending = Specs(paths, settings), scratch.latest_timings(paths), []
    for name in settings.models:
        spec, stored = specs.model(name), paths.oof / name / "spec.yaml"
        reason = "it has no pair yet"
        if stored.exists():
            if stored.read_text("utf-8").rpartition("reads:")[0] == spec.text:
                continue
            changes = list(_changes(load_yaml(stored.read_bytes()) | {"reads": None}, plain(spec)))
            more = f" and {len(changes) - 3} more" if len(changes) > 3 else ""
            reason = f"{', '.join(changes[:3]) or 'the order of its settings'}{more} changed"
        if scratch.timing_of(paths, name, spec.text):
            pending.append(Pending(name, f"{reason}; it was trained like this before", 0))
        else:
            pending.append(Pending(name, reason, _likely_seconds(paths, name, spec, timings)))
    return pending


def _changes(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(old or {}, dict) and isinstance(new or {}, dict):
        for key in dict.fromkeys([*(old or ()), *(new or ())]):
            yield from _changes((old or {}).get(key), (new or {}).get(key), (*path, str(key)))
    elif old != new:
        prefix = {"engine": "oofstack's ", "libraries": "the version of "}.get(path[0], "")
        yield prefix + ".".join(path[1:])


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
