"""What we take from lm-eval that it does not offer publicly. CONTRIBUTING.md lists each use."""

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


# lm-eval offers a task no route to the model, the other tasks or its arguments, so they are read from its frames.


def of_evaluate(name: str) -> Any:
    """None outside an evaluation."""
    if not is_called_from("lm_eval.evaluator"):
        return None
    found = locals_of("lm_eval.evaluator", "evaluate")
    if name not in found:
        raise gone(f"the variable `{name}` of evaluate")
    return found[name]


def arguments() -> dict[str, Any]:
    """Those of `simple_evaluate`, which the command line calls. Empty outside it."""
    return locals_of("lm_eval.evaluator", "simple_evaluate")


def groups_being_built() -> list[Any]:
    """The configs of the groups around the task that lm-eval is building, the widest first."""
    frames = [frame for frame in _callers("lm_eval.tasks._factory") if frame.f_code.co_name == "_build_group"]
    return [frame.f_locals["group_cfg"] for frame in reversed(frames)]


def group_entry() -> dict[str, Any]:
    """What its group's entry says of that task."""
    return locals_of("lm_eval.tasks._factory", "_build_task").get("overrides") or {}


@contextmanager
def without_traceback() -> Iterator[None]:
    """`lm_eval` ends on the message of a UsageError, with no traceback. A program gets the exception."""
    try:
        yield
    except UsageError as error:
        if is_called_from("lm_eval._cli"):
            raise SystemExit(f"final-answer: error: {error}") from None
        raise
