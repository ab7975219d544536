"""The cache file of a run without --use_cache, which that flag can open later.

No run deletes its own: lm-eval writes the results after our last step, and may fail to. Later runs prune old ones.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_IMODE

from filelock import FileLock

from custom_metrics.data.storage import cache_folder

DAY = 24 * 3600  # seconds
MAX_AGE = 30 * DAY  # since one was last used
MAX_BYTES = 5 * 10**9  # of them all, beyond which those that were not used for a day go too

_NAME = re.compile(r"final-answer-\d{4}-\d\d-\d\d-[0-9a-f]{8}_rank\d+\.db")
_PRIVATE = 0o600


def is_automatic(file: Path) -> bool:
    """Whether the file is named as we name them."""
    return bool(_NAME.fullmatch(file.name))


def _lock(file: Path) -> FileLock:
    return FileLock(f"{file}.lock", timeout=0, mode=0o600)


def _prune(folder: Path) -> None:
    found = {}
    for file in filter(is_automatic, folder.iterdir()):
        with suppress(OSError):  # another run has just pruned it
            stat = file.lstat()
            if S_IMODE(stat.st_mode) == _PRIVATE or os.name == "nt":  # one that lm-eval has made is open to others
                found[file] = stat
    total = sum(stat.st_size for stat in found.values())
    for file, stat in sorted(found.items(), key=lambda pair: pair[1].st_mtime):
        age = time.time() - stat.st_mtime
        if age > MAX_AGE or (total > MAX_BYTES and age > DAY):
            with suppress(OSError), _lock(file) as lock:  # which fails while a run holds it
                file.unlink()
                total -= stat.st_size
                os.unlink(lock.lock_file)


def new_cache_file(number: int, rank: int) -> Path | None:
    """An empty file that only its owner can read. None if no folder can be written."""
    name = f"final-answer-{time.strftime('%Y-%m-%d')}-{number:08x}_rank{rank}.db"
    for folder in (cache_folder().absolute() / "runs", Path(tempfile.gettempdir())):
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _prune(folder)
            (folder / name).touch(_PRIVATE, exist_ok=False)
            return folder / name
    return None


@contextmanager
def in_use(file: Path) -> Iterator[None]:
    """Keeps an automatic cache from being pruned during the block, and for a day after it."""
    if not is_automatic(file):  # the user's own cache, which is never pruned
        yield
        return
    lock = _lock(file)
    with suppress(OSError):  # another run holds it, or the file system has no locks
        os.utime(file)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            os.utime(file)
        lock.release()
