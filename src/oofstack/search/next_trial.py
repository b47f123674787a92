"""An idea's entry. For a search, that is the next trial of its study."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import optuna
from optuna.trial import TrialState

from oofstack.learners import find_learner
from oofstack.learners.space import search_space, suggest
from oofstack.search.audition import Audition
from oofstack.search.ideas import Idea
from oofstack.search.roster import free_name
from oofstack.search.study import Study
from oofstack.search.trials import bare
from oofstack.settings.sections import Model


@contextmanager
def entry_for(idea: Idea, audition: Audition, folder: Path, problem: str) -> Iterator[Model]:
    """The study is told the model's own loss, since its gain changes with the stack."""
    entry = idea.entry
    if not idea.is_search:
        yield bare(entry)
        return
    learner = find_learner(str(entry.learner), "improve")(**entry.params)
    space = search_space(learner, entry.search, "search")
    name = f"improve-{free_name(str(entry.learner), ())}-{idea.key}{problem[:4]}"
    with closing(Study(folder, name, -1, space, seed=int(idea.key[:6], 16))) as study:
        study.recover()
        trial = study.optuna.ask()
        audition.report = lambda fits, loss: trial.report(loss, fits)
        state = TrialState.FAIL
        try:
            yield bare(replace(entry, params=entry.params | suggest(trial, space)))
            state = TrialState.COMPLETE
        except optuna.TrialPruned:
            state = TrialState.PRUNED
            raise
        finally:
            study.optuna.tell(trial, audition.loss if state == TrialState.COMPLETE else None, state)
