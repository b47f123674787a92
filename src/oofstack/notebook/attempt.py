"""An idea that has been tried, as a cell shows it."""

import html
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from oofstack.common.formatting import figure
from oofstack.problem.noise import Estimate
from oofstack.report.leaderboard import describe


@dataclass(frozen=True, repr=False)
class Attempt:
    score: float
    against: str
    gain: Estimate
    """Over that model, paired. Positive is better, whichever way the metric runs."""
    stack_gain: Estimate
    """Of a blend with it over the blend without. For a meta-model, over the submitted model."""
    oof: pd.DataFrame
    test: pd.DataFrame
    keep: Callable[[str], None]
    """Add it to params.yaml under a name, and its code to src/competition/notebook."""

    def _rows(self) -> dict[str, str]:
        return {
            f"Against {self.against}": describe(self.gain),
            "The stack with it": describe(self.stack_gain),
        }

    def __repr__(self) -> str:
        return "\n".join([f"CV {figure(self.score)}", *map(": ".join, self._rows().items())])

    def _repr_html_(self) -> str:
        rows = {"CV": figure(self.score)} | self._rows()
        cell = "<td style='text-align: left'>"
        lines = (f"<tr><th>{html.escape(key)}{cell}{value}" for key, value in rows.items())
        return f"<table>{''.join(lines)}</table>"
