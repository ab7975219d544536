"""Whether two maths answers are equal: text, then tokens, then values, then a verdict."""

from custom_metrics.outcome import Outcome, Reading

EQUAL, DIFFERENT = Reading(Outcome.CORRECT, "the same value"), Reading(Outcome.WRONG, "a different value")
