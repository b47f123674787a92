"""Outside pairs that cannot be right, found before they take any weight."""

from collections.abc import Mapping

import numpy as np

from oofstack.common.arrays import Array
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
LEAST_ROWS = 20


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


def too_good(
    problem: Problem,
    settings: Settings,
    oofs: Mapping[str, Array],
    manifests: Mapping[str, Manifest],
) -> dict[str, str]:
    """Pairs on unverified folds that beat all others by too much, each with the reason."""
    insisted = [settings.stack.submit, *(n for n, entry in settings.models.items() if entry.trust)]
    doubted = [name for name in oofs if not manifests[name].folds_verified and name not in insisted]
    if not doubted or len(doubted) == len(oofs):
        return {}
    is_squared = problem.metric.loss == "squared" and not problem.tasks[0].target.has_probabilities
    errors = {name: problem.loss(oof) ** (0.5 if is_squared else 1) for name, oof in oofs.items()}
    honest = [name for name in oofs if name not in doubted]
    best = min(honest, key=lambda name: errors[name])
    suspects = [name for name in doubted if errors[name] < TOO_GOOD * errors[best]]
    if problem.metric.of_order:  # Ranks have a poor loss, however good their order.
        shortfalls = {name: 1 - problem.score(oof) for name, oof in oofs.items()}
        least = min(shortfalls[name] for name in honest)
        suspects += [name for name in doubted if shortfalls[name] < TOO_GOOD**2 * least]
    return {
        name: f"it is too good to be true, with folds not verified: {problem.metric.name} "
        f"{figure(problem.score(oofs[name]))} against {figure(problem.score(oofs[best]))} "
        f"for {best}. {INSIST}"
        for name in suspects
    }
