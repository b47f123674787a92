"""What `improve` might try next: newcomers, and variations on the members that carry weight."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from oofstack.common.files import digest
from oofstack.learners import find_learner
from oofstack.learners.booster import Booster
from oofstack.search.trials import bare
from oofstack.settings.fields import Call
from oofstack.settings.plain import plain
from oofstack.settings.sections import Model
from oofstack.training.learner import Learner

SEED_STEP = 1000
MOST_SEEDS = 8


@dataclass(frozen=True)
class Idea:
    entry: Model
    why: str
    promise: float
    """How much it tends to help, where 1 is a strong model of a kind that the stack lacks."""
    seconds: float
    is_guessed: bool = False
    """Its time comes from the table's size, and not from a model like it."""
    is_search: bool = False
    """It is a study of the entry's parameters, which can be tried again and again."""
    made_of: str = ""
    """A hash of its feature set, since after an edit of that it is a new idea."""

    @property
    def key(self) -> str:
        entry = bare(self.entry)
        if self.is_search:
            entry = replace(entry, params={}, search=self.entry.search)
        return digest(repr([plain(entry), self.is_search, self.made_of]))[:8]


@dataclass(frozen=True)
class Member:
    name: str
    entry: Model
    weight: float
    seconds: float

    @property
    def learner(self) -> Learner:
        return find_learner(str(self.entry.learner), self.name)(**self.entry.params)

    def varied(self, why: str, promise: float, times: float = 1, **changes: Any) -> Idea:
        """`promise` is for a member that has all the weight."""
        if "params" in changes:
            changes["params"] = self.learner.named(self.entry.params) | changes["params"]
        entry = replace(self.entry, **changes)
        return Idea(entry, f"{self.name} {why}", promise * self.weight, times * self.seconds)


def variations(
    member: Member, feature_sets: Mapping[str, float], originals: Sequence[str]
) -> Iterator[Idea]:
    """`feature_sets` has the promise of each."""
    yield from _tuned(member)
    yield from _with_more_work(member)
    for name, promise in feature_sets.items():
        if name != member.entry.feature_set:
            yield member.varied(f"on the feature set {name}", promise, 1.5, features=name)
    for file in originals:
        others = [call for call in member.entry.fit if call.options.get("table") != file]
        append, look_up = (Call(step, {"table": file}) for step in ("append", "look_up"))
        yield member.varied(f"with the rows of {file}", 0.6, 1.3, fit=[append, *others])
        yield member.varied(f"with values looked up in {file}", 0.6, 1.3, fit=[look_up, *others])
        yield member.varied(f"without {file}", 0.2, fit=others)


def _tuned(member: Member) -> Iterator[Idea]:
    learner = member.learner
    search = member.entry.search
    params = {}
    if isinstance(learner, Booster):  # Its rate sets its cost, and a lower one is another idea.
        search = {"learning_rate": None} | search
        params = {"rounds": max(learner.params["rounds"], 1000)} if learner.stops_early else {}
    if learner.space or member.entry.search:
        idea = member.varied("with other parameters", 1, params=params, search=search, seeds=1)
        yield replace(idea, is_search=True, seconds=idea.seconds / member.entry.seeds)


def _with_more_work(member: Member) -> Iterator[Idea]:
    learner = member.learner
    if longer := learner.longer():
        yield member.varied("trained for longer", 1.5, 2.5, params=longer)
    if learner.seed_gain and member.entry.seeds < MOST_SEEDS:
        # New seeds, since those of the member are trained already.
        first = {"random_state": (learner.params.get("random_state") or 0) + SEED_STEP}
        seeds = min(3 * member.entry.seeds, MOST_SEEDS)
        promise = learner.seed_gain / member.entry.seeds
        times = seeds / member.entry.seeds
        yield member.varied("over more seeds", promise, times, params=first, seeds=seeds)


def boosted(member: Member, booster: Member) -> Idea:
    """The member is trained again on four inner splits of each fold."""
    fit = [*booster.entry.fit, Call("start_from", {"model": member.name})]
    idea = booster.varied(f"on what {member.name} gets wrong", 1, fit=fit)
    return replace(idea, promise=0.5 * member.weight, seconds=idea.seconds + 3.5 * member.seconds)
