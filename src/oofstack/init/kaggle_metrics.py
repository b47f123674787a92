"""From Kaggle's name for a competition's metric to ours."""

import re

from oofstack.common.errors import UserError
from oofstack.data.reading import Table
from oofstack.problem.metrics import find_metric

RANKING = re.compile(r"(map|mean average precision)\s*(@|at)\s*\{?k\}?", re.I)
LOOSELY_NAMED = {
    "meansquarederror": ("rmse", "which ranks alike"),
    "meansquaredlogerror": ("rmsle", "which ranks alike"),
    "cohenkappascore": ("qwk", "usually with quadratic weights"),
}
"""Kaggle lists these under the name of a scikit-learn function, whatever its options."""


def require_known(name: str) -> None:
    """Before the download, which may be long."""
    if not RANKING.fullmatch(name.strip()):
        metric_named(name, None)


def metric_named(name: str, sample: Table | None) -> tuple[str, str]:
    """Our name, and the reason for it."""
    reason = f"Kaggle has {name!r}"
    refusal = UserError(f"the competition is scored by {name!r}. Give --metric")
    if RANKING.fullmatch(name.strip()):
        cells = sample.text(list(sample.cells)[-1]) if sample else ()
        top = max((len(cell.split()) for cell in cells[:1000]), default=0)
        if top < 2:
            raise UserError(f"{refusal}, such as map@3.")
        return f"map@{top}", f"{reason}, and the sample has {top} labels to a row"
    if loose := LOOSELY_NAMED.get(re.sub(r"\W", "", name.lower())):
        return loose[0], f"{reason}, {loose[1]}. Check it against the competition's page"
    try:
        return find_metric(name.replace(".", " ")).name, reason
    except UserError as error:
        raise UserError(f"{refusal}.") from error
