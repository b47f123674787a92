"""A model's pair of predictions, P_i and p_i, with the manifest that says what they are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.files import read_versioned, replacing, write_json
from oofstack.problem.task import Task, by_target

FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    model: str
    learner: str
    fingerprint: str
    """Of the ids, the labels and the folds. Pairs can be stacked only if theirs agree."""
    classes: dict[str, Sequence[str]]
    score: float
    fold_scores: list[float]
    folds_verified: bool = True
    params: dict[str, Any] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    rounds: list[int | None] = field(default_factory=list)
    importance: dict[str, float] = field(default_factory=dict)
    post: list[dict[str, Any]] = field(default_factory=list)
    """Each post step with the score before and after it."""
    metric: str = ""
    """That of its scores, if it is a built-in."""
    format: int = FORMAT


@dataclass(frozen=True)
class Pair:
    oof: Array
    test: Array

    def frames(
        self, tasks: Sequence[Task], train_ids: pd.Series, test_ids: pd.Series
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        columns = [column for task in tasks for column in task.target.columns]
        oof, test = (
            pd.concat([ids, pd.DataFrame(values, columns=columns)], axis=1)
            for values, ids in ((self.oof, train_ids), (self.test, test_ids))
        )
        return oof, test

    @classmethod
    def read(cls, folder: Path) -> "Pair":
        return cls(*(_predictions_in(folder / f"{name}.parquet") for name in ("oof", "test")))

    def by_target(self, tasks: Sequence[Task]) -> list["Pair"]:
        return list(map(Pair, by_target(tasks, self.oof), by_target(tasks, self.test)))

    @classmethod
    def joined(cls, targets: Sequence["Pair"]) -> "Pair":
        oof = [pair.oof for pair in targets]
        test = [pair.test for pair in targets]
        return cls(np.hstack(oof), np.hstack(test))


def _predictions_in(file: Path) -> Array:
    """The ids are left unread, as they would take most of the time."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(file) as stored:
        return stored.read(stored.schema_arrow.names[1:]).to_pandas().to_numpy(float)


def write_frames(folder: Path, oof: pd.DataFrame, test: pd.DataFrame) -> None:
    for name, frame in (("oof", oof), ("test", test)):
        with replacing(folder / f"{name}.parquet") as draft:
            frame.to_parquet(draft, index=False, use_dictionary=False)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_json(folder / "manifest.json", asdict(manifest))


def read_manifest(folder: Path) -> Manifest:
    return Manifest(**read_versioned(folder / "manifest.json", FORMAT))


def mean_shares(
    amounts: Sequence[Mapping[str, float]], most: int | None = None
) -> dict[str, float]:
    """Each name's mean share of the total, largest first."""
    totals = [(each, sum(each.values())) for each in amounts if sum(each.values()) > 0]
    shares: Counter[str] = Counter()
    for each, total in totals:
        shares.update({name: amount / total / len(totals) for name, amount in each.items()})
    return {name: round(share, 6) for name, share in shares.most_common(most)}
