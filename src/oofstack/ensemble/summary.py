"""The stack's answer as plain values, for the terminal and the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from oofstack.ensemble.choice import Choice, choose
from oofstack.problem.pair import Manifest, Pair
from oofstack.problem.problem import Problem

Weights = Mapping[str, Mapping[str, float]]


def summarise(
    problem: Problem,
    pairs: Mapping[str, Pair],
    manifests: Mapping[str, Manifest],
    weights: Weights,
    choice: Choice,
    post: Sequence[Mapping[str, Any]],
) -> dict[str, Any]:
    """`weights` has each meta-model's weights, empty where it is no blend."""
    sign = problem.metric.sign
    ranked = sorted(
        manifests, key=lambda name: np.nan_to_num(-sign * manifests[name].score, nan=np.inf)
    )
    best = next(name for name in ranked if name not in weights)
    # It gets a decision rule of its own, or the rule's gain would pass for the stack's.
    single = choose(problem, {best: pairs[best].oof}).estimate
    gain, shares = choice.estimate.gain_over(single, sign), base_weights(choice.name, weights)
    return {
        "metric": problem.metric.name,
        "sign": sign,
        "fingerprint": manifests[best].fingerprint,
        "submitted": choice.name,
        "estimate": asdict(choice.estimate),
        "rules": [str(rule) for rule in choice.rules],
        "post": post,
        "baseline": _constant_score(problem),
        "best_single": {"name": best, "score": single.value},
        "gain": asdict(gain),
        "models": [
            {
                "name": name,
                "is_meta": name in weights,
                "learner": manifests[name].learner,
                "score": manifests[name].score,
                "folds_verified": manifests[name].folds_verified,
                "post": manifests[name].post,
                "weight": shares.get(name, 0.0) if shares and name not in weights else None,
            }
            for name in ranked
        ],
    }


def base_weights(name: str, weights: Weights) -> dict[str, float]:
    """Each base model's share of a model, through every level. Empty if any level is no blend."""
    if name not in weights:
        return {name: 1.0}
    shares: Counter[str] = Counter()
    for model, weight in weights[name].items():
        if not (below := base_weights(model, weights)):
            return {}
        shares.update({base: weight * share for base, share in below.items()})
    return dict(shares)


def _constant_score(problem: Problem) -> float:
    constants: list[float] = []
    for task, y in zip(problem.tasks, problem.ys, strict=True):
        if task.target.has_probabilities:
            constants += task.target.shares[-task.target.width :]
        else:
            values = task.scale.forward(y)
            centre = np.median(values) if task.metric.loss == "absolute" else values.mean()
            constants.append(float(task.scale.inverse(np.asarray(centre))))
    return problem.score(np.tile(constants, (problem.folds.rows, 1)))
