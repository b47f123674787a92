"""How a stage tells the command that started DVC where it has got to."""

import json
import os
import sys
from typing import Any

CHANNEL = "OOFSTACK_CHANNEL"
"""Names the file that takes a stage's output, which DVC's own lines then stay out of."""
MARK = "\N{INFORMATION SEPARATOR TWO}"

_is_joined = False


def join_channel() -> None:
    """By descriptor, so that workers and compiled libraries follow."""
    global _is_joined
    if name := os.environ.pop(CHANNEL, None):
        file = os.open(name, os.O_WRONLY | os.O_APPEND)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file, stream.fileno())
        _is_joined = True


def announce(line: str = "", **state: Any) -> None:
    """`line` is what to print where there is no live display."""
    if _is_joined:
        print(MARK + json.dumps({"line": line, **state}), flush=True)
    elif line:
        print(line, flush=True)
