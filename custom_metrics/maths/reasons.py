"""Compare two answers that are not both plain numbers, and say why they agree or not."""

import re
from fractions import Fraction

from custom_metrics.maths import DIFFERENT, EQUAL, wording
from custom_metrics.maths.equality import Comparison
from custom_metrics.maths.limits import Budget, PastLimit
from custom_metrics.maths.parser import Parser
from custom_metrics.maths.tokens import spelling, tokenize
from custom_metrics.maths.values import Many, Named, Node, Rounded, Scalar, Unread, Value
from custom_metrics.readers.outcome import Outcome, Reading

_AMBIGUOUS = re.compile(r"\d(?:,[1-9]\d\d|e[-+]\d)")


def reason_for(answer: str, gold: str, problem: str) -> Reading:
    asked, budget = wording.Wording(problem), Budget()
    try:
        reason = _reason(answer, gold, asked, budget, usual=True)
        reads_two_ways = reason != EQUAL and _AMBIGUOUS.search(f"{answer} {gold}")
        if reads_two_ways and _reason(answer, gold, asked, budget, usual=False) == EQUAL:
            return EQUAL
    except PastLimit as limit:
        return EQUAL if answer == gold else Reading(Outcome.UNREADABLE, str(limit))
    return reason


def _reason(answer: str, gold: str, problem: wording.Wording, budget: Budget, *, usual: bool) -> Reading:
    tokens = [tokenize(text, problem, usual=usual) for text in (answer, gold)]
    if tokens[0] and spelling(tokens[0]) == spelling(tokens[1]):
        return EQUAL
    natural = any(r"\ln" in each for each in tokens) and not problem.says("log")
    parser = Parser(problem, budget, "e" if natural else Fraction(10))
    given, wanted = map(parser.parse, tokens)
    if isinstance(_unnamed(given), Unread):
        unread = "not maths that we know"
    else:
        unread = "the gold answer" if isinstance(wanted, Unread) else ""
    if isinstance(rounded := _unnamed(wanted), Rounded) and not problem.says(wording.ROUNDING):
        wanted = rounded.exact
    # Only the problem can say that "234, 1" reorders a list and is not a mangled 1,234.
    ordered = not usual and not problem.says(wording.SEVERAL)
    comparison = Comparison(problem, budget, ordered=ordered)
    if comparison.same_answer(given, wanted):
        return _wrong_form(given, wanted, problem) or EQUAL
    if isinstance(given, Many) and isinstance(wanted, Many) and len(given.members) != len(wanted.members):
        return Reading(Outcome.WRONG, f"{len(given.members)} members for {len(wanted.members)}")
    if isinstance(given, Many) and len(given.members) > 1 and isinstance(_unnamed(wanted), Scalar):
        return Reading(Outcome.WRONG, "several answers for one")
    return Reading(Outcome.UNREADABLE, unread) if unread else DIFFERENT


def _unnamed(value: Value) -> Value:
    return value.value if isinstance(value, Named) else value


def _wrong_form(given: Value, wanted: Value, problem: wording.Wording) -> Reading | None:
    """Asked to factor or to expand, the problem's own expression is equal and still no answer."""
    match given, wanted:
        case Scalar(Node("+")), Scalar(Node("*" | "^")) if problem.says(wording.FACTOR):
            return Reading(Outcome.WRONG, "not factored")
        case Scalar(Node("*" | "^")), Scalar(Node("+")) if problem.says(wording.EXPAND):
            return Reading(Outcome.WRONG, "not expanded")
    return None
