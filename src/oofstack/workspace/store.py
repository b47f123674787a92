"""What the stages before training keep on disk: the typed data, the folds and the feature sets."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.common.files import digest, read_json, read_versioned, replacing, write_json
from oofstack.data.dataset import Dataset
from oofstack.data.schema import Schema
from oofstack.data.submission import Layout
from oofstack.problem.folds import Folds, Split, Structure
from oofstack.problem.metrics import find_metric
from oofstack.problem.pair import Manifest, Pair, read_manifest
from oofstack.problem.problem import Problem
from oofstack.problem.task import Target, Task
from oofstack.problem.timeline import Timeline
from oofstack.settings.sections import Settings
from oofstack.workspace import migration
from oofstack.workspace.paths import Paths

FORMAT = 2
FIT = 1
PREDICT = 2


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as draft:
        frame.reset_index(drop=True).to_feather(draft)


def _content_digest(*frames: pd.DataFrame) -> str:
    """Of the values, so that it does not depend on the library that wrote the files."""
    hashes = [pd.util.hash_pandas_object(frame, index=False).to_numpy() for frame in frames]
    return digest(repr([list(frame) for frame in frames]).encode() + b"".join(map(bytes, hashes)))


@dataclass
class Store:
    paths: Paths

    def write_dataset(self, dataset: Dataset, metric: str) -> None:
        names = [task.target.name for task in dataset.tasks]
        frames = {
            "train": dataset.train,
            "test": dataset.test,
            "labels": pd.DataFrame(dict(zip(names, dataset.ys, strict=True))),
            "train_ids": dataset.train_ids.to_frame(),
            "test_ids": dataset.test_ids.to_frame(),
        }
        if dataset.weights is not None:
            frames["weights"] = pd.DataFrame({"weight": dataset.weights})
        record = {
            "format": FORMAT,
            "is_weighted": dataset.weights is not None,
            "metric": metric,
            "targets": [asdict(task.target) for task in dataset.tasks],
            "features": list(dataset.test),
            "types": dataset.test.dtypes.astype(str).to_dict(),
            "schema": dataset.schema.record(),
            "layout": asdict(dataset.layout),
            "digest": _content_digest(*frames.values()),
        }
        frames["submission"] = dataset.keys.rename_axis("").reset_index()
        for name, frame in frames.items():
            write_frame(self.paths.prepared / f"{name}.arrow", frame)
        write_json(self.paths.prepared / "task.json", record)

    def write_folds(self, folds: Folds) -> None:
        columns: dict[str, Array] = {}
        for number, (fit, predict) in enumerate(folds.splits):
            role = columns[f"split {number}"] = np.zeros(folds.rows, np.int8)
            role[fit] = FIT
            role[predict] = PREDICT
        targets = [(task.target.name, task.target.kind, task.target.classes) for task in self.tasks]
        frames = [self.frame(name) for name in ("train_ids", "test_ids", "labels")]
        fingerprint = digest(f"{targets} {_content_digest(*frames, pd.DataFrame(columns))}")
        structure = folds.structure
        for name, part in (("groups", structure.groups), ("times", structure.times)):
            if part is not None:
                columns[name] = part
        write_frame(self.paths.folds / "folds.arrow", pd.DataFrame(columns))
        record = {"seed": folds.seed, "gap": structure.gap, "data": self.digest}
        write_json(self.paths.folds / "folds.json", record | {"fingerprint": fingerprint})

    def frame(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return pd.read_feather(self.paths.built(self.paths.prepared / f"{name}.arrow"), columns)

    @cached_property
    def record(self) -> Mapping[str, Any]:
        record = read_versioned(self.paths.built(self.paths.prepared / "task.json"), FORMAT)
        return migration.upgraded_record(self.paths, record) if record["format"] == 1 else record

    @property
    def digest(self) -> str:
        """Of every value in train and test."""
        return str(self.record["digest"])

    @cached_property
    def tasks(self) -> list[Task]:
        metric = find_metric(self.record["metric"])
        return [Task(Target(**target), metric) for target in self.record["targets"]]

    def timeline(self, settings: Settings) -> Timeline | None:
        return Timeline.of(settings.folds, all(task.in_logs for task in self.tasks))

    @cached_property
    def weights(self) -> Array | None:
        return (
            self.frame("weights").iloc[:, 0].to_numpy() if self.record.get("is_weighted") else None
        )

    @cached_property
    def ys(self) -> list[Array]:
        return [column.to_numpy() for _, column in self.frame("labels").items()]

    @cached_property
    def schema(self) -> Schema:
        return Schema.from_record(self.record["schema"])

    @cached_property
    def layout(self) -> Layout:
        return Layout(**self.record["layout"])

    @cached_property
    def ids(self) -> tuple[pd.Series, pd.Series]:
        return self.frame("train_ids").iloc[:, 0], self.frame("test_ids").iloc[:, 0]

    @cached_property
    def rows(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Train and test as read, with the columns that both have."""
        return self.frame("train", self.record["features"]), self.frame("test")

    def submission(self, decided: Sequence[Array]) -> pd.DataFrame:
        """`decided` is in test's row order, and the result in the sample's."""
        keys = self.frame("submission").set_index("")
        return self.layout.fill(keys, self.tasks, [part[keys.index] for part in decided])

    @cached_property
    def _folds_record(self) -> Mapping[str, Any]:
        return read_json(self.paths.built(self.paths.folds / "folds.json"))

    @property
    def fingerprint(self) -> str:
        return str(self._folds_record["fingerprint"])

    @cached_property
    def problem(self) -> Problem:
        record = self._folds_record
        frame = pd.read_feather(self.paths.folds / "folds.arrow")
        parts = {name: frame.pop(name).to_numpy() for name in ("groups", "times") if name in frame}
        splits = [
            Split(np.flatnonzero(role == FIT), np.flatnonzero(role == PREDICT))
            for _, role in frame.items()
        ]
        structure = Structure(**parts, gap=record.get("gap", 0))
        folds = Folds(splits, len(frame), structure, record["seed"])
        return Problem(self.tasks, self.ys, folds, self.weights)

    def fold_table(self) -> pd.DataFrame:
        """The fold that predicts each training row, or -1. Each further repeat has a column."""
        rounds = [np.full(self.problem.folds.rows, -1)]
        for _, rows in self.problem.folds.splits:
            if (rounds[-1][rows] >= 0).any():
                rounds.append(np.full(self.problem.folds.rows, -1))
            rounds[-1][rows] = rounds[-1].max() + 1
        names = ["fold", *(f"fold_repeat_{number + 1}" for number in range(1, len(rounds)))]
        return self.ids[0].to_frame().assign(**dict(zip(names, rounds, strict=True)))

    def folder_of(self, model: str) -> Path:
        """A base model's folder, or a meta-model's."""
        meta = self.paths.stack / model
        return meta if meta.is_dir() else self.paths.oof / model

    def fits(self, folder: Path) -> bool:
        """Whether a stored pair was made with the present ids, labels and folds."""
        manifest = read_manifest(folder)
        if manifest.fingerprint == self.fingerprint:
            return True
        return manifest.format == 1 and migration.pair_fits(folder, self.problem, self.ids)

    def read_pair(self, folder: Path) -> tuple[Pair, Manifest]:
        self.paths.built(folder / "manifest.json")
        if not self.fits(folder):
            raise UserError(
                f"the pair of {folder.name!r} was made from other data or folds, and is out of "
                "date. Run `dvc repro`."
            )
        return Pair.read(folder), read_manifest(folder)
