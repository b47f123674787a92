"""Format 1 of the JSON records: the reading, a pair's manifest and the stack's summary."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oofstack.problem.metrics import find_metric
from oofstack.problem.pair import Pair, read_manifest
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec


def upgraded_record(paths: Paths, record: Mapping[str, Any]) -> dict[str, Any]:
    """Each column had a type, and all shared one decimal mark and one order of day and month."""
    old = record["schema"]
    decimals = dict.fromkeys(",;\t|", old["decimal"]) if old["decimal"] else {",": "."}
    shared = {"decimals": decimals, "first_year": 1969}
    readings = {name: {"kind": kind, **shared} for name, kind in old["types"].items()}
    types = pd.read_feather(paths.prepared / "test.arrow").dtypes.astype(str).to_dict()
    return {**record, "types": types, "schema": {**old, "types": {}, "readings": readings}}


def pair_fits(folder: Path, problem: Problem, ids: Sequence[pd.Series]) -> bool:
    """Its fingerprint also covered the features as they were read then, so it cannot be made again.

    The ids are in the pair, and other labels or folds would not give the same fold scores.
    """
    manifest = read_manifest(folder)
    for name, own in zip(("oof", "test"), ids, strict=True):
        theirs = pd.read_parquet(folder / f"{name}.parquet").iloc[:, 0]
        if not np.array_equal(theirs.astype(str), own.astype(str)):
            return False
    targets = [task.target for task in problem.tasks]
    oof = Pair.read(folder).oof
    same_classes = manifest.classes == {target.name: list(target.classes) for target in targets}
    if not same_classes or oof.shape[1] != sum(target.width for target in targets):
        return False
    metric = find_metric(Spec.read(folder / "spec.yaml").settings.metric)
    then = Problem([Task(target, metric) for target in targets], problem.ys, problem.folds)
    if np.isnan(oof[problem.folds.covered]).any():
        return False
    scores = then.fold_scores(oof)
    return len(scores) == len(manifest.fold_scores) and np.allclose(
        scores, manifest.fold_scores, rtol=1e-9, atol=0, equal_nan=True
    )


def upgraded_summary(
    paths: Paths, summary: dict[str, Any], pair_digest: Callable[[str], str | None]
) -> dict[str, Any]:
    """It had no hashes of its pairs. One whose score is still the same is taken to be the same."""

    def digest_if_same(row: Mapping[str, Any]) -> str | None:
        digest = pair_digest(row["name"])
        is_same = digest and repr(read_manifest(paths.oof / row["name"]).score) == repr(
            row["score"]
        )
        return digest if is_same else "another"

    pairs = {row["name"]: digest_if_same(row) for row in summary["models"] if not row["is_meta"]}
    method = "over all out-of-fold rows"
    return summary | {"pairs": pairs, "method": method, "tries": 0, "luck": 0.0, "left_out": {}}
