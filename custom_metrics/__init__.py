"""Answer readers for final-answer. They load neither lm-eval, datasets nor torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from custom_metrics.maths.grade import Verdict, grade_math
from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.nodes import node_f1, parse_nodes

__version__ = "0.1.0"
__all__ = ["Verdict", "extract_boxed", "grade_math", "node_f1", "parse_letter", "parse_nodes"]

if TYPE_CHECKING:
    from custom_metrics.readers.letters import parse_letter
else:

    def __getattr__(name: str) -> object:
        """The letter reader's patterns take as long to load as all the rest, so they wait until asked for."""
        if name == "parse_letter":
            return import_module("custom_metrics.readers.letters").parse_letter
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
