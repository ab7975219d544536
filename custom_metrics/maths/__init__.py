"""Whether two maths answers are equal: text, then tokens, then values, then a verdict."""

from custom_metrics.verdict import Outcome, Verdict

EQUAL = Verdict(Outcome.CORRECT, "the same value")
DIFFERENT = Verdict(Outcome.WRONG, "a different value")
