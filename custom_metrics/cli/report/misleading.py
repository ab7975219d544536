"""Formulas that LaTeX would show as something other than what their writer meant."""

import re

_HIDING = re.compile(
    r"(?<!\\)(?:\\\\)*%"  # 50% of x: the rest would be a comment
    r"|\\(?:(?:re)?new|provide|[gex]?def|let|Declare)"  # a macro can stand for anything
    r"|(?:\\!\s*){4}"  # backs one symbol onto another
)
_TYPED_AS_PLAIN_TEXT = re.compile(
    r"(?:[\^_]|\\sqrt)\s*(?:\d\.?\d|[-+]\s*[\w\\(]|\()"  # 2^10, 2^-1, \sqrt(2): only one character would be taken
    r"|\d[eE][-+]?\d"  # 4.5e-3 would be a subtraction
    r"|(?:^|[-+=(,{])\s*\{[^{}]*[-+/][^{}]*\}\s*\^"  # {-2}^2 would be -2²
)
_LOSING_A_SPACE = re.compile(
    r"\d(?:\.?\s+|\s+\.)\d"  # 3 1/2 would be 31/2
    r"|\d\s+[a-z]{2}"  # 5 apples
    r"|(?<![\\a-z])[a-z]{2,}\s+[a-z]{2}"  # is positive
    r"|(?<![\\a-z])(?:and|or|if|for)\s",  # x or y
    re.I,
)

_TEXT = re.compile(r"\\(?:text\w*|mbox)\s*\{[^{}]*\}")
_ONE_DIGIT_ARGUMENTS = re.compile(r"frac\s*\d\s*\d|[\^_]\s*\d")  # \frac 1 2 and x^2 3 show as they are meant
_TABLE_MARKS = re.compile(r"\\begin\b|\\end\b|\\\\")
_STACK = re.compile(r"\\substack\{(?:[^{}]|\{[^{}]*\})*\}")


def _breaks_a_line_outside_a_table(latex: str) -> bool:
    """The converter drops such a break, and joins the lines."""
    depth = 0
    for mark in _TABLE_MARKS.findall(_STACK.sub("", latex)):
        if mark == r"\begin":
            depth += 1
        elif mark == r"\end":
            depth -= 1
        elif depth == 0:
            return True
    return False


def would_mislead(latex: str) -> bool:
    maths = _TEXT.sub("T", latex)
    if _HIDING.search(latex) or _TYPED_AS_PLAIN_TEXT.search(maths) or _breaks_a_line_outside_a_table(latex):
        return True
    return bool(_LOSING_A_SPACE.search(_ONE_DIGIT_ARGUMENTS.sub("{}", maths)))
