"""List what one side can mean. It is done before anything is compared, and without a look at the other side."""

import itertools
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from custom_metrics.maths import prose
from custom_metrics.maths.demands import Demands, Form, Topic
from custom_metrics.maths.equal import Comparison
from custom_metrics.maths.families import general_forms
from custom_metrics.maths.parse import Parser
from custom_metrics.maths.rounding import is_rounding, shown_places
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import Letter, Number, Tokens, Word, joined
from custom_metrics.maths.values import (
    Budget,
    Contradiction,
    Expr,
    Labelled,
    Many,
    Rounded,
    Scalar,
    Value,
    mapped,
    parts_in,
)
from custom_metrics.maths.words import extremes_in

_AMBIGUOUS = re.compile(r"\d(?:,[1-9]\d\d|e[-+]\d)")  # 1,200 and 2e-1
_ANY_ARGUMENT = Letter("□")


class Meaning(NamedTuple):
    value: Value
    parser: Parser  # which reads the problem's formulas in the same way
    ranges: frozenset[str] = frozenset()  # what its letters range over
    extremes: frozenset[str] = frozenset()  # "greatest" or "least", if it is called so
    is_partial: bool = False  # it leaves out something that was said, as a reason or an option's letter
    is_ordered: bool = False  # as a list

    def is_comparable(self, other: "Meaning") -> bool:
        """What both sides say beside their values must agree."""
        if self.is_partial and other.is_partial:
            return False
        if self.extremes and other.extremes and self.extremes.isdisjoint(other.extremes):
            return False
        return self.ranges == other.ranges or not self.ranges or not other.ranges


def _with_any_argument(tokens: Tokens) -> Tokens:
    """A function's definition with a neutral argument, so that f(n) = 3n is f(x) = 3x."""
    match tokens:
        case [Letter(), "(", Letter() as argument, ")", "=", *_]:
            return [_ANY_ARGUMENT if token == argument else token for token in tokens]
    return tokens


def _spellings(tokens: Tokens, demands: Demands, *, is_gold: bool) -> list[tuple[Tokens, bool]]:
    """Each with whether it is partial."""
    whole = [tokens]
    if "(" in tokens:
        whole.append(_with_any_argument(tokens))
    if demands.mentions(Topic.QUADRANT):
        whole.append(prose.quadrant(tokens))
    spellings = [(each, False) for at, each in enumerate(whole) if each not in whole[:at]]
    core = prose.core(tokens, demands)
    wants_a_number = is_gold and core in ([Word("yes")], [Word("no")]) and any(isinstance(t, Number) for t in tokens)
    if core and not wants_a_number:  # as the gold "Yes, 12" does
        spellings.append((core, True))
    return spellings


def _restates(first: Value, other: Value, comparison: Comparison) -> bool:
    if comparison.same(first, other):
        return True
    if not isinstance(first, Scalar) or not isinstance(other, Scalar):
        return False
    is_plain = "." in first.text or first.text.lstrip("- ").isdigit()  # "3.1 or 3.14" offers two numbers
    return not is_plain and shown_places(other) >= 2 and is_rounding(first, other, comparison.budget)


def _said_once(value: Value, comparison: Comparison) -> Value:
    """The one answer in `1/2 or 0.5`, or in `1/3 or 0.333`, which are no hedges."""
    if isinstance(value, Many) and value.joint == "or":
        first, *others = value.members
        if all(_restates(first, other, comparison) for other in others):
            return first
    return value


def _halves(value: Value, kind: type[Labelled | Rounded]) -> list[Value]:
    """Of `(B) 12` or `1/3 ≈ 0.33`: all first halves, and all second ones. So nesting cannot multiply the chances."""
    if not any(isinstance(part, kind) for part in parts_in(value)):
        return []
    firsts = mapped(value, lambda part: part[0] if isinstance(part, kind) else part)
    seconds = mapped(value, lambda part: part[1] if isinstance(part, kind) else part)
    return [firsts, seconds]


def _values(parsed: Value, parser: Parser, *, is_gold: bool) -> Iterator[tuple[Value, bool]]:
    """Each with whether it is partial."""
    demands, budget = parser.demands, parser.budget
    sides = [parsed]
    if halves := _halves(parsed, Rounded):
        sides = halves
        if is_gold:  # the problem says which of the two it wants
            precise, rounded = halves
            sides = [rounded if Form.ROUNDED in demands.forms else precise]
    for side in sides:
        for value in [side, *_halves(side, Labelled)]:
            is_partial = value is not side
            value = _said_once(value, Comparison(demands, budget))
            for each in (value, *general_forms(value, demands, budget)):
                yield each, is_partial


def meanings_of_tokens(tokens: Tokens, demands: Demands, budget: Budget, *, is_gold: bool) -> list[Meaning]:
    """All that the tokens can mean. Empty if their own steps disagree."""
    tokens, ranges = prose.without_ranges(tokens, demands)
    extremes = extremes_in(joined(tokens))
    if is_gold and not extremes:
        extremes = demands.extremes
    log_bases: list[Expr] = [Fraction(10)]
    if r"\log" in tokens and not demands.mentions(Topic.LOGARITHM):
        log_bases.append("e")
    found = []
    for (spelling, lacks_prose), log_base in itertools.product(_spellings(tokens, demands, is_gold=is_gold), log_bases):
        parser = Parser(demands, budget, log_base)
        try:
            parsed = parser.parse(spelling)
        except Contradiction:
            return []
        for value, lacks_label in _values(parsed, parser, is_gold=is_gold):
            found.append(Meaning(value, parser, ranges, extremes, is_partial=lacks_prose or lacks_label))
    return found


def meanings(text: str, tokens: Tokens, demands: Demands, budget: Budget, *, is_gold: bool = False) -> list[Meaning]:
    """The usual one first."""
    found = meanings_of_tokens(tokens, demands, budget, is_gold=is_gold)
    if _AMBIGUOUS.search(text):
        # Only the problem can say that "234, 1" reorders a list and is not a mangled 1,234.
        is_ordered = not demands.mentions(Topic.SEVERAL)
        unusual = meanings_of_tokens(tokenize(text, demands, usual=False), demands, budget, is_gold=is_gold)
        found += [meaning._replace(is_ordered=is_ordered) for meaning in unusual]
    return found
