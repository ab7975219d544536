"""Answer readers for final-answer. They load neither lm-eval, datasets nor torch."""

from custom_metrics.maths.grade import Verdict, grade_math
from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.letters import parse_letter
from custom_metrics.readers.nodes import node_f1, parse_nodes

__version__ = "0.1.0"
__all__ = ["Verdict", "extract_boxed", "grade_math", "node_f1", "parse_letter", "parse_nodes"]
