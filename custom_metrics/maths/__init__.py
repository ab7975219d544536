"""Whether two maths answers are equal: text, then tokens, then values, then a verdict."""

EQUAL, DIFFERENT = "correct: the same value", "wrong: a different value"
