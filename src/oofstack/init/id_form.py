"""How the sample's ids are built from columns."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from oofstack.common.arrays import sample_rows
from oofstack.common.errors import UserError
from oofstack.data.composed_ids import completed
from oofstack.data.reading import Table

SEPARATORS = "_-|/: ."
MOST_COLUMNS = 100
MOST_PARTS = 6
PROBES = 300


def find_id_form(sample: Table, source: Table, is_test: bool) -> str | None:
    """`source` is test, whose rows must give the very ids, or else train."""
    name = sample.cells.columns[0]
    ids = sample.text(name)
    probes = list(ids.iloc[sample_rows(len(ids), PROBES)])
    names = [
        n for n in source.cells.columns[:MOST_COLUMNS] if n != name and not set(n) & set("{}:!")
    ]
    values = {each: set(source.text(each).unique()) for each in names}
    # Train's times are not test's, but they are spelt alike.
    shapes = (
        {} if is_test else {each: set(map(_shape, list(values[each])[:2000])) for each in names}
    )
    for mark in (mark for mark in SEPARATORS if all(mark in each for each in probes)):
        forms = _forms([each.split(mark) for each in probes], mark, values, shapes, [])
        for form, _ in zip(forms, range(20), strict=False):
            if not is_test or _gives(source, form, ids):
                return form
    return None


def _gives(test: Table, form: str, ids: pd.Series) -> bool:
    try:
        return bool(completed(test, "", form).text("").isin(ids).mean() > 0.9)
    except UserError:
        return False


def _shape(text: str) -> str:
    return re.sub(r"\d+", "9", text)


def _forms(
    ids: list[list[str]],
    mark: str,
    values: Mapping[str, set[str]],
    shapes: Mapping[str, set[str]],
    done: list[str],
) -> Iterator[str]:
    """`ids` are what is left of them, in pieces. The columns that fit best are tried first."""
    if not any(ids):
        yield from [mark.join(done)] * (len(done) > 1)
        return
    options = []
    for name, known in values.items() if len(done) < MOST_PARTS else ():
        for by_shape in (False, True)[: 1 + (name in shapes)]:
            among, spell = (shapes[name], _shape) if by_shape else (known, str)
            counts = [
                max(
                    (n for n in range(1, len(each) + 1) if spell(mark.join(each[:n])) in among),
                    default=0,
                )
                for each in ids
            ]
            heads = {mark.join(each[:n]) for each, n in zip(ids, counts, strict=True) if n}
            if counts.count(0) <= 0.2 * len(ids) and (not by_shape or _follow(heads, known)):
                likeness = 0 if by_shape else len(heads) / len(known)
                options.append((likeness, -len(known), name, by_shape, counts))
                break
    for *_, name, by_shape, counts in sorted(options, reverse=True):
        sizes = set(counts) - {0}
        pieces = ":*" if len(sizes) > 1 else f":{max(sizes)}" * (sizes != {1})
        rest = [each[n:] for each, n in zip(ids, counts, strict=True) if n]
        others = {other: known for other, known in values.items() if other != name}
        yield from _forms(
            rest, mark, others, {} if by_shape else shapes, [*done, f"{{{name}{pieces}}}"]
        )


def _follow(heads: set[str], known: set[str]) -> bool:
    """Plain numbers are a time only if they go on from train's."""
    if not all(each.isdecimal() for each in (*heads, *known)):
        return not all(re.fullmatch(r"-?\d*\.?\d*", each) for each in heads)
    return 0 < min(map(int, heads)) - max(map(int, known)) <= max(len(known), 100)
