"""The stack's answer as plain values, for the terminal and the report."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from oofstack.ensemble.constant import constant_score
from oofstack.ensemble.decisions import Rule
from oofstack.ensemble.verdict import Verdict
from oofstack.problem.pair import Manifest
from oofstack.problem.problem import Problem

Weights = Mapping[str, Mapping[str, float]]


def summarise(
    problem: Problem, manifests: Mapping[str, Manifest], weights: Weights, verdict: Verdict
) -> dict[str, Any]:
    """`weights` has each meta-model's weights, empty where it is no blend."""
    sign = problem.metric.sign
    choice = verdict.choice
    ranked = sorted(
        manifests, key=lambda name: np.nan_to_num(-sign * manifests[name].score, nan=np.inf)
    )
    shares = base_weights(choice.name, weights)
    return {
        "metric": problem.metric.name,
        "sign": sign,
        "method": _method(problem),
        "submitted": choice.name,
        "estimate": asdict(choice.estimate),
        "tries": verdict.tries,
        "luck": verdict.luck,
        "rules": [_described(rule, len(choice.rules)) for rule in choice.rules],
        "baseline": constant_score(problem),
        "best_single": {"name": verdict.best_single, "score": verdict.single_score},
        "gain": asdict(verdict.gain),
        "models": [
            {
                "name": name,
                "is_meta": name in weights,
                "learner": manifests[name].learner,
                "score": manifests[name].score,
                "fold_scores": manifests[name].fold_scores,
                "folds_verified": manifests[name].folds_verified,
                "post": manifests[name].post,
                "weight": shares.get(name, 0.0) if shares and name not in weights else None,
            }
            for name in ranked
        ],
    }


def _described(rule: Rule, targets: int) -> str:
    is_plain = type(rule) is Rule
    return str(rule) if is_plain or targets == 1 else f"{rule} for {rule.task.target.name}"


def _method(problem: Problem) -> str:
    """How each model's score is taken, in words."""
    parts = ["the mean over the folds" if problem.metric.of_order else "over all out-of-fold rows"]
    if len(problem.scored) < len(problem.folds.covered):
        parts.append("without the first period, where no meta-model can be fitted")
    if problem.metric.takes == "labels":
        parts.append("with no fitted threshold")
    return ", ".join(parts)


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
