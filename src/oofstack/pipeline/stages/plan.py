"""Add to each model's spec the hashes of the data, the folds and the feature sets that it reads."""

import shutil
from functools import cache
from pathlib import Path

from oofstack.common.files import file_digest, read_json
from oofstack.workspace import frozen
from oofstack.workspace.params import dump_yaml, load_yaml
from oofstack.workspace.paths import Paths


def run(paths: Paths) -> None:
    folds = read_json(paths.built(paths.folds / "folds.json"))
    digest_of = cache(lambda name: file_digest(paths.built(paths.features / name / "table.arrow")))
    paths.plans.mkdir(parents=True, exist_ok=True)
    for spec in sorted((paths.specs / "models").glob("*.yaml")):
        plan = _frozen_plan(paths, spec.with_suffix(frozen.SUFFIX), folds["fingerprint"])
        if plan is None:
            text = spec.read_bytes()
            reads = {"data": folds["data"], "folds": folds["fingerprint"]}
            for name in load_yaml(text)["settings"].get("features", {}):
                reads[f"features {name}"] = digest_of(name)
            plan = text + dump_yaml({"reads": reads}).encode()
        (paths.plans / spec.name).write_bytes(plan)


def _frozen_plan(paths: Paths, file: Path, fingerprint: str) -> bytes | None:
    if not file.exists():
        shutil.rmtree(paths.frozen / file.stem, ignore_errors=True)
        return None
    name = file.stem
    plan = file.read_bytes() or None
    spares = frozen.spares(paths, name, plan)
    if plan and f"folds: {fingerprint}".encode() in plan.replace(b"'", b""):
        return plan
    from oofstack.workspace.store import Store  # It imports pandas, which is seldom needed here.

    for spare in filter(Store(paths).fits, spares):
        return frozen.last_plan(spare)
    why = "its ids, labels or folds have changed" if plan else "it has no pair here"
    print(f"{name} is frozen, but {why}, so it trains with today's code.")
    return None
