"""Choosing what to submit, and a score that accounts for the choosing."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.decisions import Rule, fit_rule
from oofstack.problem import noise
from oofstack.problem.problem import Problem
from oofstack.problem.task import by_target

BLOCKS_PER_FOLD = 4


@dataclass(frozen=True)
class Choice:
    name: str
    rules: list[Rule]
    decisions: list[Array]
    """For the covered rows, by a model and a rule that were chosen without that row's fold."""
    estimate: noise.Estimate


def choose(problem: Problem, candidates: Mapping[str, Array]) -> Choice:
    """`candidates` holds each model's P, the simplest model first."""
    meta, names = problem.meta, list(candidates)
    oofs = [oof[problem.folds.covered] for oof in candidates.values()]
    block_of = _blocks_within_folds(meta)
    blocks = [np.flatnonzero(block_of == block) for block in range(block_of.max() + 1)]
    merits = np.array(
        [[problem.metric.sign * meta.score(oof, rows) for rows in blocks] for oof in oofs]
    )

    def settle(rows: Array) -> tuple[int, list[Rule]]:
        best = _simplest_good(merits[:, np.unique(block_of[rows])])
        structure = meta.folds.structure.take(rows)
        parts = zip(meta.tasks, meta.ys, by_target(meta.tasks, oofs[best][rows]), strict=True)
        return best, [fit_rule(task, y[rows], part, structure) for task, y, part in parts]

    decisions = problem.decide(candidates[names[0]])
    for fit, held_out in meta.folds.splits:
        best, rules = settle(fit)
        parts = by_target(meta.tasks, oofs[best][held_out])
        for decided, rule, part in zip(decisions, rules, parts, strict=True):
            decided[held_out] = rule(part)
    best, rules = settle(np.arange(meta.folds.rows))
    return Choice(names[best], rules, decisions, problem.estimate(decisions))


def _blocks_within_folds(meta: Problem) -> Array:
    block_of = np.zeros(meta.folds.rows, int)
    for number, (_, rows) in enumerate(meta.folds.splits):
        within = meta.folds.structure.take(rows).blocks(meta.ys[0][rows], BLOCKS_PER_FOLD)
        block_of[rows] = number * BLOCKS_PER_FOLD + within.of_row
    return np.unique(block_of, return_inverse=True)[1]


def _simplest_good(merits: Array) -> int:
    """The first model within a standard error of the best. `merits` is (models, blocks)."""
    merits = merits[:, np.isfinite(merits).all(axis=0)]
    if merits.shape[1] < 2:
        return 0
    behind = merits[merits.mean(axis=1).argmax()] - merits
    errors = behind.std(axis=1, ddof=1) / np.sqrt(merits.shape[1])
    return int(np.argmax(behind.mean(axis=1) <= errors))
