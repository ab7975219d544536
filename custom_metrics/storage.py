"""Where the pack's files are, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
TASKS = (_PACKAGE if (_PACKAGE / "tasks/_base.yaml").exists() else _PACKAGE.parent) / "tasks"


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("FINAL_ANSWER_CACHE") or Path(home) / "final-answer")


@contextmanager
def whole_or_not_at_all(path: Path) -> Iterator[Path]:
    """A draft to write to, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
