"""Search spaces: a learner's own, with the user's changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from oofstack.common.errors import UserError
from oofstack.settings.fields import Section
from oofstack.settings.validation import parse
from oofstack.training.learner import Learner


@dataclass(frozen=True)
class Range(Section):
    """Whole numbers if both ends are written as such."""

    low: int | float
    high: int | float
    log: bool = False

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def __contains__(self, value: Any) -> bool:
        return (
            isinstance(value, int if self.is_whole else int | float)
            and self.low <= value <= self.high
        )


Space = dict[str, Range | list[Any]]


def search_space(learner: Learner, changes: Mapping[str, Any], where: str) -> Space:
    """A change of null takes a parameter out of the search."""
    learner.check(dict.fromkeys(changes), "cpu", where)
    space: Space = {}
    for name, given in {**learner.space, **learner.named(changes)}.items():
        if isinstance(given, list) and given:
            space[name] = given
        elif given is not None:
            limits = parse(Range, given, f"{where}.{name}")
            if limits.low > limits.high or (limits.log and limits.low <= 0):
                raise UserError(
                    f"{where}.{name}: `low` must not exceed `high`, and `log` needs it above 0."
                )
            if isinstance(learner.defaults.get(name), float):
                limits = Range(float(limits.low), float(limits.high), limits.log)
            space[name] = limits
    return space


def as_choice(value: Any) -> Any:
    """Optuna stores plain values only, so a list such as a network's layers goes in as text."""
    return repr(value) if isinstance(value, list | dict) else value


def suggest(trial: Any, space: Space) -> dict[str, Any]:
    params = {}
    for name, allowed in space.items():
        if isinstance(allowed, list):
            choices = list(map(as_choice, allowed))
            params[name] = allowed[choices.index(trial.suggest_categorical(name, choices))]
        elif allowed.is_whole:
            params[name] = trial.suggest_int(name, allowed.low, allowed.high, log=allowed.log)
        else:
            value = trial.suggest_float(name, allowed.low, allowed.high, log=allowed.log)
            params[name] = float(f"{value:.3g}")  # What trains is what goes into params.yaml.
    return params
