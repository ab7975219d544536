"""The cache file of a run without --use_cache, which that flag can open later.

No run deletes its own: lm-eval writes the results after our last step, and may fail to. Later runs prune old ones.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from custom_metrics.data.storage import cache_folder

DAY = 24 * 3600  # seconds
MAX_AGE = 30 * DAY  # since one was last used
MAX_BYTES = 5 * 10**9  # of them all, beyond which those that were not used for a day go too

_FILES = "final-answer-????-??-??-????????_rank*.db"


def _lock(file: Path) -> FileLock:
    return FileLock(f"{file}.lock", timeout=0, mode=0o600)


def _prune(folder: Path) -> None:
    found = {}
    for file in folder.glob(_FILES):
        with suppress(OSError):  # another run has just pruned it
            found[file] = file.stat()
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
            (folder / name).touch(0o600, exist_ok=False)
            return folder / name
    return None


@contextmanager
def in_use(file: Path) -> Iterator[None]:
    """Keeps an automatic cache from being pruned during the block, and for a day after it."""
    if not file.match(_FILES):  # the user's own cache, which is never pruned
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
