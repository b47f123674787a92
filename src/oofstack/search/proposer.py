"""The ideas that suit one workspace and this machine."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from oofstack.common.files import digest
from oofstack.data.originals import find_originals
from oofstack.features import STEPS, expand
from oofstack.learners.booster import Booster
from oofstack.pipeline.specs import Specs
from oofstack.search.ideas import Idea, Member, boosted, variations
from oofstack.search.newcomers import FEATURE_SETS, PLAIN, Newcomers
from oofstack.search.roster import free_name
from oofstack.settings.fields import Call
from oofstack.settings.graph import feature_lineage
from oofstack.settings.sections import FeatureSet, Settings
from oofstack.workers import machine
from oofstack.workspace.components import Components, declared, missing_libraries
from oofstack.workspace.feature_sets import FeatureSets
from oofstack.workspace.store import Store

MOST_VARIED = 8
USERS_SET_PROMISE = 0.4
DEEPER_PROMISE = 1.5
IMPORT_SECONDS = 5
GPU_SPEED = 8
LEAST_GPU_SECONDS = 20


class Proposer:
    def __init__(self, store: Store, settings: Settings, weights: Mapping[str, float]) -> None:
        self.store = store
        self.plain = _best_plain_set(settings, weights)
        self.is_forecast = settings.folds.kind == "forecast"
        self.stored = set(settings.features)
        for_metas = {entry.features for entry in settings.stack.models.values()}
        for_metas -= {entry.feature_set for entry in settings.models.values()}
        self.promises = {
            name: USERS_SET_PROMISE for name in settings.features if name not in for_metas
        }
        self.features = dict(settings.features)
        """The workspace's sets, and those that it might add."""
        names = {PLAIN: self.plain}
        for wanted, (steps, promise) in FEATURE_SETS.items():
            names[wanted] = self._propose(wanted, FeatureSet([self.plain], steps), promise)
        if deeper := _deeper(settings, self.plain):
            self._propose("deep", deeper, DEEPER_PROMISE)
        self.settings = replace(settings, features=self.features)
        self.components = Components(self.settings)
        specs = Specs(store.paths, self.settings)
        self.hashes = {name: digest(specs.features(name).text) for name in self.features}
        stored = FeatureSets(store, settings)[self.plain]
        self.fitted = dict.fromkeys(names.values(), stored)
        """A set that only adds in-fold steps has its parent's stored columns."""
        columns = stored.frame.shape[1]
        near = _weight_on(FEATURE_SETS["near"][0], settings, weights)
        self.newcomers = Newcomers(store.problem, columns, names, machine.cores(), near)
        self.without_gpu: set[str | None] = set()
        """Learners that failed on it."""

    def _propose(self, wanted: str, new: FeatureSet, promise: float) -> str:
        same = [name for name, each in self.features.items() if replace(each, note=None) == new]
        name = same[0] if same else free_name(wanted, self.features)
        self.features.setdefault(name, new)
        self.promises[name] = promise
        return name

    def ready(self, features: FeatureSets, name: str) -> None:
        """Give it the columns of a set that no stage has stored."""
        features.fitted |= self.fitted
        if name not in self.fitted and name not in self.stored:
            features.fit(name)
            self.fitted[name] = features[name]

    def ideas(self, members: Sequence[Member]) -> Iterator[Idea]:
        """`members` are the stack's trained models, the heaviest first."""
        found = [self._with_original(idea, members) for idea in self.newcomers]
        boosters = [each for each in members if self._is_plain_booster(each)]
        for member in members[:MOST_VARIED]:
            promises = {} if member.learner.reads_series else self.promises
            found += variations(member, promises, self.originals)
            if not self._builds_on_a_model(member):
                others = [each for each in boosters if each.entry.learner != member.entry.learner]
                found += [boosted(member, booster) for booster in others[:1]]
        for idea in found:
            learner = self.components.learner(idea.entry, "improve")
            if not missing_libraries(learner):
                seconds = idea.seconds + IMPORT_SECONDS * bool(learner.extra)
                idea = replace(idea, made_of=self.hashes[idea.entry.feature_set], seconds=seconds)
                yield self._on_gpu(idea) if learner.repeats_on_gpu else idea

    def _with_original(self, idea: Idea, members: Sequence[Member]) -> Idea:
        """A newcomer uses it, or a forecast's level, as the heaviest member does."""
        plain = (
            m for m in members if not m.learner.reads_series and not self._builds_on_a_model(m)
        )
        calls = next((member.entry.fit for member in plain), [])
        fit = [call for call in calls if call.options.keys() == {"table"} or self.is_forecast]
        return replace(idea, entry=replace(idea.entry, fit=fit))

    def _builds_on_a_model(self, member: Member) -> bool:
        return bool(declared(self.components.of_entry(member.entry, member.name), "models"))

    def _is_plain_booster(self, member: Member) -> bool:
        return isinstance(member.learner, Booster) and not self._builds_on_a_model(member)

    def _on_gpu(self, idea: Idea) -> Idea:
        entry = idea.entry
        is_worth_it = entry.device == "cpu" and idea.seconds > LEAST_GPU_SECONDS
        if not is_worth_it or entry.learner in self.without_gpu or not self.has_gpu:
            return idea
        return replace(idea, entry=replace(entry, device="cuda"), seconds=idea.seconds / GPU_SPEED)

    @cached_property
    def has_gpu(self) -> bool:
        """Asked of another process, since workers cannot be forked from one that has used CUDA."""
        tool = shutil.which("nvidia-smi")
        listed = subprocess.run([tool, "-L"], capture_output=True, check=False) if tool else None
        return listed is not None and listed.stdout.startswith(b"GPU")

    @cached_property
    def originals(self) -> list[str]:
        store = self.store
        raw = store.paths.raw
        files = sorted(f.relative_to(raw).as_posix() for f in raw.rglob("[!.]*") if f.is_file())
        found = find_originals(
            raw, files, self.settings, store.rows, store.tasks, store.ys, store.schema
        )
        return [file for file in found if not found[file]]


def _deeper(settings: Settings, name: str) -> FeatureSet | None:
    """The set's steps with its parents', if any of them can make more columns."""
    calls = [
        call for each in feature_lineage(settings, name) for call in settings.features[each].steps
    ]
    changes = [STEPS.make(expand([call], name)[0], name).deeper() for call in calls]
    steps = [
        Call(call.name, call.options | more) for call, more in zip(calls, changes, strict=True)
    ]
    return FeatureSet([], steps) if any(changes) else None


def _sets_behind(settings: Settings, model: str) -> Sequence[str]:
    entry = settings.models[model]
    return () if entry.pair else feature_lineage(settings, entry.feature_set)


def _weight_on(steps: Sequence[Call], settings: Settings, weights: Mapping[str, float]) -> float:
    """That of the models which use these steps, under any options."""

    def uses_them(model: str) -> bool:
        sets = _sets_behind(settings, model)
        used = {call.name for each in sets for call in settings.features[each].steps}
        return all(step.name in used for step in steps)

    return sum(weight for name, weight in weights.items() if uses_them(name))


def _best_plain_set(settings: Settings, weights: Mapping[str, float]) -> str:
    """Among the sets with the fewest in-fold steps, the last that much of the weight rests on."""
    behind = dict.fromkeys(settings.features, 0.0)
    for name, weight in weights.items():
        for each in _sets_behind(settings, name):
            behind[each] += weight
    components = Components(settings)

    def rank(name: str) -> tuple[bool, bool, int, int]:
        once, in_folds = components.steps(name)
        has_history = any(each.step.by_origin for each in in_folds)
        return has_history, behind[name] >= max(behind.values()) / 2, -len(in_folds), len(once)

    return max(settings.features, key=rank)
