"""Compare two answers that are not both plain numbers, and say why they agree or not."""

import re
from collections.abc import Iterator
from fractions import Fraction

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.equality import Comparison
from custom_metrics.maths.form import FormCheck
from custom_metrics.maths.interpretations import Pair, interpretations
from custom_metrics.maths.lettered import by_option
from custom_metrics.maths.limits import Budget, Contradiction, PastLimit
from custom_metrics.maths.parser import Parser
from custom_metrics.maths.restatements import restatements, without_prose
from custom_metrics.maths.tokenizer import tokenize
from custom_metrics.maths.tokens import Tokens, spelling
from custom_metrics.maths.values import Many, Named, Scalar, Unread, Value, parts_in
from custom_metrics.messages import report_fault
from custom_metrics.outcome import FAULT, Outcome, Reading

UNREADABLE_GOLD = Reading(Outcome.UNREADABLE_GOLD, "the gold answer")

_AMBIGUOUS = re.compile(r"\d(?:,[1-9]\d\d|e[-+]\d)")


def reason_for(answer: str, gold: str, problem: str) -> Reading:
    demands, budget = Demands(problem), Budget()

    def is_equal(text: str, option: str) -> bool:
        return _by_value(text, option, demands, budget).correct

    try:
        return by_option(answer, gold, demands, is_equal) or _by_value(answer, gold, demands, budget)
    except PastLimit as limit:
        return Reading(Outcome.UNREADABLE, str(limit)) if can_parse(gold, problem) else UNREADABLE_GOLD
    except Exception:  # a fault of ours must not end a training run
        report_fault("the response counts as unread")
        return FAULT


def can_parse(gold: str, problem: str) -> bool:
    """Whether a gold answer is understood in all its parts, with or without the prose round it."""
    demands = Demands(problem)
    try:
        tokens = tokenize(gold, demands)
        parser = Parser(demands, Budget(), Fraction(10))
        values = (parser.parse_if_possible(each) for each in (tokens, without_prose(tokens)) if each)
        return any(value is not None and not _has_unread_part(value) for value in values)
    except PastLimit:
        return False
    except Exception:
        report_fault("the gold answer counts as unread")
        return False


def _by_value(answer: str, gold: str, demands: Demands, budget: Budget) -> Reading:
    """As the two stand or, failing that, in another way to put them."""
    given, wanted = (tokenize(text, demands) for text in (answer, gold))
    reading = _by_tokens(given, wanted, demands, budget)
    if reading.correct:
        return reading
    for pair in restatements(given, wanted, demands):
        if pair != (given, wanted):
            other = _by_tokens(*pair, demands, budget)
            if other.correct:
                return other
            if reading is UNREADABLE_GOLD:  # it may have been only the prose round it
                reading = other
    if _AMBIGUOUS.search(f"{answer} {gold}"):
        given, wanted = (tokenize(text, demands, usual=False) for text in (answer, gold))
        # Only the problem can say that "234, 1" reorders a list and is not a mangled 1,234.
        if _by_tokens(given, wanted, demands, budget, ordered=not demands.mentions(Topic.SEVERAL)).correct:
            return EQUAL
    return reading


def _equal_pairs(given: Value, wanted: Value, comparison: Comparison) -> Iterator[Pair]:
    """The interpretations under which the two are equal."""
    return (pair for pair in interpretations(given, wanted, comparison) if comparison.same_answer(*pair))


def _why_not(given: Value, wanted: Value) -> Reading:
    if _has_unread_part(wanted):
        return UNREADABLE_GOLD
    if isinstance(given, Many) and isinstance(wanted, Many) and len(given.members) != len(wanted.members):
        return Reading(Outcome.WRONG, f"{len(given.members)} members for {len(wanted.members)}")
    if isinstance(given, Many) and len(given.members) > 1 and isinstance(_unnamed(wanted), Scalar):
        return Reading(Outcome.WRONG, "several answers for one")
    if isinstance(_unnamed(given), Unread):
        return Reading(Outcome.UNREADABLE, "not maths that we know")
    return DIFFERENT


def _by_tokens(answer: Tokens, gold: Tokens, demands: Demands, budget: Budget, *, ordered: bool = False) -> Reading:
    if answer and spelling(answer) == spelling(gold):
        return EQUAL
    natural = (r"\ln" in answer or r"\ln" in gold) and not demands.mentions(Topic.LOGARITHM)
    parser = Parser(demands, budget, "e" if natural else Fraction(10))
    try:
        given = parser.parse(answer)
    except Contradiction:
        return Reading(Outcome.WRONG, "its own steps disagree")
    try:
        wanted = parser.parse(gold)
    except Contradiction:
        wanted = Unread(spelling(gold))
    fault = None
    for pair in _equal_pairs(given, wanted, Comparison(demands, budget, ordered=ordered)):
        fault = FormCheck(parser).fault(*pair) if demands.is_known else None
        if not fault:
            return EQUAL
    return Reading(Outcome.WRONG, fault) if fault else _why_not(given, wanted)


def _has_unread_part(value: Value) -> bool:
    return any(isinstance(part, Unread) for part in parts_in(value))


def _unnamed(value: Value) -> Value:
    return value.value if isinstance(value, Named) else value
