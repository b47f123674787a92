"""Trying ideas against the clock, the most promising per second first, and keeping what helps."""

import sys
import time
from collections import defaultdict
from dataclasses import replace

import optuna

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError
from oofstack.common.files import digest
from oofstack.common.formatting import duration, figure
from oofstack.ensemble.contribution import likely_blender
from oofstack.search.audition import Audition, HangError, ReadyFolds, TooSlowError
from oofstack.search.handover import TrainedFolds, hand_over
from oofstack.search.ideas import Idea, Member
from oofstack.search.journal import Journal, Try
from oofstack.search.next_trial import entry_for
from oofstack.search.proposer import Proposer
from oofstack.search.roster import Roster, free_name
from oofstack.search.team import LEAST_GAIN, Team
from oofstack.search.trials import after_post, bare, usable_oofs
from oofstack.settings.sections import Model, Settings
from oofstack.workspace import scratch
from oofstack.workspace.assembly import Assembly
from oofstack.workspace.paths import Paths
from oofstack.workspace.spec import Spec
from oofstack.workspace.store import Store
from oofstack.workspace.submissions import read_summary

MOST_KEPT = 12
MOST_JUDGES = 30
"""Of a larger stack, only the heaviest members are blended to judge a candidate."""
CLOSING_SECONDS = 8.0
SECONDS_PER_ENTRY = 1.2
"""The last `dvc repro` takes these, beside the time of the stage `stack`."""
UNLOADING_SECONDS = 5
"""For a process that has imported PyTorch to end."""


class Improver:
    def __init__(self, paths: Paths, settings: Settings, sources: Spec, end: float) -> None:
        self.paths = paths
        self.sources = sources
        self.end = end
        self.store = store = Store(paths)
        problem = digest(store.digest + store.fingerprint + settings.metric)
        self.journal = Journal(paths.tuning / "improve.json", problem)
        self.roster = Roster(paths, self.journal)
        oofs = usable_oofs(store, settings, settings.models)
        team = Team(store.problem, likely_blender(settings, read_summary(paths)["submitted"]), oofs)
        light = sorted(oofs, key=lambda name: -team.weights[name])[MOST_JUDGES:]
        self.team = team.without(*light) if light else team
        self.proposer = Proposer(store, settings, team.weights)
        self.settings = self.proposer.settings
        self.before = set(settings.models)
        timings = scratch.latest_timings(paths)
        self.seconds = {name: timing["seconds"] for name, timing in timings.items()}
        self.stack_seconds = scratch.stack_seconds(paths)
        self.test_seconds = defaultdict[str, float](float)
        """For each feature set, how long the last model on it took to predict test."""
        self.ready = ReadyFolds()
        self.tried = 0

    def run(self) -> None:
        metric = self.store.problem.metric.name
        print(f"The blend has {metric} {figure(self.team.score)}.", flush=True)
        while idea := self._next():
            self._try(idea)
        if self.tried:
            self.roster.write(self.settings, {})

    @property
    def deadline(self) -> float:
        new = len(self.settings.models.keys() - self.before) + 1
        blends = len(self.settings.stack.models) + 1  # The verdict takes one too.
        stacking = max(blends * self.team.seconds, self.stack_seconds)
        closing = CLOSING_SECONDS + SECONDS_PER_ENTRY * new + stacking
        return self.end - closing - UNLOADING_SECONDS * ("torch" in sys.modules)

    def _grace(self) -> float:
        """A gain that is in hand may take a little of the closing time to predict test."""
        return self.deadline + CLOSING_SECONDS / 2 - time.monotonic()

    def _next(self) -> Idea | None:
        journal = self.journal
        present = [_as_trained(entry) for entry in self.settings.models.values()]
        ideas = [
            idea
            for idea in self.proposer.ideas(self.members())
            if journal.is_open(idea) and (idea.is_search or _as_trained(idea.entry) not in present)
        ]
        start = time.monotonic() + self.team.seconds
        in_time = [i for i in ideas if journal.seconds(i) < 0.8 * (self._due(i) - start)]
        return max(in_time, key=journal.worth, default=None)

    def _due(self, idea: Idea) -> float:
        """When its folds must end, since a gain is lost if there is no time to predict test."""
        return self.deadline - self.test_seconds[idea.entry.feature_set]

    def members(self) -> list[Member]:
        usual = self.proposer.newcomers.typical_seconds
        return [
            Member(name, entry, weight + 0.01, self.seconds.get(name, usual))
            for name, weight in sorted(self.team.weights.items(), key=lambda item: -item[1])
            if not (entry := self.settings.models[name]).pair
        ]

    def _try(self, idea: Idea) -> None:
        started = time.monotonic()
        taken = [*self.settings.models, *self.settings.stack.models]
        name = free_name(f"{idea.entry.learner}_{len(self.journal.tries) + 1}", taken)
        # That another model was quicker than its guess is no sign that this one hangs.
        expected = max(self.journal.seconds(idea), idea.seconds)
        audition = Audition(self.team, expected, self._due(idea))
        gain = 0.0
        is_late = False
        try:
            with entry_for(idea, audition, self.paths.tuning, self.journal.problem) as entry:
                oof = audition.run(self._assembly(name, entry), name, self.ready)
            self.seconds[name] = time.monotonic() - started
            team, outcome = self._judge(name, entry, oof)
            if team is not self.team:
                self._hand_over(name, entry, audition.trained)
        except optuna.TrialPruned as reason:
            outcome = str(reason)
        except HangError:
            outcome = f"stopped after {duration(time.monotonic() - started)}: it hangs, or is slow"
        except (TooSlowError, TimeoutError):  # In its folds, or as it predicts test.
            is_late = True
            outcome = "too slow for the time that is left"
        except UserError as error:
            self.sources.require_unchanged(self.paths)
            outcome = f"failed: {error}"
            if idea.entry.device == "cuda":
                self.proposer.without_gpu.add(idea.entry.learner)
        else:
            gain = team.gain_over(self.team)
            if team is not self.team:
                self._keep(name, entry, idea.why, team)
        seconds = time.monotonic() - started
        projected = max(audition.projected or 0, seconds) if is_late else audition.projected
        overrun = projected and projected / idea.seconds
        self.journal.add(Try(idea.key, str(idea.entry.learner), seconds, gain, overrun, is_late))
        self.tried += 1
        self._say(name, idea, outcome)

    def _hand_over(self, name: str, entry: Model, folds: TrainedFolds) -> None:
        started = time.monotonic()
        assembly = self._assembly(name, entry)
        hand_over(assembly, name, folds, self.seconds[name], self.sources, self._grace)
        self.test_seconds[entry.feature_set] = time.monotonic() - started

    def _say(self, name: str, idea: Idea, outcome: str) -> None:
        minutes, seconds = divmod(max(int(self.end - time.monotonic()), 0), 60)
        print(f"{minutes:3}:{seconds:02} left  {name} ({idea.why}): {outcome}", flush=True)

    def _assembly(self, name: str, entry: Model) -> Assembly:
        settings = replace(self.settings, models=self.settings.models | {name: entry})
        assembly = Assembly(self.store, settings)
        for each in assembly.components.feature_sets_read(name):
            self.proposer.ready(assembly.features, each)
        return assembly

    def _judge(self, name: str, entry: Model, oof: Array) -> tuple[Team, str]:
        """The team that it leaves, and why."""
        oof = after_post(self.store, name, entry, oof)
        alone = f"{self.store.problem.metric.name} {figure(self.store.problem.score(oof))} alone"
        if twin := self.team.twin_of(oof):
            return self.team, f"{alone}, the same as {twin}"
        team = self.team.joined_by(name, oof)
        if not team.beats(self.team):
            return self.team, f"{alone}, no help"
        team = self._trimmed(team, name, entry)
        if team.gain_over(self.team) <= 0:
            return self.team, f"{alone}, no better than those that are kept"
        if team.is_a_gamble(self.team):
            return self.team, f"{alone}, a large change on too little evidence"
        in_place = "".join(f" in place of {each}" for each in self.team.oofs.keys() - team.oofs)
        return team, f"{alone}, KEPT{in_place}, blend {figure(team.score)}"

    def _keep(self, name: str, entry: Model, why: str, team: Team) -> None:
        change = f"{figure(self.team.score)} to {figure(team.score)}"
        entry = replace(entry, note=f"{why}; took the blend from {change}")
        dropped = self.team.oofs.keys() - team.oofs
        self.roster.write(self.settings, {name: entry}, dropped)
        models = {n: each for n, each in self.settings.models.items() if n not in dropped}
        self.settings = replace(self.settings, models=models | {name: entry})
        self.proposer.components.settings = self.settings
        self.team = team

    def _trimmed(self, team: Team, name: str, entry: Model) -> Team:
        """Without the lightest of its own entries, if that is one too many or is not missed."""
        needed = self._assembly(name, entry).components.model_lineage(name)
        own = [each for each in self.roster.droppable() if each in team.oofs and each not in needed]
        if not own:
            return team
        fewer = team.without(min(own, key=team.weights.__getitem__))
        is_full = len(own) + len(needed) > MOST_KEPT
        return fewer if is_full or team.gain_over(fewer) < LEAST_GAIN / 2 else team


def _as_trained(entry: Model) -> Model:
    return replace(bare(entry), features=entry.feature_set)
