"""How much memory is free for a batch."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def _cgroups() -> Iterator[tuple[Path, str, str]]:
    """The process's cgroups and those above them: each folder, its file with the limit, and its word for use."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for folder in (own, *own.parents):  # Slurm limits the job, and runs the process further down
            if not controllers:  # version 2
                yield CGROUP_ROOT / folder, "memory.max", "anon"
            elif "memory" in controllers.split(","):
                yield CGROUP_ROOT / "memory" / folder, "memory.limit_in_bytes", "total_rss"


def free_bytes(device: Any) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return int(torch.cuda.mem_get_info(device)[0])
    free = psutil.virtual_memory().available
    for folder, limit_file, use in _cgroups():
        # Not the group's whole use, which holds cached files that the system would give up.
        used = psutil.Process().memory_info().rss
        with suppress(OSError, KeyError):
            statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            used = max(used, int(statistics[use]))
        with suppress(OSError, ValueError):  # it has no limit
            free = min(free, int((folder / limit_file).read_text()) - used)
    return int(free)
