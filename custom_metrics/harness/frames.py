"""lm-eval offers a task no route to the model, the other tasks or its arguments, so they are read from its frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from custom_metrics.internals import gone, is_called_from, locals_of
from custom_metrics.messages import UsageError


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


@contextmanager
def plainly() -> Iterator[None]:
    """`lm_eval` ends on the message of a UsageError, with no traceback. A program gets the exception."""
    try:
        yield
    except UsageError as error:
        if is_called_from("lm_eval._cli"):
            raise SystemExit(f"final-answer: error: {error}") from None
        raise
