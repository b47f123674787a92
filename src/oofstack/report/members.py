"""How the base models relate: whose errors are alike, and whom the stack would miss."""

from collections.abc import Mapping

import numpy as np

from oofstack.common.arrays import Array, indicators, sample_rows
from oofstack.ensemble.contribution import blend
from oofstack.problem.problem import Problem
from oofstack.problem.task import by_target

MOST_CELLS = 20_000
MOST_REFITS = 25


def _rows(problem: Problem) -> Array:
    covered = problem.folds.covered
    width = sum(task.target.width for task in problem.tasks)
    return covered[sample_rows(len(covered), max(MOST_CELLS // width, 1000))]


def error_correlation(problem: Problem, oofs: Mapping[str, Array]) -> Array:
    rows = _rows(problem)

    def errors(oof: Array) -> Array:
        parts = zip(problem.tasks, problem.ys, by_target(problem.tasks, oof[rows]), strict=True)
        each = [
            task.scale.forward(part) - task.scale.forward(indicators(y[rows], task.target.width))
            for task, y, part in parts
        ]
        return np.concatenate([part.ravel() / (part.std() or 1) for part in each])

    with np.errstate(all="ignore"):
        return np.atleast_2d(np.corrcoef([errors(oof) for oof in oofs.values()]))


def loss_without(
    problem: Problem, oofs: Mapping[str, Array], weights: Mapping[str, float]
) -> dict[str, float]:
    """How much worse a weighted blend scores when it is fitted again without each model.

    Only the heaviest models are tried. A light one among many is not missed.
    """
    rows = _rows(problem)

    def score(without: str | None) -> float:
        kept = {name: oof for name, oof in oofs.items() if name != without}
        return problem.metric.sign * problem.score_on(blend(problem, kept, rows, rows), rows)

    whole = score(None)
    heaviest = sorted(oofs, key=lambda name: -weights[name])[:MOST_REFITS]
    return {name: whole - score(name) for name in heaviest}
