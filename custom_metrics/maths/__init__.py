"""Whether two maths answers are equal: text, then tokens, then values, then a verdict."""

from custom_metrics.verdict import Outcome, Reading

EQUAL = Reading(Outcome.CORRECT, "the same value")
DIFFERENT = Reading(Outcome.WRONG, "a different value")
