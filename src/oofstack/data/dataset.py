"""A competition's files, checked and typed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, listing, require_choice
from oofstack.data import ids, labels
from oofstack.data.composed_ids import completed
from oofstack.data.limits import LEAST_ROWS
from oofstack.data.notes import skipped
from oofstack.data.reading import Table
from oofstack.data.schema import Schema
from oofstack.data.submission import Layout, prediction_columns, usual_shape
from oofstack.data.weights import row_weights
from oofstack.problem.metrics import Metric
from oofstack.problem.task import Task
from oofstack.settings.sections import DataSettings

Read = Callable[[str], Table]


@dataclass(frozen=True)
class Dataset:
    train: pd.DataFrame
    """Labelled rows, without the targets. Columns that test lacks are here, and are no features."""
    test: pd.DataFrame
    tasks: Sequence[Task]
    ys: Sequence[Array]
    train_ids: pd.Series
    test_ids: pd.Series
    schema: Schema
    layout: Layout
    keys: pd.DataFrame
    """The submission's copied columns, in its order, indexed by their row in test."""
    weights: Array | None = None


def build_dataset(settings: DataSettings, metric: Metric, read: Read) -> Dataset:
    whole, test = read_train_and_test(settings, read)
    _check_names(settings, whole, test)
    train = labels.labelled_rows(whole, settings.target)
    if len(train.cells) < LEAST_ROWS:
        raise UserError(
            f"{train.name} has {len(train.cells)} labelled rows in column "
            f"{listing(settings.target)}. At least {LEAST_ROWS} are needed."
        )
    schema = Schema(dict(settings.types), settings.decimal, settings.dayfirst)
    sample = read_sample(settings, read, whole, test)
    if settings.id is None and (sample is None or len(sample.cells) > len(test.cells)):
        test = test.with_empty_rows()
    schema.notes += [*whole.notes, *test.notes, *(sample.notes if sample else ())]
    left_out = whole.cells.index.difference(train.cells.index)
    if len(
        left_out := left_out.difference(test.cells.index)
        if settings.test == settings.train
        else left_out
    ):
        schema.notes.append(
            f"{len(left_out):,} unlabelled rows of {train.name} are left out, "
            f"such as row {left_out[0] + 1}"
        )
    targets = [
        labels.describe_target(train, name, metric, settings.task, settings.classes, schema)
        for name in settings.target
    ]
    tasks = [Task(labels.spelt_as_in(sample, target), metric) for target in targets]
    layout, keys = _layout(settings, tasks, test, sample)

    train_ids = ids.exact_ids(train, settings.id)
    test_ids = ids.exact_ids(test, settings.id)
    if train_ids.dtype != test_ids.dtype:
        train_ids = train_ids.astype(str)
        test_ids = test_ids.astype(str)
    carried = [name for name in train.cells if name not in settings.target]
    shared = [name for name in carried if test.has_values(name)]
    if not shared:
        raise UserError(f"{train.name} and {test.name} have no column in common to learn from.")
    if settings.id and _has_words([train, test], settings.id):
        schema.types.setdefault(settings.id, "text")
    frames = schema.settle(
        [train.only(carried), test.only(shared)],
        hidden=[*settings.withhold, settings.id or ""],
        taken=[*whole.cells, *test.cells],
    )
    ys = [labels.encode(train, target, schema) for target in targets]
    weights = row_weights(
        settings, frames[0], ys[0] != 0 if metric.skips_zeros and not ys[1:] else None
    )
    return Dataset(
        frames[0], frames[1], tasks, ys, train_ids, test_ids, schema, layout, keys, weights
    )


def read_train_and_test(settings: DataSettings, read: Read) -> tuple[Table, Table]:
    test = read(settings.test)
    train = read(settings.train).headed_like(list(test.cells))
    if settings.labels:
        train = _with_labels(train, read(settings.labels).renamed_like(train))
    if settings.test == settings.train:
        test = _unlabelled(train, settings, read)
    elif settings.test == settings.sample:
        test = test.only([settings.id or test.cells.columns[0]])
    return train, completed(test.renamed_like(train), settings.id, settings.id_form)


def _unlabelled(whole: Table, settings: DataSettings, read: Read) -> Table:
    """Of one file for train and test: the rows with no target, that the sample asks for."""
    is_test = np.ones(len(whole.cells), bool)
    for name in settings.target:
        is_test &= ~labels.is_labelled(whole, name)
    sample = read(settings.sample) if settings.sample else None
    if (
        sample is not None
        and settings.id
        and settings.id in whole.cells
        and settings.id in sample.cells
    ):
        is_test &= whole.text(settings.id).isin(sample.text(settings.id)).to_numpy()
    if not is_test.any():
        raise UserError(
            f"{whole.name} is train and test, but no row lacks {listing(settings.target)}."
        )
    return replace(
        whole, cells=whole.cells[is_test].drop(columns=settings.target), notes=(), gaps=()
    )


def read_sample(settings: DataSettings, read: Read, train: Table, test: Table) -> Table | None:
    if settings.sample is None:
        return None
    return read(settings.sample).headed_like([*train.cells, *test.cells])


def _has_words(tables: Sequence[Table], name: str) -> bool:
    """Whether some ids are whole numbers and some are not. As numbers, the others would be lost."""
    cells = pd.concat([table.text(name) for table in tables if name in table.cells])
    whole = cells.str.isdecimal()
    return bool(whole.any() and cells[~whole].str.contains("[a-zA-Z]").any())


def _with_labels(train: Table, answers: Table) -> Table:
    key = answers.cells.columns[0]
    require_choice(key, list(train.cells), "column", f"{train.name}, to join {answers.name} on")
    ids.require_unique(answers, key)
    added = answers.cells.drop(columns=[name for name in answers.cells if name in train.cells])
    joined = added.set_axis(answers.text(key)).reindex(train.text(key)).set_axis(train.cells.index)
    unused = answers.text(key)[~answers.text(key).isin(train.text(key))]
    notes = [*train.notes, *answers.notes]
    if len(unused):
        notes += skipped(answers.name, len(unused), "row", unused.iloc[0])
        notes[-1] += f", which {train.name} lacks"
    return replace(train, cells=pd.concat([train.cells, joined], axis=1), notes=notes, units=())


def _check_names(settings: DataSettings, train: Table, test: Table) -> None:
    if not settings.target:
        raise UserError("data.target: name the column to predict.")
    named = {"target": settings.target, "withhold": settings.withhold, "types": settings.types}
    for key, names in named.items():
        for name in names:
            require_choice(name, list(train.cells), "column", f"data.{key}, in {train.name}")
    if settings.id is not None:
        require_choice(settings.id, list(test.cells), "column", f"data.id, in {test.name}")
        ids.require_unique(test, settings.id)
    if settings.id in settings.target:
        raise UserError(f"data: {settings.id!r} cannot be both the id and a target.")


def sample_id(sample: Table, test_id: str | None, targets: Sequence[str]) -> str | None:
    """The sample's column of ids: the one named like test's, or else its first."""
    names = list(sample.cells)
    alike = [name for name in names if name.lower() == (test_id or "").lower()]
    has_id = len(names) > len(targets) and names[0] not in targets
    return alike[0] if alike else names[0] if has_id else None


def _layout(
    settings: DataSettings, tasks: Sequence[Task], test: Table, sample: Table | None
) -> tuple[Layout, pd.DataFrame]:
    copied: dict[str, str | None] = {settings.id or "id": settings.id}
    columns = None
    rows = np.arange(len(test.cells))
    first = 0
    if sample is not None:
        key = sample_id(sample, settings.id, settings.target)
        rows = ids.test_rows_of(sample, key, test, settings.id)
        copied = {n: n for n in sample.cells if n in test.cells and n not in settings.target}
        if key is not None:
            copied[key] = settings.id
            first = ids.first_row_number(sample, key) or 0
        columns = [name for name in sample.cells if name not in copied]
    filled = prediction_columns(tasks, columns, settings.shape or usual_shape(tasks, columns))
    layout = Layout(
        [*copied, *filled] if sample is None else list(sample.cells), copied, first, filled
    )
    return layout, copied_columns(layout, test).iloc[rows]


def copied_columns(layout: Layout, table: Table) -> pd.DataFrame:
    numbers = np.arange(len(table.cells)) + layout.first_number
    return pd.DataFrame(
        {
            name: table.text(source).array if source and source in table.cells else numbers
            for name, source in layout.copied.items()
        },
        index=range(len(numbers)),
    )
