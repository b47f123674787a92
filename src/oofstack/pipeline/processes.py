"""DVC and its stages stop together, so that nothing left over races the next run."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil


def run_dvc(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> int:
    dvc = psutil.Popen(command, cwd=folder, env=environment)
    try:
        return int(dvc.wait())
    except KeyboardInterrupt:
        # With --keep-going, DVC takes an interrupted stage for a failed one, and starts the next.
        stages = dvc.children(recursive=True)
        dvc.kill()
        psutil.wait_procs([dvc, *stages], timeout=1)
        raise


def die_with_dvc() -> None:
    """For a stage. Some shells stay on between DVC and its command."""
    shell = Path(os.environ.get("SHELL") or "sh").name
    stage = psutil.Process()
    dvc = next((parent for parent in stage.parents() if parent.name() != shell), stage)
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
