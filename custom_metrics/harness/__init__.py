"""The glue to lm-eval. Its classes load when asked for, so that the planning code here runs without lm-eval."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["FinalAnswerTask", "WmdpGroup"]

if TYPE_CHECKING:
    from custom_metrics.harness.group import WmdpGroup
    from custom_metrics.harness.task import FinalAnswerTask
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".group" if name == "WmdpGroup" else ".task", __name__), name)
