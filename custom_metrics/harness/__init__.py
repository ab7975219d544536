"""The glue to lm-eval."""

from custom_metrics.harness.group import FinalAnswerGroup
from custom_metrics.harness.task import FinalAnswerTask

__all__ = ["FinalAnswerTask", "FinalAnswerGroup"]
