"""The names of a booster's parameters: ours, its library's, and its scikit-learn wrapper's."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from oofstack.common.errors import UserError, require_choice

SPELLINGS = {
    "rounds": "n_estimators iterations num_iterations num_boost_round num_round num_trees",
    "patience": "early_stopping_rounds early_stopping_round od_wait",
    "random_state": "seed random_seed",
    "objective": "loss_function",
    "eval_metric": "metric",
    "cat_features": "categorical_feature",
}
"""What every booster handles itself, with the other names that it goes by."""
IGNORED = {
    *("verbose", "verbosity", "verbose_eval", "silent", "importance_type"),
    *("n_jobs", "device", "num_class", "use_best_model"),
}
"""The loop and the entry decide these: what is printed, threads, device, classes, best round."""
REFUSED = {"callbacks": "Use `rounds` and `patience` to stop early."}


@dataclass(frozen=True)
class Vocabulary:
    library_names: Callable[[], Mapping[str, str]]
    """Each of the library's spellings with the one that we use. It imports the library."""
    safe: Mapping[str, tuple[Any, Any]]
    """Parameters with bounds between which the library need not be asked."""
    ignored: Collection[str] = ()
    refused: Mapping[str, str] = field(default_factory=dict)
    """With what to do in its place."""
    per_column: Mapping[str, float] = field(default_factory=dict)
    """Those with a value for each column, and the value for a column that they leave out."""
    of_the_data: Collection[str] = ()
    """Others that speak of columns or classes, which a made-up table lacks."""
    in_units: Collection[str] = ()
    """Those that, unless zero, are measured in the target's unit."""

    def name(self, spelling: str) -> str:
        if spelling not in self.safe and spelling not in SPELLINGS:
            spelling = self.library_names().get(spelling, spelling)
        ours = (name for name, others in SPELLINGS.items() if spelling in others.split())
        return next(ours, spelling)

    def is_passed_on(self, name: str) -> bool:
        return name not in {*SPELLINGS, *IGNORED, *self.ignored}

    def needs_the_data(self, name: str) -> bool:
        return name in {*self.of_the_data, "cat_features"}

    def is_safe(self, name: str, value: Any) -> bool:
        if name not in self.safe:
            return name in ("rounds", "patience")
        low, high = self.safe[name]
        kinds = (int, float) if isinstance(low, float) else (type(low),)
        return type(value) in kinds and low <= value <= high

    def require_known(self, spelling: str, where: str) -> None:
        name = self.name(spelling)
        if hint := {**REFUSED, **self.refused}.get(name):
            raise UserError(f"{where}: {spelling!r} cannot be used here. {hint}")
        if self.is_passed_on(name) and name not in self.safe:
            known = [*self.library_names(), *SPELLINGS, *" ".join(SPELLINGS.values()).split()]
            require_choice(spelling, known, "parameter", where)
