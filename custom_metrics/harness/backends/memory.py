"""How much memory is free for a batch."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_bytes(device: Any) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return int(torch.cuda.mem_get_info(device)[0])
    free = psutil.virtual_memory().available
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none
            free = min(free, int(Path(file).read_text()) - psutil.Process().memory_info().rss)
    return int(free)
