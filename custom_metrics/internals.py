"""Tools for what lm-eval does not offer publicly. docs/code.md lists each use, and why it is needed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from custom_metrics.messages import UsageError


def gone(what: str) -> UsageError:
    return UsageError(
        f"final-answer relies on {what}, which this lm-eval does not have. "
        "Install lm-eval 0.4.13, and please report this."
    )


def private(owner: Any, name: str) -> Any:
    """An attribute that a run cannot be true without."""
    if not hasattr(owner, name):
        raise gone(f"{type(owner).__name__}.{name}")
    return getattr(owner, name)


def _callers(module: str) -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals.get("__name__", "").startswith(module):
            yield frame
        frame = frame.f_back


def is_called_from(module: str) -> bool:
    return any(_callers(module))


def locals_of(module: str, function: str) -> dict[str, Any]:
    """The variables of that function, if it is among our callers."""
    for frame in _callers(module):
        if frame.f_code.co_name == function:
            return dict(frame.f_locals)
    return {}


@contextmanager
def replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    """On this one object, and only for the block."""
    own = {name: vars(owner)[name] for name in attributes if name in vars(owner)}
    vars(owner).update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            vars(owner).pop(name, None)
        vars(owner).update(own)
