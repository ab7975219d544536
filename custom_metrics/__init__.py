"""Answer readers for final-answer. They load neither lm-eval, datasets nor torch."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.math import grade_math
from custom_metrics.readers.nodes import node_f1, parse_nodes
from custom_metrics.verdict import Verdict
from custom_metrics.version import __version__ as __version__

__all__ = ["Verdict", "extract_boxed", "grade_math", "node_f1", "parse_letter", "parse_nodes"]
__all__ += ["letter_match", "load_runs", "math_match", "nodes_f1"]

# The wheel has the task YAML inside the package, and a clone beside it. Either way it is `custom_metrics.tasks`.
if not os.path.isfile(os.path.join(__path__[0], "tasks", "_base.yaml")):
    __path__.append(os.path.dirname(__path__[0]))

if TYPE_CHECKING:
    from custom_metrics.metrics import letter_match, math_match, nodes_f1
    from custom_metrics.readers.letters import parse_letter
    from custom_metrics.runs.frame import load_runs
else:
    _LAZY = {"parse_letter": ".readers.letters", "load_runs": ".runs.frame"}

    def __getattr__(name: str) -> object:
        """Load a name when it is first asked for, since these take as long as all the rest."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY.get(name, ".metrics"), __name__), name)
