"""How many workers this process can afford, within a container's limits too."""

from pathlib import Path

import psutil
from joblib import cpu_count

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# A fold holds its rows, its generated columns, and the library's own copy of both.
COPIES_PER_WORKER = 8
BYTES_PER_WORKER = 200 * 2**20
GLANCE_SECONDS = 0.05


def cores() -> int:
    return int(cpu_count())


def idle_cores() -> int:
    return round(sum(1 - busy / 100 for busy in psutil.cpu_percent(GLANCE_SECONDS, percpu=True)))


def free_memory() -> int:
    limits = [path.read_text().strip() for path in map(Path, CGROUP_LIMITS) if path.exists()]
    used = psutil.Process().memory_info().rss
    left = [int(limit) - used for limit in limits if limit.isdigit()]
    return int(min([psutil.virtual_memory().available, *left]))


def affordable_workers(cells: int, units: int) -> int:
    needed = BYTES_PER_WORKER + COPIES_PER_WORKER * 4 * cells
    return max(1, min(cores(), units, free_memory() // needed))
