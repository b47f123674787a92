"""Outside pairs that cannot be right, found before they take any weight."""

from collections.abc import Mapping

import numpy as np

from oofstack.common.arrays import Array, sample_rows
from oofstack.common.errors import UserError, listing
from oofstack.common.formatting import figure
from oofstack.ensemble.constant import constant_oof
from oofstack.problem.pair import Manifest, Pair
from oofstack.problem.problem import Problem
from oofstack.problem.task import Task
from oofstack.settings.sections import Settings

INSIST = "If it is right as it is, set `trust: true` on it."
TOO_GOOD = 0.88
"""An error below this share of the best honest model's. Winners get there in weeks."""
LEAST_STRAYING = 0.6
MOST_STRAYING = 2.0
LEAST_ROWS = 20
MOST_ROWS = 20_000


def require_plausible(problem: Problem, pair: Pair) -> None:
    rows = problem.scored
    for task, y, part in zip(problem.tasks, problem.ys, pair.by_target(problem.tasks), strict=True):
        if task.target.kind == "multiclass":
            _require_class_order(task, y[rows], part.oof[rows])
        _require_one_scale(task.to_model_scale(part.oof[rows]), task.to_model_scale(part.test))
    constant = constant_oof(problem)
    if problem.loss(pair.oof) > problem.loss(constant):
        gain = problem.gain(pair.oof, constant)
        if gain.value < 0 and gain.beyond_noise:
            scores = (figure(problem.score(oof)) for oof in (pair.oof, constant))
            raise UserError(
                f"it is worse than a constant: {problem.metric.name} {' against '.join(scores)}. "
                f"Check its rows' order, its columns and its scale. {INSIST}"
            )


def _require_class_order(task: Task, y: Array, oof: Array) -> None:
    from scipy.optimize import linear_sum_assignment

    # For each class, the log loss that its rows would have under each column.
    costs = np.zeros((task.target.width, task.target.width))
    np.add.at(costs, y, -np.log(oof.clip(1e-6)))
    classes, columns = linear_sum_assignment(costs)
    if costs[classes, columns].sum() < 0.8 * costs.trace():
        order = [task.target.classes[code] for code in np.argsort(columns)]
        raise UserError(
            f"its columns were read as {listing(task.target.classes)}, and fit the order "
            f"{listing(order)} far better. Name each column after its class. {INSIST}"
        )


def _require_one_scale(oof: Array, test: Array) -> None:
    if len(test) < LEAST_ROWS:
        return
    spread = oof.std(axis=0).max()
    is_far = np.abs(test.mean(axis=0) - oof.mean(axis=0)).max() > 3 * spread
    is_flat = test.std(axis=0).max() < 0.05 * spread
    is_rounded = len(np.unique(test)) <= 2 and len(np.unique(oof)) > LEAST_ROWS
    if spread and (is_far or is_flat or is_rounded):
        ranges = (f"{figure(part.min())} to {figure(part.max())}" for part in (test, oof))
        raise UserError(
            "its test predictions are not of the same kind as its out-of-fold ones: "
            f"{' against '.join(ranges)}. Are they labels, or logarithms? {INSIST}"
        )


def left_out_of_stack(
    problem: Problem,
    settings: Settings,
    pairs: Mapping[str, Pair],
    manifests: Mapping[str, Manifest],
) -> dict[str, str]:
    """Outside pairs that the trained models give the lie to, each with the reason."""
    insisted = [settings.stack.submit, *(n for n, entry in settings.models.items() if entry.trust)]
    outside = [n for n in pairs if manifests[n].learner == "outside" and n not in insisted]
    trained = [name for name in pairs if manifests[name].learner != "outside"]
    verified = [name for name in outside if manifests[name].folds_verified]
    if len(outside) in (0, len(pairs)) and not verified:  # Nothing to doubt, or to compare with.
        return {}
    errors = {name: _error(problem, pair.oof) for name, pair in pairs.items()}
    reasons = {}
    strays = dict.fromkeys(outside, 1.0)
    if ours := min(trained, key=errors.__getitem__, default=None):
        strays = {name: _straying(problem, pairs[name], pairs[ours]) for name in outside}
        reasons = {
            name: f"its test predictions differ from those of {ours} {strays[name]:.1f} times as "
            "much as its out-of-fold ones do. Check its test file's rows, columns and scale."
            for name in outside
            if strays[name] > MOST_STRAYING
        }
    # A leak is in the out-of-fold rows alone, which then stand apart as the test rows do not.
    doubted = [name for name in outside if name not in verified or strays[name] < LEAST_STRAYING]
    if best := min((n for n in pairs if n not in doubted), key=errors.__getitem__, default=None):
        for name in (name for name in doubted if errors[name] < TOO_GOOD * errors[best]):
            scores = (figure(problem.score(pairs[each].oof)) for each in (name, best))
            reasons[name] = (
                f"it is too good to be true: {problem.metric.name} {' against '.join(scores)} for "
                f"{best}. It may have been made with the labels that it is scored on."
            )
    return {name: f"{reason} {INSIST}" for name, reason in reasons.items()}


def _error(problem: Problem, oof: Array) -> float:
    """On a scale where a share means about the same under any metric."""
    if problem.metric.of_order:  # Ranks have a poor loss, however good their order.
        return float(np.sqrt(max(1 - problem.score(oof), 0)))
    is_squared = problem.metric.loss == "squared" and not problem.tasks[0].target.has_probabilities
    return float(problem.loss(oof) ** (0.5 if is_squared else 1))


def _straying(problem: Problem, theirs: Pair, ours: Pair) -> float:
    """How far one model is from the line through another in test, over how far out of fold."""
    if len(theirs.test) < LEAST_ROWS:
        return 1.0
    scale = problem.tasks[0].to_model_scale
    rows = problem.scored[sample_rows(len(problem.scored), MOST_ROWS)]
    test = sample_rows(len(theirs.test), MOST_ROWS)
    x, y = (scale(pair.oof[rows]) for pair in (ours, theirs))
    centred = x - x.mean(axis=0)
    slope = (centred * y).mean(axis=0) / centred.var(axis=0).clip(1e-300)

    def distance(new_x: Array, new_y: Array) -> float:
        away = new_y - y.mean(axis=0) - slope * (new_x - x.mean(axis=0))
        # Two models that are nearly the same may differ many times over and still not matter.
        return float(np.sqrt((away**2).mean() + 0.01 * y.var(axis=0).mean())) or 1.0

    return distance(scale(ours.test[test]), scale(theirs.test[test])) / distance(x, y)
