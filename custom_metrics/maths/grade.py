"""The verdict on a maths response."""

import re
from fractions import Fraction
from typing import NamedTuple

from custom_metrics.maths import problem as wording
from custom_metrics.maths.equality import Comparison
from custom_metrics.maths.limits import Budget, PastLimit
from custom_metrics.maths.parser import Parser
from custom_metrics.maths.tokens import spelling, tokenize
from custom_metrics.maths.values import Many, Named, Node, Rounded, Scalar, Unread, Value
from custom_metrics.readers.boxed import boxed_answer, stated_answer
from custom_metrics.readers.text import after_thinking, as_text

_WHOLE = re.compile(r"-?[1-9][0-9]*|0")
_AMBIGUOUS = re.compile(r"\d(?:,[1-9]\d\d|e[-+]\d)")
_EQUAL, _DIFFERENT = "correct: the same value", "wrong: a different value"


class Verdict(NamedTuple):
    """`reason` starts with "correct", "wrong", "no answer" or "could not read"."""

    correct: bool
    answer: str | None
    reason: str


def grade_math(response: str, gold: str, problem: str = "", *, require_box: bool = True) -> Verdict:
    """Read the answer in `response` and compare it with `gold` by value."""
    text = after_thinking(response)
    answer = boxed_answer(text)
    if answer is None and not require_box:
        answer = stated_answer(text)
    if answer is None:
        return Verdict(False, None, f"no answer: {'no complete box' if text else 'no text outside <think>'}")
    gold = as_text(gold)
    reason = compare(answer, boxed_answer(gold) or gold.strip(), as_text(problem))
    return Verdict(reason.startswith("correct"), answer, reason)


def compare(answer: str, gold: str, problem: str) -> str:
    """The reason of the verdict on two bare answers."""
    if _WHOLE.fullmatch(answer) and _WHOLE.fullmatch(gold):
        return _EQUAL if answer == gold else _DIFFERENT
    asked, budget = wording.Problem(problem), Budget()
    try:
        reason = _compare(answer, gold, asked, budget, usual=True)
        if reason != _EQUAL and _AMBIGUOUS.search(f"{answer} {gold}"):
            if _compare(answer, gold, asked, budget, usual=False) == _EQUAL:
                return _EQUAL
    except PastLimit as limit:
        return _EQUAL if answer == gold else f"could not read: {limit}"
    return reason


def _compare(answer: str, gold: str, problem: wording.Problem, budget: Budget, *, usual: bool) -> str:
    tokens = [tokenize(text, problem, usual=usual) for text in (answer, gold)]
    if tokens[0] and spelling(tokens[0]) == spelling(tokens[1]):
        return _EQUAL
    natural = any(r"\ln" in each for each in tokens) and not problem.says("log")
    parser = Parser(problem, budget, "e" if natural else Fraction(10))
    given, wanted = map(parser.parse, tokens)
    if isinstance(_unnamed(given), Unread):
        unread = "could not read: not maths that we know"
    else:
        unread = "could not read: the gold answer" if isinstance(wanted, Unread) else ""
    if isinstance(rounded := _unnamed(wanted), Rounded) and not problem.says(wording.ROUNDING):
        wanted = rounded.exact
    # Only the problem can say that "234, 1" reorders a list and is not a mangled 1,234.
    ordered = not usual and not problem.says(wording.SEVERAL)
    comparison = Comparison(problem, budget, ordered=ordered)
    if comparison.same_answer(given, wanted):
        return _wrong_form(given, wanted, problem) or _EQUAL
    if isinstance(given, Many) and isinstance(wanted, Many) and len(given.members) != len(wanted.members):
        return f"wrong: {len(given.members)} members for {len(wanted.members)}"
    if isinstance(given, Many) and len(given.members) > 1 and isinstance(_unnamed(wanted), Scalar):
        return "wrong: several answers for one"
    return unread or _DIFFERENT


def _unnamed(value: Value) -> Value:
    return value.value if isinstance(value, Named) else value


def _wrong_form(given: Value, wanted: Value, problem: wording.Problem) -> str | None:
    """Asked to factor or to expand, the problem's own expression is equal and still no answer."""
    match given, wanted:
        case Scalar(Node("+")), Scalar(Node("*" | "^")) if problem.says(wording.FACTOR):
            return "wrong: not factored"
        case Scalar(Node("*" | "^")), Scalar(Node("+")) if problem.says(wording.EXPAND):
            return "wrong: not expanded"
    return None
