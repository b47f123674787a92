"""DVC and its stages stop together, so that nothing left over races the next run."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

STAGE_COMMAND = re.compile(r"oofstack(\.exe)?\"? stage ")


def follow(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    channel: Path,
    take: Callable[[str], None],
    output: IO[str] | None = None,
) -> int:
    """Run a command to its end, and hand over each line that its stages write to `channel`."""
    channel.write_bytes(b"")
    with channel.open("rb") as written:
        process = psutil.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=output, stderr=subprocess.STDOUT
        )
        try:
            unfinished = b""
            while True:
                code = process.poll()
                *lines, unfinished = (unfinished + written.read()).split(b"\n")
                for line in [*lines, *[unfinished] * bool(unfinished and code is not None)]:
                    take(line.decode(errors="replace").rstrip("\r"))
                if code is not None:
                    return int(code)
                time.sleep(0.02)
        except BaseException:
            # With --keep-going, DVC takes an interrupted stage for a failed one, and goes on.
            with suppress(psutil.NoSuchProcess):
                stages = process.children(recursive=True)
                process.kill()
                psutil.wait_procs([process, *stages], timeout=1)
            raise


def die_with_dvc() -> None:
    """For a stage. A shell, and on Windows a launcher, may stand between it and DVC."""
    stage = psutil.Process()
    above = (each for each in stage.parents() if not STAGE_COMMAND.search(" ".join(each.cmdline())))
    dvc = next(above, stage)
    command = int(os.environ.get("OOFSTACK_RUN", dvc.pid))

    def watch() -> None:
        while is_running(dvc.pid) and is_running(command):
            time.sleep(0.1)
        with suppress(psutil.NoSuchProcess):
            dvc.kill()  # It would go on after the command that started it was killed.
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def runs_command(pid: int, command: str) -> bool:
    """Pids are used again. Only a command's end is compared, as `python -m` respells its start."""
    try:
        words = " ".join(psutil.Process(pid).cmdline()).split()
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
    return any(last in words for last in command.split()[-1:])


def is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
