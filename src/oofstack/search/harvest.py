"""What a study yields: the trials worth adding, and its history for the report."""

from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from oofstack.problem.noise import Estimate
from oofstack.search.study import MOST_CANDIDATES, Study
from oofstack.search.trials import Judge


def original(study: Study) -> FrozenTrial:
    return next(trial for trial in study.finished if "original" in trial.user_attrs)


def best_trial(study: Study, judge: Judge) -> tuple[list[FrozenTrial], Estimate | None]:
    """The best trial and its gain over the original, or over the stack. None without a gain."""
    best = study.finished[0]
    first = original(study)
    if best.value == first.value:
        return [], None
    if judge.base is None:
        return [best], judge.problem.gain(study.oof(best), study.oof(first), len(study.tried))
    gain = judge.problem.gain(judge.stacked({"": study.oof(best)}), judge.base, len(study.tried))
    return ([best], gain) if gain.value > 0 else ([], None)


def best_team(study: Study, judge: Judge, most: int) -> tuple[list[FrozenTrial], Estimate | None]:
    """Up to `most` trials, each in turn the one that most helps the stack and those before it."""
    assert judge.base is not None
    left = [trial for trial in study.finished if "original" not in trial.user_attrs]
    oofs = {str(trial.number): study.oof(trial) for trial in left[: max(MOST_CANDIDATES, most)]}
    team: dict[str, Any] = {}
    for _ in range(min(most, len(oofs))):
        losses = {
            name: judge.problem.loss(judge.stacked(team | {name: oofs[name]})) for name in oofs
        }
        name = min(losses, key=lambda name: losses[name])
        team[name] = oofs.pop(name)
    gain = judge.problem.gain(judge.stacked(team), judge.base, len(study.tried))
    chosen = [trial for trial in left if str(trial.number) in team]
    return (chosen, gain) if gain.value > 0 else ([], None)


def history(study: Study) -> dict[str, Any]:
    trials = [
        {
            "number": t.number,
            "state": t.state.name.lower(),
            "score": t.value if t.state.name == "COMPLETE" else None,
        }
        for t in study.tried
    ]
    return {"name": study.optuna.study_name, "trials": trials, "importance": _importance(study)}


def _importance(study: Study) -> dict[str, float]:
    """From the first fold's loss, which pruned trials have too, or else from the final scores."""
    tried = [trial for trial in study.tried if len(trial.params) == len(study.space)]
    values = [(t, t.intermediate_values.get(1, t.value)) for t in tried]
    known = [(trial, value) for trial, value in values if value is not None and np.isfinite(value)]
    if len({value for _, value in known}) < 3:
        return {}
    copy = optuna.create_study(direction=study.optuna.direction)
    copy.add_trials(
        optuna.trial.create_trial(
            params=trial.params, distributions=trial.distributions, value=value
        )
        for trial, value in known
    )
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
    found = optuna.importance.get_param_importances(copy, evaluator=evaluator)
    return {name: float(share) for name, share in found.items()}
