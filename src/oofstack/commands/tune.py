"""Tune one base model, and add the result to params.yaml."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from optuna.trial import FrozenTrial

from oofstack.common.errors import require_choice
from oofstack.common.files import write_json
from oofstack.common.formatting import figure
from oofstack.learners import find_learner
from oofstack.pipeline.checks import checked_settings
from oofstack.pipeline.dvc import repro
from oofstack.report.leaderboard import describe
from oofstack.search import harvest
from oofstack.search.study import Study
from oofstack.search.tuner import Goal, Tuner, name_for_trial, stack_around
from oofstack.settings.plain import plain
from oofstack.settings.sections import Model
from oofstack.workspace.editing import add_model
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths

DEFAULT_TRIALS = 50


def run(
    paths: Paths,
    model: str,
    trials: int | None,
    timeout: float | None,
    goal: Goal,
    keep: int | None,
    seed: int,
) -> None:
    settings = checked_settings(paths)
    trained = [name for name, entry in settings.models.items() if not entry.pair]
    require_choice(model, trained, "base model", "tune")
    needs_stack = goal == "stack" or keep is not None
    stages = [f"oof@{name}" for name in stack_around(settings, model)] if needs_stack else ["plan"]
    repro(paths, "--quiet", *stages)
    tuner = Tuner(paths, settings, model, goal, seed)
    with closing(tuner.study):
        tuner.search(trials or (None if timeout else DEFAULT_TRIALS), timeout)
    study = tuner.study
    metric = tuner.study.metric
    about = {"model": model, "goal": goal, "metric": metric.name, "sign": metric.sign}
    write_json(paths.studies / f"{study.optuna.study_name}.json", about | harvest.history(study))

    chosen, gain = tuner.chosen(keep)
    against = "the present stack" if needs_stack else model
    if settings.models[model].frozen and not needs_stack:
        against += " as it would train today, not its frozen pair"
    if gain is None:
        print(f"\nNo trial beat {against}, so nothing is added.")
        return
    print(f"\nAgainst {against}: {describe(gain)}.")
    _add(paths, model, settings.models[model], chosen, study)


def _add(
    paths: Paths, name: str, entry: Model, chosen: Sequence[FrozenTrial], study: Study
) -> None:
    metric = study.metric.name
    tries = len(study.tried) + entry.tries - 1
    params = find_learner(str(entry.learner), name)().named(entry.params)
    for trial in reversed(chosen):
        tuned = _bare(replace(entry, params=params | trial.user_attrs["params"]))
        settings = read_settings(paths)
        score = f"{metric} {figure(trial.user_attrs['score'])}"
        if same := [n for n, each in settings.models.items() if _bare(each) == tuned]:
            print(f"Trial {trial.number} ({score}) is already in params.yaml, as {same[0]}.")
            continue
        new = name_for_trial(settings, name, trial.number)
        add_model(
            paths, new, plain(replace(tuned, tries=tries, note=f"tuned from {name}")), after=name
        )
        print(f"Added {new} ({score}) to params.yaml. `dvc repro` trains it.")


def _bare(entry: Model) -> Model:
    return replace(entry, search={}, note=None, frozen=False, tries=1)
