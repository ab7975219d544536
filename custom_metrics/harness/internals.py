"""Reach into lm-eval's objects where it offers nothing public. CONTRIBUTING.md lists each use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from custom_metrics.frames import frames, gone
from custom_metrics.messages import UsageError


def private(owner: Any, name: str) -> Any:
    """An attribute that a run cannot be true without."""
    if not hasattr(owner, name):
        raise gone(f"{type(owner).__name__}.{name}")
    return getattr(owner, name)


@contextmanager
def replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    """Set attributes on this one object, and only for the block."""
    own = {name: vars(owner)[name] for name in attributes if name in vars(owner)}
    vars(owner).update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            vars(owner).pop(name, None)
        vars(owner).update(own)


@contextmanager
def without_traceback() -> Iterator[None]:
    """End `lm_eval` on the message of a UsageError alone. A program gets the exception."""
    try:
        yield
    except UsageError as error:
        if frames().is_command_line:
            raise SystemExit(f"final-answer: error: {error}") from None
        raise
