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
from oofstack.pipeline.specs import Specs
from oofstack.report.leaderboard import describe
from oofstack.search import harvest
from oofstack.search.handover import hand_over, sources_of
from oofstack.search.trials import bare
from oofstack.search.tuner import Goal, Tuner, name_for_trial, stack_around
from oofstack.settings.plain import plain
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.editing import add_model
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec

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
    repro(paths, *stages)
    sources = sources_of(Specs(paths, settings))
    tuner = Tuner(paths, settings, model, goal, seed)
    with closing(tuner.study):
        tuner.search(trials or (None if timeout else DEFAULT_TRIALS), timeout)
    study = tuner.study
    metric = tuner.store.problem.metric
    about = {"model": model, "goal": goal, "metric": metric.name, "sign": metric.sign}
    write_json(paths.studies / f"{study.optuna.study_name}.json", about | harvest.history(study))

    chosen, gain = tuner.chosen(keep)
    against = "the present stack" if needs_stack else model
    if settings.models[model].frozen and not needs_stack:
        against += " as it would train today, not its frozen pair"
    if gain is None:
        print(f"\nNo trial beat {against}, so nothing is added.")
    else:
        print(f"\nAgainst {against}: {describe(gain)}.")
        _add(tuner, chosen, sources)
    study.discard_folds(study.finished)


def _add(tuner: Tuner, chosen: Sequence[FrozenTrial], sources: Spec) -> None:
    paths, name, entry, study = tuner.paths, tuner.name, tuner.entry, tuner.study
    metric = tuner.store.problem.metric.name
    tries = len(study.tried) + entry.tries - 1
    params = find_learner(str(entry.learner), name)().named(entry.params)
    for trial in reversed(chosen):
        tuned = bare(replace(entry, params=params | trial.user_attrs["params"]))
        settings = read_settings(paths)
        score = f"{metric} {figure(trial.user_attrs['score'])}"
        if same := [n for n, each in settings.models.items() if bare(each) == tuned]:
            print(f"Trial {trial.number} ({score}) is already in params.yaml, as {same[0]}.")
            continue
        new = name_for_trial(settings, name, trial.number)
        if folds := study.folds(trial):
            with_it = replace(tuner.settings, models=tuner.settings.models | {new: tuned})
            seconds = sum(each.seconds for each in folds.values())
            hand_over(Assembly(tuner.store, with_it), new, folds, seconds, sources)
        add_model(
            paths, new, plain(replace(tuned, tries=tries, note=f"tuned from {name}")), after=name
        )
        print(f"Added {new} ({score}) to params.yaml. `dvc repro` takes it into the stack.")
