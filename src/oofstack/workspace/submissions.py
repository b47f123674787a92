"""Submissions from the stored pairs: for the entry that the stack chose, or for any other."""

from collections.abc import Mapping

import pandas as pd

from oofstack.common.errors import require_choice
from oofstack.common.files import read_pickle
from oofstack.ensemble.choice import Choice, choose
from oofstack.ensemble.fitted import Finish
from oofstack.ensemble.post import fit_post
from oofstack.problem.pair import Pair
from oofstack.settings.sections import Settings
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store


def settle(
    store: Store, settings: Settings, candidates: Mapping[str, Pair]
) -> tuple[Finish, Choice]:
    """Put each candidate through the stack's post steps, and choose one with its decision rule."""
    posted = {
        name: fit_post(settings.stack.post, "stack.post", store.problem, pair, lambda: store.rows)
        for name, pair in candidates.items()
    }
    choice = choose(store.problem, {name: pair.oof for name, (pair, _) in posted.items()})
    return Finish(choice.name, posted[choice.name][1], choice.rules, choice.estimate.value), choice


def finish_of(store: Store, model: str | None = None) -> Finish:
    """How an entry becomes a submission. By default, the entry that the stack chose."""
    paths = store.paths
    paths.use_own_code()
    finish: Finish = read_pickle(paths.built(paths.stack / "finish.pkl"))
    if model is None or model == finish.model:
        return finish
    settings = Spec.read(paths.stack / "spec.yaml").settings
    require_choice(model, [*settings.stack.models, *settings.models], "model", "--model")
    return settle(store, settings, {model: store.read_pair(store.folder_of(model))[0]})[0]


def submission_of(store: Store, finish: Finish) -> pd.DataFrame:
    predictions = store.read_pair(store.folder_of(finish.model))[0].test
    if finish.post.steps:
        predictions = finish.post.apply(predictions, store.rows[1])
    return store.submission(finish.decide(predictions))
