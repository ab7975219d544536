"""How a run ends when it cannot go on."""

import atexit
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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


def _close_progress_bars(error: BaseException | None) -> None:
    """lm-eval's bars print once more when the frames that hold them are freed."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
    gc.collect()


def end_with(error: BaseException, resume: str) -> NoReturn:
    """The last words say how to resume."""
    if _in_command_line():
        _close_progress_bars(error)
    if isinstance(error, UsageError):
        _stop(UsageError(f"{error} {resume}"))
    if not _in_command_line():
        log.error(f"The run has stopped. {resume}")
        raise error
    log.error("The run has stopped.", exc_info=isinstance(error, Exception))
    print(f"final-answer: {resume}", file=sys.stderr)
    raise SystemExit(130 if isinstance(error, KeyboardInterrupt) else 1) from None


@contextmanager
def last_words(resume: Callable[[], str]) -> Iterator[None]:
    """Say how to resume if the process ends within the block: on SIGTERM, or on an error that nobody has caught."""

    def say() -> None:
        with suppress(OSError):  # `print` may be the very thing that the signal has interrupted
            os.write(2, os.fsencode(f"\nfinal-answer: The run has stopped. {resume()}\n"))

    def terminate(number: int, frame: object) -> None:
        say()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # A program with a handler of its own, such as a trainer, keeps it.
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, terminate)
    atexit.register(say)
    try:
        yield
    finally:
        atexit.unregister(say)
        if signal.getsignal(signal.SIGTERM) is terminate:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
