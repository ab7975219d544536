"""Files that the pack writes: its cache folder, whole outputs, and lists that are too large for memory."""

import json
import os
import pickle
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MAX_IN_MEMORY = 4 * 2**20  # bytes of a spool
DRAFT_SUFFIX = ".part"


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("FINAL_ANSWER_CACHE") or Path(home) / "final-answer")


@contextmanager
def whole_or_not_at_all(path: Path) -> Iterator[Path]:
    """A draft to write to, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{DRAFT_SUFFIX}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Spool:
    """A list that waits in a temporary file once it is large. Each item comes back as a fresh copy."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._file = tempfile.SpooledTemporaryFile(MAX_IN_MEMORY)  # noqa: SIM115 (closed with the spool)
        self._offsets = [0]
        weakref.finalize(self, self._file.close)
        for item in items:
            self._offsets.append(self._offsets[-1] + self._file.write(pickle.dumps(item)))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> Any:
        self._file.seek(self._offsets[number])
        return pickle.loads(self._file.read(self._offsets[number + 1] - self._offsets[number]))


class JsonLines:
    """Like a list of JSON values that is filled and then read, but in a temporary file once it is large."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MAX_IN_MEMORY)  # noqa: SIM115 (closed with this object)
        self._offsets = [0]
        weakref.finalize(self, self._file.close)

    def append(self, value: Any) -> None:
        self._offsets.append(self._offsets[-1] + self._file.write(json.dumps(value).encode() + b"\n"))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> Any:
        self._file.seek(self._offsets[number])
        return json.loads(self._file.readline())
