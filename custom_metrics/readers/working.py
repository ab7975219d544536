"""Cut the working off a formula that stands in prose: `1 + 3 + 9 = 13` gives 13, and `y = 2x + 1` stays whole."""

import re

from custom_metrics.maths.notation import Notation
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import Letter
from custom_metrics.maths.values import MAX_CHARS, PastLimit
from custom_metrics.readers.question import Question

EQUALS = re.compile(r"(?<![<>!])=|≡|≈|\\equiv|\\approx")

_NEXT_STEP = re.compile(r"⇒|⟹|\\implies|\\(?:Long)?[Rr]ightarrow|\\\\(?!\s*&?\s*=)")  # or a new row of an `align`
_COMMA = re.compile(r",? and |, ")
_NAME = re.compile(r"\\?[A-Za-z]+(?:_\{?\w+\}?|[₀-₉]+)?(?:\([a-z]\))?")
_ASKS_FOR_EQUATION = re.compile(r"equation|\b(?:line|plane|curve|relation)")


def _split(formula: str, divider: re.Pattern[str]) -> list[str]:
    """At the dividers that stand outside all brackets."""
    parts, start = [], 0
    for mark in divider.finditer(formula):
        part = formula[start : mark.start()]
        if sum(map(part.count, "([{")) <= sum(map(part.count, ")]}")):
            parts.append(part.strip(" &").removesuffix("\\\\").strip())  # the end of a row
            start = mark.end()
    return [*parts, formula[start:].strip(" &")]


def _has_unknown(side: str, question: Question) -> bool:
    try:
        tokens = tokenize(side, question.demands)
    except PastLimit:
        return True
    return any(isinstance(token, Letter) and token.text not in "ei" for token in tokens)


def _last_step(equation: str, question: Question, *, is_pointed_at: bool) -> str:
    """An equation's result. In "the greatest number is 4k = 16", which `is_pointed_at`, that is 16."""
    sides = _split(equation, EQUALS)
    if len(sides) == 1:
        return equation
    left, before, last = sides[0], sides[-2], sides[-1]
    is_rounded = re.search(r"(?:≈|\\approx)[^=]*$", equation) and before
    if is_rounded and not _has_unknown(before, question):
        return f"{before} ≈ {last}"  # either side may be the one that is wanted
    if _NAME.fullmatch(left):
        return f"{left} = {last}"
    if not left or len(sides) > 2 or "mod" in left:
        return last
    if _has_unknown(last, question):
        return equation
    is_working = is_pointed_at and not _ASKS_FOR_EQUATION.search(question.asked)
    return last if is_working or not _has_unknown(left, question) else equation


def _wants_only_the_last(equations: list[str], question: Question) -> bool:
    """Whether only the last equation answers: in "m = 2, n = 5, and m + n = 7", not "x = 1 and y = 2"."""
    first, last = (_split(each, EQUALS)[0] for each in (equations[0], equations[-1]))
    asked = Notation(question.asked)
    return not _NAME.fullmatch(last) or (asked.names(last) and not asked.names(first))


def without_working(formula: str, question: Question, *, is_pointed_at: bool) -> str:
    if len(formula) > MAX_CHARS:  # which the parser will refuse
        return formula
    if "matrix}" not in formula and "{cases}" not in formula:
        formula = _split(formula.rstrip("\\ "), _NEXT_STEP)[-1]
    members = _split(formula, _COMMA)
    if len(members) > 1 and all(map(EQUALS.search, members)) and _wants_only_the_last(members, question):
        return _last_step(members[-1], question, is_pointed_at=is_pointed_at)
    if len(members) > 1 or re.search(r"\bor\b", formula):
        return formula
    return _last_step(formula, question, is_pointed_at=is_pointed_at)
