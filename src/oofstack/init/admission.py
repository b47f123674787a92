"""Trying a side table's step on a sample, and writing it down if it works and holds no labels."""

from contextlib import redirect_stderr
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from oofstack.common.arrays import sample_rows
from oofstack.common.errors import UserError, listing
from oofstack.common.keys import Keys
from oofstack.data.dataset import Dataset
from oofstack.features.aggregate import Aggregate
from oofstack.features.join import Join
from oofstack.features.table_step import OnlyInTrainError
from oofstack.init.copied_labels import copies_of_labels, totals_of_labels
from oofstack.init.side_tables import Explained, SideTables
from oofstack.settings.sections import Settings
from oofstack.training.step import Context

Options = dict[str, Any]
TRIAL_ROWS = 10_000


@dataclass
class Admission:
    found: SideTables
    dataset: Dataset
    settings: Settings
    frames: dict[str, pl.DataFrame]
    """The side tables, by file."""
    used: set[str] = field(default_factory=set)
    objections: dict[str, str] = field(default_factory=dict)
    leaks: set[str] = field(default_factory=set)
    """Tables that have rows for train alone. Only their past may be used."""

    def accept(
        self,
        kind: type[Join | Aggregate],
        name: str,
        options: Options,
        timed: Options,
        reason: str,
        why: str,
    ) -> Any:
        """The fitted step, if it works. `timed` holds the options that keep it from the future."""
        may_ignore_time = name not in self.leaks and not (timed and self.settings.folds.time)
        attempts = (
            [(options | timed, f"; only rows from before a row's own time{why}")] if timed else []
        )
        if may_ignore_time:
            attempts.append(
                (options, "; its rows follow a row's own time, in test too" * bool(timed))
            )
        for number, (each, more) in enumerate(attempts, 1):
            try:
                step, each, copies = self._tried(kind, each)
            except UserError as error:
                if name not in self.leaks:
                    self.objections[name] = str(error).rstrip(".")
                if isinstance(error, OnlyInTrainError):
                    self.leaks.add(name)
                    return None
                continue
            if not step.kept or (step.match.train < 0.02 and number < len(attempts)):
                self.objections[name] = "it holds the labels" if copies else "it has nothing to add"
                continue
            shares = f"; {step.match.train:.0%} of train and {step.match.test:.0%} of test match"
            more += f"; {listing(copies)} holds the labels" if copies else ""
            is_one_row = kind is Join or step.in_advance
            steps = self.found.joins if is_one_row else self.found.aggregates
            steps.append(Explained({kind.__name__.lower(): each}, reason + more + shares))
            self.found.width += len(step.kept) * (not is_one_row)
            self.used.add(name)
            return step
        return None

    def _tried(
        self, kind: type[Join | Aggregate], options: Options
    ) -> tuple[Any, Options, list[str]]:
        """The step on a sample, its options, and the columns left out as they are the labels."""
        train_rows = len(self.dataset.train)
        train = sample_rows(train_rows, TRIAL_ROWS)
        test = train_rows + sample_rows(len(self.dataset.test), TRIAL_ROWS)
        rows = self.found.rows.iloc[np.append(train, test)].reset_index(drop=True)
        step = kind(**options)
        step.provided = self.frames
        with redirect_stderr(StringIO()):  # Its stage says the same of all the rows.
            step.fit(rows, Context(self.settings.hidden, len(train)))
        made = pd.DataFrame(step.transform(rows), rows.index).head(len(train))
        if isinstance(step, Aggregate) and step.before and not step.in_advance:
            return step, options, []  # Earlier labels are history.
        targets = {task.target.name.lower() for task in self.dataset.tasks}
        copies = copies_of_labels(made, [y[train] for y in self.dataset.ys])
        if isinstance(step, Join):
            with redirect_stderr(StringIO()):
                whole = self.found.rows.head(train_rows)
                looked_up = pd.DataFrame(step.transform(whole), whole.index)
            copies += totals_of_labels(looked_up, Keys(whole)(list(step.pairs)), self.dataset.ys)
        sources = [source for column in copies for source in step.sources_of(column)]
        if isinstance(step, Aggregate):
            sources += [
                s for column in made for s in step.sources_of(column) if s.lower() in targets
            ]
        if not (sources := list(dict.fromkeys(sources))):
            return step, options, []
        options = options | {"without": [*options.get("without", ()), *sources]}
        if listed := options.get("aggregates"):
            options["aggregates"] = [each for each in listed if each.get("of") not in sources]
        return *self._tried(kind, options)[:2], sources
