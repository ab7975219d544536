"""How the pack speaks to its user."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Under lm-eval's logger, so that its verbosity and format apply.
log = logging.getLogger("lm_eval.final_answer")


class UsageError(ValueError):
    """A problem that the user can fix. The message names the cause and the remedy."""


_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def warn(message: str) -> None:
    """Tell of something doubtful in the data: in the log, or as a note beside the scores."""
    notes = _notes.get()
    if notes is None:
        log.warning(message)
    else:
        notes.append(message)


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Keeps what `warn` says during the block, so that it can be shown beside the scores."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: list[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


faults: set[str] = set()  # those reported so far; a test that leaves one here fails


def report_fault(consequence: str) -> None:
    """Log the exception being handled, which is our fault and must not end a run. Each is logged once."""
    frames = traceback.extract_tb(sys.exc_info()[2])
    place = f"{frames[-1].filename}:{frames[-1].lineno}"
    if place not in faults:
        faults.add(place)
        log.exception(f"final-answer failed, and {consequence}. Please report this.")
