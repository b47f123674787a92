"""What to submit, how it compares with the best single model, and what is luck in its score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from oofstack.common.arrays import Array
from oofstack.ensemble.choice import Choice, choose, likely_decisions
from oofstack.ensemble.contribution import Blender, cross_validated_blend
from oofstack.learners.blenders import Weighted
from oofstack.problem.noise import Estimate, luck_of_best
from oofstack.problem.problem import Problem


@dataclass(frozen=True)
class Verdict:
    choice: Choice
    best_single: str
    single_score: float
    gain: Estimate
    """Of the chosen model over the best single one, each with a decision rule of its own."""
    tries: int
    luck: float
    """What was taken off the choice's score for the `tries` behind its tuned models."""


def judge(
    problem: Problem,
    candidates: Mapping[str, Array],
    singles: Mapping[str, Array],
    tries: Mapping[str, int],
    singles_may_win: bool,
    blender_of: Callable[[str], Blender] = lambda submitted: Weighted,
) -> Verdict:
    """Both hold each model's P. `tries` is by base model, for those behind the candidates."""
    rivals = {
        name: oof for name, oof in singles.items() if singles_may_win and name not in candidates
    }
    choice = choose(problem, candidates, rivals)
    sign = problem.metric.sign
    tried = sum(count for count in tries.values() if count > 1)
    best = max(singles, key=lambda name: _likely_merit(problem, singles[name]))
    single = choose(problem, {best: singles[best]})
    own = choose(problem, {choice.name: {**singles, **candidates}[choice.name]})
    gain = own.estimate.gain_over(single.estimate, sign, len(candidates) + tried)
    if best in rivals and gain.value < 0 and gain.beyond_noise:
        choice = replace(choice, name=best, rules=single.rules)
    untuned = {name: singles[name] for name, count in tries.items() if count == 1}
    luck = (
        _luck(problem, choice.estimate, untuned, tried, blender_of(choice.name)) if tried else 0.0
    )
    choice = replace(choice, estimate=choice.estimate.shifted(-sign * luck))
    return Verdict(choice, best, single.estimate.value, gain, tried, luck)


def _likely_merit(problem: Problem, oof: Array) -> float:
    score = problem.measure(likely_decisions(problem, oof), np.ones(len(problem.scored), bool))
    return float(np.nan_to_num(problem.metric.sign * score, nan=-np.inf))


def _luck(
    problem: Problem, estimate: Estimate, untuned: Mapping[str, Array], tries: int, blender: Blender
) -> float:
    """As much of the gain over the untuned models as the best of so many tries gets by chance."""
    if not untuned:
        return luck_of_best(tries) * estimate.error / 2  # Trials share most of their errors.
    without = choose(problem, {"": cross_validated_blend(problem, untuned, blender)}).estimate
    gain = estimate.gain_over(without, problem.metric.sign)
    return float(np.clip(gain.value, 0, luck_of_best(tries) * gain.error))
