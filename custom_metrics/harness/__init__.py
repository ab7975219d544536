"""The glue to lm-eval."""

from custom_metrics.harness.task import FinalAnswerGroup, FinalAnswerTask

__all__ = ["FinalAnswerTask", "FinalAnswerGroup"]
