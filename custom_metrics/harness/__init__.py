"""The glue to lm-eval. Every use of its internals is in this package."""

import sys
from types import TracebackType

from custom_metrics.harness.group import WmdpGroup
from custom_metrics.harness.task import FinalAnswerTask
from custom_metrics.messages import UsageError

__all__ = ["FinalAnswerTask", "WmdpGroup"]

_usual_hook = sys.excepthook


def _one_message(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """A mistake of the user's ends `lm_eval` with its message and no traceback."""
    if isinstance(error, UsageError):
        print(f"final-answer: error: {error}", file=sys.stderr)
    else:
        _usual_hook(kind, error, trace)


sys.excepthook = _one_message
