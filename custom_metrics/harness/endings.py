"""How a run ends when it cannot go on."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from custom_metrics.internals import is_called_from
from custom_metrics.messages import UsageError, log


def _in_command_line() -> bool:
    return is_called_from("lm_eval._cli")


def _stop(error: BaseException) -> NoReturn:
    """`lm_eval` ends on the message, with no traceback. A program gets the exception."""
    if isinstance(error, UsageError) and _in_command_line():
        raise SystemExit(f"final-answer: error: {error}") from None
    raise error


@contextmanager
def plainly() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        _stop(error)


def end_with(error: BaseException, resume: str) -> NoReturn:
    """The last words say how to resume."""
    if _in_command_line():  # closes lm-eval's progress bar, which would print after them
        traceback.clear_frames(error.__traceback__)
    if isinstance(error, UsageError):
        _stop(UsageError(f"{error} {resume}"))
    if not _in_command_line():
        log.error(f"The run has stopped. {resume}")
        raise error
    log.error("The run has stopped.", exc_info=isinstance(error, Exception))
    print(f"final-answer: {resume}", file=sys.stderr)
    raise SystemExit(130 if isinstance(error, KeyboardInterrupt) else 1) from None
