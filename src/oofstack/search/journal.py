"""What `improve` has tried, and which entries of params.yaml are its own."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from oofstack.common.files import read_json, write_json
from oofstack.search.ideas import Idea

USUAL_GAIN = 0.001
"""The share of the stack's loss that a try is expected to save, until its learner has had some."""
FADING = 0.6


@dataclass(frozen=True)
class Try:
    idea: str
    learner: str
    seconds: float
    gain: float
    """The share of the stack's loss that it saved."""
    overrun: float | None
    """Its time for all folds, over what was expected. None if no fold ended."""
    ran_out_of_time: bool = False


class Journal:
    """Tries count only while `problem`, a hash of the data, the folds and the metric, holds."""

    def __init__(self, file: Path, problem: str) -> None:
        self.file = file
        self.problem = problem
        record = read_json(file) if file.exists() else {"problem": None, "written": []}
        self.written: list[list[Any]] = record["written"]
        """The section, name and content of each entry, as it was written."""
        self.tries = (
            [Try(**each) for each in record["tries"]] if record["problem"] == problem else []
        )

    def add(self, done: Try) -> None:
        self.tries.append(done)
        self._save()

    def claim(self, entries: Iterable[list[Any]]) -> None:
        self.written += [entry for entry in entries if entry not in self.written]
        self._save()

    def _save(self) -> None:
        tries = [asdict(each) for each in self.tries]
        write_json(self.file, {"problem": self.problem, "written": self.written, "tries": tries})

    def is_open(self, idea: Idea) -> bool:
        own = [each for each in self.tries if each.idea == idea.key and not each.ran_out_of_time]
        keeps_failing = len(own) >= 3 and all(each.overrun is None for each in own[-3:])
        return not own or (idea.is_search and not keeps_failing)

    def seconds(self, idea: Idea) -> float:
        """What it should take, given how wrong such guesses have been."""
        known = [each for each in self.tries if each.overrun is not None]
        alike = [each for each in known if each.idea == idea.key]
        if not alike and idea.is_guessed:
            alike = [each for each in known if each.learner == idea.entry.learner][:1]
        overruns = [each.overrun or 1 for each in alike[-3:]]
        return idea.seconds * (sum(overruns) / len(overruns) if overruns else 1)

    def worth(self, idea: Idea) -> float:
        """The gain per second to expect: its promise, more or less as its learner's have done."""
        gain = USUAL_GAIN
        for each in (each for each in self.tries if each.learner == idea.entry.learner):
            gain = FADING * gain + (1 - FADING) * each.gain
        spent = sum(each.seconds for each in self.tries if each.idea == idea.key)
        return idea.promise * (gain / USUAL_GAIN + 0.25) / (self.seconds(idea) + spent / 2)
