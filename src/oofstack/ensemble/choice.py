"""Choosing what to submit, and a score that accounts for the choosing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.decisions import Rule, fit_rule, likely_rule
from oofstack.problem.noise import Estimate
from oofstack.problem.problem import Problem
from oofstack.problem.task import by_target

BLOCKS_PER_FOLD = 4
SINGLE_MODELS_LEAD = 1.5
"""In standard errors. A blend is usually the better bet, so a single model has more to prove."""


@dataclass(frozen=True)
class Choice:
    name: str
    rules: list[Rule]
    decisions: list[Array]
    """For the scored rows, by a model and a rule that were chosen without that row's fold."""
    estimate: Estimate


def choose(
    problem: Problem, candidates: Mapping[str, Array], singles: Mapping[str, Array] | None = None
) -> Choice:
    """Both hold each model's P. The simplest candidate is first. `singles` may beat them."""
    oofs = {**candidates, **(singles or {})}
    names = list(oofs)
    fold_of = problem.scoring.first_fold[problem.scored]
    block_of = _blocks_within_folds(problem)
    merits = np.array([_merits(problem, oof, block_of) for oof in oofs.values() if len(oofs) > 1])

    def pick(rows: Array) -> str:
        if len(names) == 1:
            return names[0]
        return names[_best(merits[:, np.unique(block_of[rows])], len(candidates))]

    decisions = problem.decide(oofs[names[0]])
    # With one fold to score on, its blocks take turns.
    turn_of = fold_of if fold_of.max() else block_of
    for turn in np.unique(turn_of):
        rows = turn_of == turn
        oof = oofs[pick(~rows)]
        fit = problem.scoring.splits[fold_of[rows][0]].fit
        parts = by_target(problem.tasks, oof[problem.scored[rows]])
        for decided, rule, part in zip(decisions, _rules(problem, oof, fit), parts, strict=True):
            decided[rows] = rule(part)
    name = pick(np.arange(len(block_of)))
    rules = _rules(problem, oofs[name], problem.folds.covered)
    return Choice(name, rules, decisions, problem.estimate(decisions))


def _rules(problem: Problem, oof: Array, rows: Array) -> list[Rule]:
    structure = problem.folds.structure.take(rows)
    parts = zip(problem.tasks, problem.ys, by_target(problem.tasks, oof[rows]), strict=True)
    return [fit_rule(task, y[rows], part, structure) for task, y, part in parts]


def _blocks_within_folds(problem: Problem) -> Array:
    block_of = np.zeros(problem.folds.rows, int)
    for number, (_, rows) in enumerate(problem.scoring.splits):
        within = problem.folds.structure.take(rows).blocks(problem.ys[0][rows], BLOCKS_PER_FOLD)
        block_of[rows] = number * BLOCKS_PER_FOLD + within.of_row
    return np.unique(block_of[problem.scored], return_inverse=True)[1]


def likely_decisions(problem: Problem, oof: Array) -> list[Array]:
    """For the scored rows, under the rule that the model would likely get."""
    parts = zip(
        problem.tasks, problem.ys, by_target(problem.tasks, oof[problem.scored]), strict=True
    )
    return [likely_rule(task, y[problem.scored], part)(part) for task, y, part in parts]


def _merits(problem: Problem, oof: Array, block_of: Array) -> Sequence[float]:
    """Each block's score, the higher the better."""
    decisions = likely_decisions(problem, oof)
    blocks = (np.flatnonzero(block_of == block) for block in range(block_of.max() + 1))
    return [problem.metric.sign * problem.pooled(decisions, rows) for rows in blocks]


def _best(merits: Array, candidates: int) -> int:
    """The first candidate within a standard error of the best, unless a later model is well ahead.

    `merits` is (models, blocks).
    """
    merits = merits[:, np.isfinite(merits).all(axis=0)]
    if merits.shape[1] < 2:
        return 0

    def trails(model: int, leader: int, errors: float) -> bool:
        behind = merits[leader] - merits[model]
        return bool(behind.mean() > errors * behind.std(ddof=1) / np.sqrt(len(behind)))

    means = merits.mean(axis=1)
    leader = int(means[:candidates].argmax())
    overall = int(means.argmax())
    simplest = next(model for model in range(candidates) if not trails(model, leader, 1))
    return (
        overall
        if overall >= candidates and trails(simplest, overall, SINGLE_MODELS_LEAD)
        else simplest
    )
