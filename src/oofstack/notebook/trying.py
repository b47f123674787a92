"""From what a cell passes to `try_model`, to its score and what it adds to the stack."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, require_choice
from oofstack.common.files import digest
from oofstack.ensemble.contribution import likely_blender
from oofstack.learners import find_learner
from oofstack.notebook import trial
from oofstack.notebook.attempt import Attempt
from oofstack.notebook.keeping import NOTE, Proposal, keep
from oofstack.notebook.transcript import Transcript, is_step
from oofstack.pipeline.stages.attempt import NAME
from oofstack.problem.noise import Estimate
from oofstack.problem.pair import Pair
from oofstack.search.team import Team
from oofstack.search.trials import bare
from oofstack.settings.fields import Entries
from oofstack.settings.plain import plain
from oofstack.settings.sections import FeatureSet, MetaModel, Model, Settings
from oofstack.settings.validation import parse
from oofstack.workspace.params import read_settings
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import read_summary


@dataclass
class Bench:
    paths: Paths
    tried: set[Path] = field(default_factory=set)
    """The best of many ideas has more to prove than the first."""

    def attempt(
        self, thing: Any, against: str | None, features: Mapping[str, Any] | None
    ) -> Attempt:
        paths = self.paths
        paths.use_own_code()
        settings = read_settings(paths)
        if against is not None:
            require_choice(against, [*settings.models, *settings.stack.models], "model", "against")
        model = against if against in settings.models else _best_trained(paths, settings)
        proposal = _proposal(paths, settings, thing, model, features or {})
        with trial.with_code(paths, proposal.files) as ahead:
            folder = trial.folder_for(ahead, proposal.added_to(settings))
            if not folder.exists():
                trial.train(ahead, proposal.added_to(settings), folder)
        self.tried.add(folder)
        tries = len(self.tried)
        store = Store(paths)
        problem = store.problem
        pair = Pair.read(folder)
        is_base = isinstance(proposal.entry, Model)
        against = against or (model if is_base and model else read_summary(paths)["submitted"])
        return Attempt(
            problem.score(pair.oof),
            against,
            problem.gain(pair.oof, _oof(store, against), tries),
            replace(_stack_gain(store, pair.oof, is_base), tries=tries),
            *pair.frames(store.tasks, *store.ids),
            partial(keep, paths, proposal, folder, tries),
        )


def _best_trained(paths: Paths, settings: Settings) -> str | None:
    """Not one that a notebook kept, or a cell would build on its own result when it ran again."""
    ranked = (
        (row["name"], settings.models.get(row["name"])) for row in read_summary(paths)["models"]
    )
    return next((name for name, e in ranked if e and not e.pair and e.note != NOTE), None)


def _proposal(
    paths: Paths, settings: Settings, thing: Any, model: str | None, features: Mapping[str, Any]
) -> Proposal:
    transcript = Transcript(paths)
    if not isinstance(features, Mapping):
        raise UserError("features: give feature sets by name, as in params.yaml.")
    sets = {
        name: transcript.section(each) if isinstance(each, Mapping) else each
        for name, each in features.items()
    }
    if isinstance(thing, list) or is_step(thing):
        if model is None or settings.models[model].pair:
            raise UserError("a step is tried on a trained model. Name one as `against`.")
        before = settings.models[model]
        steps = transcript.section({"from": [before.feature_set], "steps": thing})
        sets[name := _set_name(settings, steps)] = steps
        entry = plain(replace(bare(before), features=name))
    else:
        entry = transcript.section(thing if isinstance(thing, Mapping) else {"learner": thing})
    is_meta = "inputs" in entry or _blends(entry.get("learner"))
    return Proposal(
        parse(MetaModel if is_meta else Model, entry, "entry"),
        parse(Entries[FeatureSet], sets, "features"),
        transcript.files,
    )


def _blends(learner: Any) -> bool:
    is_built_in = isinstance(learner, str) and "." not in learner
    return is_built_in and find_learner(learner, "entry.learner")().blends


def _set_name(settings: Settings, steps: Mapping[str, Any]) -> str:
    """After its last step's module, or else its class. Other options must give another name."""
    last = parse(FeatureSet, steps, "steps")
    if not last.steps:
        raise UserError("the list of steps is empty.")
    parts = last.steps[-1].name.split(".")
    name = parts[-2 if parts[:2] == ["competition", "notebook"] else -1].strip("_")[:50]
    is_own = replace(settings.features.get(name, last), note=None) == last
    is_alone = len(last.steps) == 1 and not last.steps[0].options
    return name if is_own and is_alone else f"{name}_{digest(repr(steps))[:4]}"


def _oof(store: Store, model: str) -> Array:
    return store.read_pair(store.folder_of(model))[0].oof


def _stack_gain(store: Store, oof: Array, is_base: bool) -> Estimate:
    summary = read_summary(store.paths)
    if not is_base:
        return store.problem.gain(oof, _oof(store, summary["submitted"]))
    oofs = {name: _oof(store, name) for name in summary["pairs"] if name not in summary["left_out"]}
    settings = Spec.read(store.paths.stack / "spec.yaml").settings
    team = Team(store.problem, likely_blender(settings, summary["submitted"]), oofs)
    if twin := team.twin_of(oof):  # It has been kept, and the cell runs again.
        without = team.without(twin) if len(oofs) > 1 else team
        return store.problem.gain(team.blended, without.blended)
    return store.problem.gain(team.joined_by(NAME, oof).blended, team.blended)
