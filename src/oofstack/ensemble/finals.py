"""The two submissions whose better one should score best on a private set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from oofstack.common.arrays import Array
from oofstack.problem.problem import Problem

Decisions = Mapping[str, Sequence[Array]]
"""By model and then by target, for the scored rows."""

FIRST_DRAWS = 40
DRAWS = 1000
SHORTLIST = 10
MOST_ROWS = 4000
LEAST_UNITS = 30


@dataclass(frozen=True)
class Finals:
    """Amounts are in the metric's unit."""

    picks: tuple[str, str]
    """The one with the better CV score is first."""
    scores: Mapping[str, float]
    second_wins: float
    """The share of private sets on which it does."""
    gain: float
    """Of the better of the two, over the best model by CV alone."""
    spread: float
    """The standard deviation of the first pick's private score round its CV score."""
    shuffle: float
    """That of the difference between two of the leading models."""


def pick_finals(problem: Problem, decisions: Decisions, private_rows: int) -> Finals:
    sign = problem.metric.sign
    everything = np.ones(len(problem.scored), bool)
    scores = {name: problem.measure(each, everything) for name, each in decisions.items()}
    names = sorted(scores, key=lambda name: -np.nan_to_num(sign * scores[name], nan=-np.inf))

    def merits(of: Sequence[str], draws: int) -> Array:
        """(models, private sets), where higher is better."""
        luck = _luck(problem, [decisions[name] for name in of], private_rows, draws)
        return np.asarray(sign * (np.array([[scores[name]] for name in of]) + luck))

    if len(names) > SHORTLIST:
        rough = merits(names, FIRST_DRAWS)
        promise = _expected_excess(rough - rough[0])
        names = [names[at] for at in sorted([0, *1 + np.argsort(-promise[1:])[: SHORTLIST - 1]])]
    drawn = merits(names, DRAWS)
    pairs = list(combinations(range(len(names)), 2))
    first, second = max(pairs, key=lambda pair: drawn[list(pair)].max(axis=0).mean())
    differences = [np.std(drawn[one] - drawn[other]) for one, other in pairs if other < 5]
    return Finals(
        (names[first], names[second]),
        scores,
        float(np.mean(drawn[second] > drawn[first])),
        float(np.mean(np.maximum(drawn[first], drawn[second]) - drawn[0])),
        float(drawn[first].std()),
        float(np.median(differences)),
    )


def _expected_excess(leads: Array) -> Array:
    """Each row's mean above 0, were it normal. A few draws would show none for most."""
    from scipy.special import ndtr

    mean = leads.mean(axis=1)
    spread = leads.std(axis=1) + 1e-300
    with np.errstate(over="ignore"):
        density = np.exp(-((mean / spread) ** 2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(mean * ndtr(mean / spread) + spread * density)


def _luck(
    problem: Problem, models: Sequence[Sequence[Array]], private_rows: int, draws: int
) -> Array:
    """(models, draws): how far a private score may lie from the CV score.

    Both are taken on samples, so the variances of the two add up, as in one smaller sample. A
    large one is drawn smaller still, and its deviations are scaled down.
    """
    rows = len(problem.scored)
    effective = 1 / (1 / rows + 1 / private_rows)
    units = _units(problem)
    size = max(round(min(effective, MOST_ROWS) * len(units) / rows), LEAST_UNITS)
    random = np.random.default_rng(0)
    scores = np.empty((len(models), draws))
    for draw in range(draws):
        chosen = random.integers(len(units), size=size)
        sample = chosen if len(units) == rows else np.concatenate([units[int(at)] for at in chosen])
        scores[:, draw] = [problem.pooled(each, sample) for each in models]
    known = np.ma.masked_invalid(scores)
    deviations = (known - known.mean(axis=1, keepdims=True)).filled(0)
    return np.asarray(deviations * np.sqrt(size * rows / len(units) / effective))


def _units(problem: Problem) -> Sequence[Array] | Array:
    """The rows of one group or period err together, so they are drawn together."""
    structure = problem.folds.structure.take(problem.scored)
    shared = structure.times if structure.groups is None else structure.groups
    if shared is None or len(np.unique(shared)) < 5:
        return np.arange(len(problem.scored))
    order = np.argsort(shared, kind="stable")
    return np.split(order, np.unique(shared[order], return_index=True)[1][1:])
