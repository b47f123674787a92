"""Fitting, storing and applying the part of a feature set that comes before the folds."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import pandas as pd

from oofstack.common.files import read_json, write_bytes, write_json
from oofstack.common.pickles import loads, read_pickle, write_pickle
from oofstack.data.schema import Schema
from oofstack.features.compact import Compact
from oofstack.settings.sections import Settings
from oofstack.training.component import Component
from oofstack.training.step import Context, FrameChange, apply_chain, fit_chain
from oofstack.training.step_runner import StepRunner
from oofstack.workspace.components import Components, declared
from oofstack.workspace.store import Store, write_frame


@dataclass(frozen=True)
class FittedSet:
    chain: bytes
    """Its pickled steps, without their tables: new rows meet the tables as they are by then."""
    frame: pd.DataFrame
    """Train's rows and then test's."""
    suspects: Sequence[str]


Locate = Callable[[str], Path]
"""Where a table is, by its name in params.yaml."""


def provide(components: Iterable[Component], root: Path, locate: Locate, schema: Schema) -> None:
    """Load their tables, and say where their files are."""
    load = cache(lambda read, file: read(locate(file), schema))
    for each in components:
        tables = {file: load(each.read, file) for file in declared([each], "tables")}
        each.provided = tables | {file: root / file for file in declared([each], "files")}


def apply_stored(
    chain: bytes,
    rows: pd.DataFrame,
    train: Callable[[], pd.DataFrame],
    root: Path,
    locate: Locate,
    schema: Schema,
) -> pd.DataFrame:
    """New rows through a fitted set. `train` gives the training rows, if a step needs them."""
    links: list[FrameChange] = loads(chain)
    runners = [link for link in links if isinstance(link, StepRunner)]
    provide((runner.step for runner in runners), root, locate, schema)
    if not any(each.step.beside_training_rows and each.training_rows is None for each in runners):
        return apply_chain(links, rows)
    both = apply_chain(links, pd.concat([train(), rows], ignore_index=True))
    return both.tail(len(rows)).reset_index(drop=True)


@dataclass
class FeatureSets:
    store: Store
    settings: Settings
    fitted: dict[str, FittedSet] = field(default_factory=dict)
    """A set that is not fitted in this process is read from its stage's folder."""

    def fit(self, name: str, parent: Path | None = None, folder: Path | None = None) -> None:
        """`parent` is the folder of its first parent, if that is up to date. It goes on from there.

        With a `folder` the set is stored, together with what its own children will go on from.
        """
        train, test = self.store.rows
        frame = pd.concat([train, test], ignore_index=True)
        timeline = self.store.timeline(self.settings)
        context = Context(
            self.settings.hidden, len(train), self.settings.data.id, timeline=timeline
        )
        runners, _ = Components(self.settings).steps(name)
        done: list[StepRunner] = []
        if parent is not None:
            done, order, made = read_pickle(parent / "unfinished.pkl")
            frame = pd.concat([frame.drop(columns=list(made), errors="ignore"), made], axis=1)[
                order
            ]
        left = runners[len(done) :]
        paths = self.store.paths
        provide((runner.step for runner in left), paths.root, paths.raw.joinpath, self.store.schema)
        frame = fit_chain(left, frame, context)
        runners = [*done, *left]
        for runner in runners:
            runner.step.provided = {}
        compact = Compact()
        table = compact.fit(frame, context)
        suspects = [column for runner in runners for column in runner.suspects]
        self.fitted[name] = FittedSet(pickle.dumps([*runners, compact]), table, suspects)
        if folder is not None:
            names = {column for runner in runners for column in runner.names.values()}
            made = frame[[column for column in frame if column in names]]
            write_pickle(folder / "unfinished.pkl", (runners, list(frame), made))
            self._write(self.fitted[name], runners, folder)

    def _write(self, fitted: FittedSet, runners: Sequence[StepRunner], folder: Path) -> None:
        write_frame(folder / "table.arrow", fitted.frame)
        write_bytes(folder / "chain.pkl", fitted.chain)
        matches = [
            asdict(runner.step.match) | {"columns": list(runner.names.values())}
            for runner in runners
            if runner.step.match
        ]
        record = {"data": self.store.digest, "suspects": fitted.suspects, "tables": matches}
        write_json(folder / "set.json", record)

    def __getitem__(self, name: str) -> FittedSet:
        if name not in self.fitted:
            folder = self.store.paths.features / name
            self.fitted[name] = FittedSet(
                self.store.paths.built(folder / "chain.pkl").read_bytes(),
                pd.read_feather(folder / "table.arrow"),
                read_json(folder / "set.json")["suspects"],
            )
        return self.fitted[name]

    def frames(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Train's rows and test's."""
        frame = self[name].frame
        rows = len(self.store.ys[0])
        return frame.iloc[:rows], frame.iloc[rows:].reset_index(drop=True)

    def apply(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` are typed, and have at least test's columns."""
        store = self.store
        rows = rows[store.record["features"]]
        return apply_stored(
            self[name].chain,
            rows,
            lambda: store.rows[0],
            store.paths.root,
            store.paths.raw.joinpath,
            store.schema,
        )

    def is_stored(self, name: str, spec: str) -> bool:
        """Whether its folder was made from this spec and from the present data."""
        folder = self.store.paths.features / name
        if not (folder / "set.json").exists() or not (folder / "spec.yaml").exists():
            return False
        is_same_data = read_json(folder / "set.json")["data"] == self.store.digest
        return is_same_data and (folder / "spec.yaml").read_text("utf-8") == spec

    def bring_up_to_date(self, names: Iterable[str], spec_of: Callable[[str], str]) -> None:
        """Fit in this process those whose folders are missing or stale."""
        for name in names:
            if not self.is_stored(name, spec_of(name)):
                self.fit(name, self.stored_parent(name, spec_of))

    def stored_parent(self, name: str, spec_of: Callable[[str], str]) -> Path | None:
        """The folder of its first parent, if that is up to date."""
        firsts = self.settings.features[name].parents[:1]
        stored = (each for each in firsts if self.is_stored(each, spec_of(each)))
        return next((self.store.paths.features / each for each in stored), None)
