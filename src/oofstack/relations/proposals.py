"""The aggregates that are usually worth having, the likeliest first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import polars as pl

from oofstack.common.arrays import Array, sample_rows
from oofstack.data.ids import ID_NAME
from oofstack.relations.declared import Statistic, Summary
from oofstack.relations.keys import spelt
from oofstack.relations.lookups import Joined
from oofstack.relations.reading import is_text

SAMPLE_ROWS = 200_000
LEAST_ROWS_OF_A_LEVEL = 15
FIRST_LEVELS = 8
MOST_LEVELS = 300


def proposals(
    table: Joined, rows: Array, left_out: Collection[str], windows: Sequence[float], in_order: bool
) -> Iterator[Summary]:
    """`rows` are the child rows that have a parent. `in_order` says whether they have a time."""
    rows = rows[sample_rows(len(rows), SAMPLE_ROWS)]
    sample = {name: table.column(name, rows) for name in table.sources if name not in left_out}
    sample = {name: column for name, column in sample.items() if column.n_unique() > 1}
    codes = [n for n, c in sample.items() if is_text(c) or ID_NAME.search(n.rpartition(".")[2])]
    # Beside a row's own time, another date may lie in its future.
    dates = [n for n, column in sample.items() if column.dtype.is_temporal()]
    numbers = [name for name in sample if name not in (*codes, *dates)]
    levels = {
        name: _common_levels(sample[name]) for name in codes if sample[name].n_unique() < len(rows)
    }
    amounts = [name for name in numbers if sample[name].n_unique() > 2][:3]

    def each(stats: Sequence[Statistic], names: Sequence[str]) -> list[Summary]:
        return [Summary(stat, name) for stat in stats for name in names]

    def recent(summaries: Sequence[Summary]) -> list[Summary]:
        return [replace(summary, window=window) for summary in summaries for window in windows]

    def by_level(stat: Statistic, names: Sequence[str | None], part: slice) -> list[Summary]:
        """The commonest level of every column, then the second, and so on."""
        tests = ([{name: [level]} for level in found[part]] for name, found in levels.items())
        dealt = filter(None, chain.from_iterable(zip_longest(*tests)))
        return [Summary(stat, name, where) for where in dealt for name in names]

    first, rest = slice(FIRST_LEVELS), slice(FIRST_LEVELS, None)
    yield from [Summary("count"), *recent([Summary("count")])]
    if in_order:
        yield from [Summary("since_last"), Summary("since_first")]
    yield from each(["mean", "sum"], numbers) + recent(each(["mean"], numbers))
    yield from each(["max", "min", "std"], numbers) + each(["distinct"], list(levels))
    yield from each(
        ["last"], [*numbers, *filter(lambda n: is_text(sample[n]), levels)] if in_order else []
    )
    yield from each(["min", "max"], [] if in_order else dates)
    yield from recent(each(["sum"], numbers)) + by_level("count", [None], first)
    yield from recent(each(["max", "std"], numbers) + each(["distinct"], list(levels)))
    yield from each(["first"], numbers if in_order else [])
    yield from by_level("sum", amounts, first) + by_level("mean", amounts, first)
    yield from recent(each(["min"], numbers))
    yield from chain.from_iterable(
        filter(None, pair)
        for pair in zip_longest(by_level("count", [None], rest), by_level("sum", amounts[:1], rest))
    )
    yield from recent(by_level("count", [None], first) + by_level("sum", amounts, first))
    yield from by_level("max", amounts, first) + by_level("mean", amounts, rest)


def _common_levels(column: pl.Series) -> list[str]:
    counts = spelt(column.drop_nulls()).rename("level").value_counts(name="rows")
    common = counts.filter(pl.col("rows") >= LEAST_ROWS_OF_A_LEVEL)
    return (
        common.sort("rows", "level", descending=[True, False])["level"].head(MOST_LEVELS).to_list()
    )
