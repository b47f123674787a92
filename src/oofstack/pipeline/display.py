"""What the stages say while DVC runs: one live line on a terminal, plain lines anywhere else."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from oofstack.common.formatting import duration
from oofstack.common.live import MARK

SECONDS_AFTER_MODELS = 3.0


class PlainDisplay:
    def take(self, line: str) -> None:
        text, _, event = line.partition(MARK)
        if text or not event:
            self.say(text)
        if event:
            self.follow(**json.loads(event))

    def say(self, text: str) -> None:
        print(text, flush=True)

    def follow(self, line: str, **state: Any) -> None:
        if line:
            self.say(line)


class Outlook:
    """The stage in hand and the time left, from each model's likely seconds and the pace so far."""

    def __init__(self, likely: Mapping[str, float]) -> None:
        self.waiting = dict(likely)
        self.count = len(likely)
        self.started = self.stage_started = time.monotonic()
        self.doing = "starting"
        self.fold = ""
        self.ends = self.started
        self.foreseen = self.spent = 0.0
        self.is_training = False

    def begin(self, stage: str, name: str | None) -> None:
        now = time.monotonic()
        self.spent += self.is_training * (now - self.stage_started)
        self.stage_started = now
        self.fold = ""
        self.is_training = stage == "oof" and name in self.waiting
        self.doing = " ".join(filter(None, [stage, name]))
        self.pace = self.spent / self.foreseen if self.foreseen else 1.0
        own = self.waiting.pop(str(name)) if self.is_training else 0.0
        self.foreseen += own
        self.ends = now + self.pace * own
        if self.is_training:
            self.doing = f"{name} ({self.count - len(self.waiting)} of {self.count})"
        elif stage == "stack":
            self.waiting.clear()

    def advance(self, fold: str, seconds_left: float | None) -> None:
        self.fold = fold
        if seconds_left is not None:
            self.ends = time.monotonic() + seconds_left

    @property
    def seconds_left(self) -> float:
        later = sum(self.waiting.values()) * (self.pace if self.foreseen else 1.0)
        return max(self.ends - time.monotonic(), 0) + later + SECONDS_AFTER_MODELS

    def __rich__(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        passed = time.monotonic() - self.started
        left = self.seconds_left
        row = Table.grid(padding=(0, 2))
        words = f"about {duration(left)} left  {self.doing}  {self.fold}"
        row.add_row(ProgressBar(passed + left, passed, 20), Text(words, no_wrap=True))
        return row


class LiveDisplay(PlainDisplay):
    def __init__(self, live: Any, outlook: Outlook) -> None:
        self.live = live
        self.outlook = outlook

    def say(self, text: str) -> None:
        self.live.console.out(text, highlight=False)

    def follow(self, line: str, **state: Any) -> None:
        (self.outlook.begin if "stage" in state else self.outlook.advance)(**state)
        self.live.refresh()


@contextmanager
def display(likely_seconds: Callable[[], Mapping[str, float]]) -> Iterator[PlainDisplay]:
    if not sys.stdout.isatty():
        yield PlainDisplay()
        return
    from rich.live import Live

    outlook = Outlook(likely_seconds())
    with Live(outlook, transient=True, refresh_per_second=2) as live:
        yield LiveDisplay(live, outlook)
