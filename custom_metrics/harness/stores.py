"""Where a run's responses go as they finish: the user's --use_cache, or else a journal that --use_cache can open."""

import pickle
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from custom_metrics.messages import log
from custom_metrics.storage import cache_folder


def _file(path: str, rank: int) -> Path:
    return Path(f"{path}_rank{rank}.db")


class UsersCache:
    """lm-eval has opened it, and saves the other tasks' responses there. It is never deleted."""

    def __init__(self, entries: Any, file: str) -> None:
        self.entries = entries
        self.path = file.rpartition("_rank")[0]  # as --use_cache takes it

    def update(self, entries: Mapping[str, Any]) -> None:
        self.entries.update(entries)


class Journal:
    """It moves to the temporary folder when the cache folder fails, whether at the start or later.

    The format is sqlitedict's. That library is not used to write it, because it hangs when the disk is full.
    """

    def __init__(self, name: str, rank: int) -> None:
        self._rank = rank
        self._spare_paths = [cache_folder().absolute() / "runs" / name, Path(tempfile.gettempdir(), name)]
        self._used_paths: list[str] = []
        self._entries: dict[str, Any] = {}
        self._database: sqlite3.Connection | None = None
        self.path: str | None = None  # as --use_cache takes it; None if no folder can be written
        self._move()

    def update(self, entries: Mapping[str, Any]) -> None:
        self._entries.update(entries)
        try:
            self._write(entries)
        except sqlite3.Error as error:
            log.warning(f"Cannot go on saving responses as {self.path} ({error}).")
            self._move()
            if self.path:
                log.warning(f"They are now saved as {self.path}.")

    def _write(self, entries: Mapping[str, Any]) -> None:
        if self._database:
            with self._database:
                rows = ((key, pickle.dumps(value)) for key, value in entries.items())
                self._database.executemany("REPLACE INTO unnamed (key, value) VALUES (?, ?)", rows)

    def _open(self) -> None:
        file = _file(self._used_paths[-1], self._rank)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)  # the temporary folder is shared
        self._database = sqlite3.connect(file, check_same_thread=False)
        self._database.execute("PRAGMA synchronous = OFF")  # this survives the end of a process, which is enough
        self._database.execute("CREATE TABLE IF NOT EXISTS unnamed (key TEXT PRIMARY KEY, value BLOB)")

    def _move(self) -> None:
        """To the next path that takes all entries so far."""
        self.close()
        if not self._spare_paths:
            self.path = None
            log.warning("No folder can be written, so responses are not saved. Set FINAL_ANSWER_CACHE or --use_cache.")
            return
        self.path = str(self._spare_paths.pop(0))
        self._used_paths.append(self.path)
        try:
            self._open()
            self._write(self._entries)
        except (OSError, sqlite3.Error) as error:
            log.warning(f"Cannot save responses as {self.path} ({error}).")
            self._move()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None
            if not self._entries:
                self.delete(world_size=1)

    def delete(self, world_size: int) -> None:
        """The first of several processes deletes the files of all."""
        for path in self._used_paths:
            for rank in range(self._rank, self._rank + world_size):
                with suppress(OSError):
                    _file(path, rank).unlink()
