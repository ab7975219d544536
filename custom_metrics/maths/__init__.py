"""Whether two maths answers are equal: text, then tokens, then values, then a verdict."""
