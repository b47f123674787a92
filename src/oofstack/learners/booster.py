"""What the boosters share, so that parameters from a notebook work as they are pasted."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import mode
from typing import Any, ClassVar

import pandas as pd

from oofstack.common.arrays import Array
from oofstack.common.errors import UserError, blaming, listing
from oofstack.learners.by_column import ColumnPlaces, parsed
from oofstack.learners.encoding import AsCategories
from oofstack.learners.objectives import PER_CLASS, TASKS, Family, require_suitable
from oofstack.learners.own_objective import OwnObjective, is_own
from oofstack.learners.rehearsal import made_up_fold, on_made_up_columns
from oofstack.learners.rounds import LEAST_GAIN, require_counts
from oofstack.learners.standard import Freedom, Standardised
from oofstack.learners.vocabulary import Vocabulary
from oofstack.settings.sections import Kind
from oofstack.training.learner import Fold

UNSTOPPED_ROUNDS = 500
LEAST_RATE = 0.015
EVERY_KIND: tuple[Kind, ...] = ("binary", "regression", "multiclass")


class Booster(Standardised):
    """A subclass declares its library's names, and trains with `passed_on(fold)`."""

    stops_early = stops_on_held_out = takes_offset = True
    seed_gain = 0.4
    vocabulary: ClassVar[Vocabulary]
    usual_objectives: ClassVar[Mapping[str, str]]
    """By the kind of classes, or by a regression's loss."""
    objectives: ClassVar[Mapping[str, Family]]
    metrics: ClassVar[Mapping[str, Family]]
    """The metrics that leave the target some freedom."""

    as_categories: AsCategories | None = None
    own: OwnObjective | None = None

    def __init__(self, **params: Any) -> None:
        given = self.named({name: value for name, value in params.items() if value is not None})
        self.given = given
        unsuited = self.unsuited_defaults(given)
        defaults = {name: value for name, value in self.defaults.items() if name not in unsuited}
        self.space = {name: values for name, values in self.space.items() if name not in unsuited}
        self.stops_early = self.keeps_earlier_rounds(given)
        self.params = defaults | ({} if self.stops_early else {"rounds": UNSTOPPED_ROUNDS}) | given
        if is_own(given.get("objective")):
            self.imports = [given["objective"].rpartition(".")[0]]

    def unsuited_defaults(self, given: Mapping[str, Any]) -> list[str]:
        """Those of our defaults that would spoil or forbid what the user asks for."""
        return []

    def keeps_earlier_rounds(self, given: Mapping[str, Any]) -> bool:
        """Whether the model can be cut back to what it was after an earlier round."""
        return True

    def bare(self, name: str) -> str:
        """An objective or metric as the tables have it."""
        return name

    def metric(self) -> str | None:
        """The user's metric that decides when to stop."""
        raise NotImplementedError

    def named(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {self.vocabulary.name(name): value for name, value in params.items()}

    def longer(self) -> dict[str, Any]:
        params = self.params
        if not self.stops_early or params.get("learning_rate", 0) < LEAST_RATE:
            return {}
        rate = float(f"{params['learning_rate'] / 2.5:.2g}")
        rounds = min(4 * params["rounds"], 20_000)
        return {"learning_rate": rate, "rounds": rounds, "patience": 2 * params["patience"]}

    def objective(self, fold: Fold) -> str:
        kind = fold.target.kind if fold.target.has_probabilities else fold.loss
        return str(self.params.get("objective", self.usual_objectives[kind]))

    def outputs(self, fold: Fold) -> int:
        """How many margins a row has."""
        if self.own:
            return fold.target.width
        return len(fold.target.classes) if self.family(self.objective(fold)) in PER_CLASS else 1

    def family(self, objective: str) -> Family:
        if is_own(objective):
            return "own"
        if self.bare(objective) not in self.objectives:
            choices = listing(self.objectives, len(self.objectives))
            raise UserError(f"the objective {objective!r} cannot be used. These can: {choices}.")
        return self.objectives[self.bare(objective)]

    def freedom(self) -> Freedom:
        needs = {self.family(self.params.get("objective", self.usual_objectives["squared"]))}
        if metric := self.metric():
            needs.add(self.metrics.get(self.bare(metric), "as_is"))
        if any(self.params.get(name) for name in self.vocabulary.in_units):
            needs.add("any_origin")
        if needs - {"any_unit", "any_origin"} or self.params.get("boost_from_average") is False:
            return "as_is"
        return "any_origin" if "any_origin" in needs else "any_unit"

    def least_gain(self, fold: Fold) -> float:
        """A share of the loss measures progress only where a perfect model's loss is zero."""
        is_usual = self.objective(fold) in self.usual_objectives.values() and not self.metric()
        return LEAST_GAIN if is_usual else 0.0

    def passed_on(self, fold: Fold) -> dict[str, Any]:
        """The library's own parameters, with columns by their places in this fold."""
        own = {n: value for n, value in self.params.items() if self.vocabulary.is_passed_on(n)}
        columns = ColumnPlaces(fold)
        for name, value in own.items():
            if name in self.vocabulary.per_column:
                own[name] = columns.values(value, self.vocabulary.per_column[name], name)
            elif name == "interaction_constraints":
                groups = [columns.places(group, name) for group in parsed(value)]
                own[name] = [group for group in groups if group]
            elif name.endswith("_seed"):
                own[name] = fold.seed_from(value)
        return own

    def fit(self, fold: Fold) -> None:
        self._require_suitable(fold.target.kind, fold.fit.offset is not None)
        if self.params.get("cat_features", "auto") != "auto":
            places = ColumnPlaces(fold).places(self.params["cat_features"], "cat_features")
            self.as_categories = convert = AsCategories(fold.fit.x.iloc[:, places])
            fold = fold.with_parts(lambda part: replace(part, x=convert(part.x)))
        if is_own(objective := self.objective(fold)):
            if self.metric():
                raise UserError("training stops on your objective's own loss. Remove the metric.")
            self.own = OwnObjective.for_fold(objective, fold)
        seed = fold.seed_from(self.params.get("random_state"))
        super().fit(replace(fold, seed=seed, stop=fold.stop if self.stops_early else None))

    def predict(self, x: pd.DataFrame) -> Array:
        values = super().predict(self.as_categories(x) if self.as_categories else x)
        return self.own.predictions(values) if self.own else values

    def check(self, params: Mapping[str, Any], device: str, where: str) -> None:
        for name in params:
            self.vocabulary.require_known(name, where)
        learner = type(self)(**params)
        with blaming(where):
            require_counts(learner.params)
            objective = learner.params.get("objective")
            kinds = EVERY_KIND if objective is None else TASKS[self.family(str(objective))]
        refusals = []
        for kind in kinds:  # The task is not known yet, so any will do.
            try:
                return learner.check_task(kind, False, device, where)
            except UserError as refusal:
                refusals.append(str(refusal))
        raise UserError(mode(refusals))

    def check_task(self, kind: Kind, has_start: bool, device: str, where: str) -> None:
        params = {n: v for n, v in self.given.items() if not self.vocabulary.needs_the_data(n)}
        if not all(self.vocabulary.is_safe(name, value) for name, value in params.items()):
            with blaming(where):
                self._require_suitable(kind, has_start)
            if "objective" in params and self.family(params["objective"]) == "share":
                kind = "binary"  # The made-up numbers are not shares.
            with blaming(f"{where}: a trial run"):
                for name in params.keys() & self.vocabulary.per_column:
                    params[name] = on_made_up_columns(params[name])
                type(self)(**params).rehearse(made_up_fold(kind, has_start, device))

    def rehearse(self, fold: Fold) -> None:
        """On the CPU, as the machine that checks may not be the one with the GPU."""
        self.fit(replace(fold, device="cpu"))
        self.predict(fold.fit.x)
        self.importance()

    def _require_suitable(self, kind: Kind, has_start: bool) -> None:
        if objective := self.params.get("objective"):
            require_suitable(objective, self.family(objective), kind, has_start)
