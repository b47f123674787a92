"""How side tables relate to train and test."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from oofstack.common.errors import UserError, listing
from oofstack.data.dataset import Dataset
from oofstack.features.aggregate import Aggregate
from oofstack.features.join import Join
from oofstack.init.admission import Admission, Options
from oofstack.init.shared_keys import REASONS, KeyFinder, KeyPair
from oofstack.init.side_tables import SideTables
from oofstack.init.table_times import (
    TableTime,
    cutoff_options,
    date_columns,
    is_coarser,
    known_ahead,
    schedule_options,
    time_of,
    windows_for,
)
from oofstack.relations.declared import key_columns, stem
from oofstack.relations.keys import Matcher
from oofstack.relations.lookups import Joined
from oofstack.relations.reading import bare, compact, read_side_table, stacked
from oofstack.relations.times import Moments, moments
from oofstack.settings.fields import as_list
from oofstack.settings.sections import Settings

MOST_KEYS = 3
MOST_KEY_COLUMNS = 4
NEARLY_ALL = 0.98


class Relations:
    def __init__(self, found: SideTables, dataset: Dataset, settings: Settings) -> None:
        self.found = found
        self.dataset = dataset
        self.settings = settings
        self.train_rows = len(dataset.train)
        self.main = Joined.of("train", compact(found.rows))
        self.frames: dict[str, pl.DataFrame] = {}
        self.files: dict[str, list[str]] = {}
        self.tables: dict[str, Joined] = {}
        self.admission = Admission(found, dataset, settings, self.frames)

    def relate(self, folder: Path, files: Sequence[str]) -> None:
        self._read(folder, files)
        self.tables = dict(sorted(self.tables.items(), key=lambda item: -item[1].length))
        self.keys = KeyFinder({name: table.sources for name, table in self.tables.items()})
        used = self.admission.used
        while [name for name in self.tables if name not in used and self._look_up(name)]:
            continue
        for name in [name for name in self.tables if name not in used]:
            if not self._look_ahead(name):
                self._aggregate(name)
        for name in self.tables.keys() - used:
            why = self.admission.objections.get(
                name,
                "none of its columns holds a key of train, or of a table within two steps of it",
            )
            self.found.unused |= dict.fromkeys(self.files[name], why)

    def _read(self, folder: Path, files: Sequence[str]) -> None:
        """Two files that differ only in `train` and `test` are one table."""
        parts = defaultdict(list)
        for file in sorted(files, key=lambda name: "test" in name.lower()):
            try:
                frame = self.frames[file] = read_side_table(
                    folder / file, self.dataset.schema, lambda notes: None
                )
                parts[
                    re.sub("(?i)train|test", "", stem(file)), *sorted(map(bare, frame.columns))
                ].append(file)
            except UserError as error:
                self.found.unused[file] = str(error).rstrip(".")
        for alike in parts.values():
            name = stem(alike[0])
            self.files[name] = alike
            self.tables[name] = Joined.of(alike[0], stacked(alike, [self.frames[f] for f in alike]))

    @property
    def row_time(self) -> list[str]:
        return as_list(self.settings.folds.time) or date_columns(self.main)[-1:]

    @property
    def own_times(self) -> Moments | None:
        return moments(self.found.rows, self.row_time) if self.row_time else None

    def _look_up(self, name: str) -> bool:
        table = self.tables[name]
        keys = [k for k in self._unique_keys(self.main, name) if not self._is_event(table, k)]
        for key in keys if name not in self.admission.leaks else ():
            options = self._options(name, key)
            if keys[1:]:
                options["name"] = " ".join(pair.ours for pair in key).replace(".", " ")
            reason = f"one row for each key, found {REASONS[min(pair.evidence for pair in key)]}"
            timed: Options = {}
            own = self.own_times
            if own and own.are_dates and (dates := date_columns(table, [p.theirs for p in key])):
                timed = {"time": dates[0], "before": _one_or_many(self.row_time)}
            if step := self.admission.accept(Join, name, options, timed, reason, ""):
                made = pd.DataFrame(step.columns_for(self.found.rows)[0])[step.kept]
                self.found.rows = pd.concat([self.found.rows, made], axis=1)
                everywhere = pl.int_range(len(made), eager=True)
                self.main.sources |= {each.name: (each, everywhere) for each in compact(made)}
        return name in self.admission.used

    def _unique_keys(self, ours: Joined, name: str) -> list[list[KeyPair]]:
        """The shortest keys under which the table has one row, nearly always."""
        table = self.tables[name]
        pairs = self.keys.pairs(ours, table, name)[:12]
        for size in range(1, MOST_KEY_COLUMNS + 1):
            keys = [
                list(key)
                for key in combinations(pairs, size)
                if len({p.theirs for p in key}) == size == len({p.ours for p in key})
                and _is_unique(table, [pair.theirs for pair in key])
            ]
            if keys:  # Several only where they are roles, such as an origin and a destination.
                best = max(keys, key=lambda key: min((p.evidence, p.share) for p in key))
                same = (key for key in keys if [p.theirs for p in key] == [p.theirs for p in best])
                own = [key for key in same if key is best or ours.sources[key[0].ours][1] is None]
                return own[:MOST_KEYS]
        return []

    def _is_event(self, table: Joined, key: list[KeyPair]) -> bool:
        """A table by time is known in advance if our rows share its rows, or keep its pace."""
        timed = [pair for pair in key if pair.ours in self.row_time]
        if not timed or len(timed) == len(key):
            return False
        ours, theirs = self.main.codes(table, _columns(key), Matcher())
        matched = theirs >= 0
        found = np.isin(ours, theirs[matched])
        if found.mean() > 0.9 and found.sum() > 1.5 * matched.sum():
            return False  # Such as the weather at a place and hour.
        others = {pair.ours: pair.theirs for pair in key if pair not in timed}
        is_ours = self.main.codes(table, others, Matcher())[1] >= 0
        times, own = table.moments([timed[0].theirs]), self.main.moments([timed[0].ours])
        if self.settings.folds.series and is_coarser(times, own):
            return True  # A week's price would match only its first day.
        is_ours &= (times.values >= np.nanmin(own.values)) & (times.values <= np.nanmax(own.values))
        return bool(matched.sum() < 0.8 * is_ours.sum())

    def _look_ahead(self, name: str) -> bool:
        """A forecast's prices or promotions, which the download has for test's periods too."""
        table = self.tables[name]
        pairs = self.keys.pairs(self.main, table, name)
        by_series = {p.ours: p for p in reversed(pairs) if p.ours in self.settings.folds.series}
        key = list(by_series.values())[::-1]
        own = self.own_times
        time = time_of(table, self.row_time, own, [pair.theirs for pair in key])
        is_leak = name in self.admission.leaks
        if not (key and own and time and time.is_comparable) or time.grain or is_leak:
            return False
        unique = [*(pair.theirs for pair in key), *time.columns]
        if not _is_unique(table, unique):
            return False
        times = table.moments(time.columns).values
        ahead = known_ahead(table, times, own.values[self.train_rows :])
        if ahead is None:
            return False
        options = self._options(name, key)
        options |= {"time": _one_or_many(time.columns), "before": _one_or_many(self.row_time)}
        options |= schedule_options([n for n in ahead if n not in unique], own)
        reason = "one row for each key and time, on into test, so it is known in advance"
        return bool(self.admission.accept(Aggregate, name, options, {}, reason, ""))

    def _aggregate(self, name: str) -> None:
        table, hops = self._with_lookups(name)
        pairs = self.keys.pairs(self.main, table, name)
        direct = [pair for pair in pairs if pair.theirs in self.tables[name].sources]
        time = time_of(table, self.row_time, self.own_times, [pair.theirs for pair in direct])
        for key in self._child_keys(direct or pairs, time):
            options = self._options(name, key)
            theirs = [pair.theirs for pair in key]
            if kept := [hop for hop in hops if set(key_columns(hop["key"])) != set(theirs)]:
                options["join"] = kept
            timed: Options = {}
            why = ""
            if time and not set(theirs) <= set(time.columns):
                is_history = self.settings.folds.time and not _is_unique(
                    self.main, list(_columns(key))
                )
                if is_history and not time.is_comparable:
                    times = listing(time.columns), listing(self.row_time)
                    self.admission.objections[name] = (
                        f"its {times[0]} cannot be compared with {times[1]}"
                    )
                    continue
                order, timed, why = self._timing(table, time, theirs[0])
                options |= order
            reason = f"several rows for each key, found {REASONS[min(p.evidence for p in key)]}"
            if self.admission.accept(Aggregate, name, options, timed, reason, why):
                self.admission.used |= {stem(as_list(hop["table"])[0]) for hop in kept}

    def _timing(self, table: Joined, time: TableTime, key: str) -> tuple[Options, Options, str]:
        """The options that order its rows, those that cut them off, and why those do."""
        times = table.moments(time.columns, time.grain)
        order: Options = {"time": _one_or_many(time.columns)}
        if (times.are_dates or not time.columns[1:]) and (
            windows := windows_for(times, table.key(key).n_unique())
        ):
            order["windows"] = windows
        if not (time.is_comparable and (own := self.own_times)):
            return order, {}, ""
        cutoffs, why = cutoff_options(times, time.grain, own, own.values[self.train_rows :])
        return order, {"before": _one_or_many(self.row_time), **cutoffs}, why

    def _with_lookups(self, name: str) -> tuple[Joined, list[Options]]:
        """A second round reaches a table that hangs on another child table."""
        table = replace(self.tables[name], sources=dict(self.tables[name].sources))
        hops: dict[str, Options] = {}
        for _ in range(2):
            others = [n for n in self.tables if n not in {name, *hops, *self.admission.leaks}]
            smaller = [n for n in others if self.tables[n].length <= table.length]
            for other, key in [
                (n, key) for n in smaller for key in self._unique_keys(table, n)[:1]
            ]:
                before = dict(table.sources)
                if table.look_up(self.tables[other], _columns(key), other, Matcher()).mean() > 0.5:
                    hops[other] = self._options(other, key)
                else:
                    table.sources = before
            if self.keys.pairs(self.main, table, name):
                break
        return table, list(hops.values())

    def _child_keys(self, pairs: list[KeyPair], time: TableTime | None) -> list[list[KeyPair]]:
        """With a time, each kind of entity has a history. Without, the finest key says the most."""
        is_cut = time is not None and time.is_comparable
        times = time.columns if time else []
        entities = [
            pair for pair in pairs if pair.theirs not in times and pair.ours not in self.row_time
        ]
        if not entities:
            return [pairs] if pairs else []
        values = {pair: self.keys.values(self.main, pair.ours) for pair in entities}
        entities.sort(
            key=lambda p: (-len(values[p].distinct), self.main.sources[p.ours][1] is not None)
        )
        finest = entities[0]
        named = [
            p for p in entities if p is finest or values[p].is_id or len(values[p].distinct) >= 20
        ]
        roles = [[pair] for pair in named if is_cut or pair.theirs == finest.theirs]
        together = list({pair.theirs: pair for pair in reversed(named)}.values())[::-1][
            :MOST_KEY_COLUMNS
        ]
        if together[1:] and not values[finest].is_unique:
            return [together, *roles][: MOST_KEYS + 1] if is_cut else [together]
        return roles[:MOST_KEYS]

    def _options(self, name: str, key: list[KeyPair]) -> Options:
        columns = _columns(key)
        same = all(ours == theirs for ours, theirs in columns.items())
        return {
            "table": _one_or_many(self.files[name]),
            "key": _one_or_many(list(columns)) if same else columns,
        }


def _is_unique(table: Joined, names: list[str]) -> bool:
    """Rows that are there twice, whole, count once."""
    key = pl.DataFrame({name: table.key(name) for name in names})
    for part in (key.head(100_000), key):  # A child table shows itself long before its end.
        if (distinct := part.n_unique()) < 0.3 * len(part):
            return False
    if distinct >= NEARLY_ALL * len(key):
        return True
    whole = pl.DataFrame({name: table.column(name) for name in table.sources})
    return whole.width > key.width and distinct >= NEARLY_ALL * whole.n_unique()


def _columns(key: list[KeyPair]) -> dict[str, str]:
    return {pair.ours: pair.theirs for pair in key}


def _one_or_many(names: list[str]) -> Any:
    return names if names[1:] else names[0]
