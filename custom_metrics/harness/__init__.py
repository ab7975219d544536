"""The glue to lm-eval."""

from custom_metrics.harness.task import FinalAnswerTask, WmdpGroup

__all__ = ["FinalAnswerTask", "WmdpGroup"]
