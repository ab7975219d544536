"""List what one side can mean. It is done before anything is compared, and without a look at the other side."""

import itertools
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from custom_metrics.maths import proof, prose
from custom_metrics.maths.demands import Demands, Form, Topic
from custom_metrics.maths.equal import Comparison
from custom_metrics.maths.parse import Parser
from custom_metrics.maths.rounding import is_rounding, shown_places
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import Letter, Number, Tokens, Word
from custom_metrics.maths.values import (
    Budget,
    Contradiction,
    Expr,
    Labelled,
    Many,
    Node,
    Region,
    Relation,
    Rounded,
    Scalar,
    Unreadable,
    Value,
    mapped,
    parts_in,
    substituted,
    variables,
)

MAX_FREE = 6  # letters

_DERIVATIVE = re.compile(r"'|\\prime|\\d?dot(?!s)|\\frac\{d")
# Letters that may stand for anything of their kind, if the problem does not use them.
_KINDS = {"constant": "cCkKABDabλ", "integer": "knmlN", "parameter": "ts"}


def _expressions(value: Value) -> Iterator[Expr]:
    for part in parts_in(value):
        match part:
            case Scalar(expr):
                yield expr
            case Relation(sides, _):
                yield from sides
            case Region(spans, _):
                yield from (end for span in spans for end in (span.low, span.high))


def _is_only_letters(value: Value) -> bool:
    """As `B`, `AC` and `A, C` are, which name options or points."""
    match value:
        case Many(members) if members:
            return all(map(_is_only_letters, members))
        case Scalar(Node("*", factors)):
            return all(isinstance(factor, str) and factor[0].isupper() for factor in factors)
    return isinstance(value, Scalar) and isinstance(value.expr, str)


def _free_names(value: Value, demands: Demands) -> list[str]:
    if _is_only_letters(value):
        return []
    names = {name for expr in _expressions(value) for name in variables(expr) if "(" not in name}
    usual = [name for name in names if any(name[0] in letters for letters in _KINDS.values())]
    free = [name for name in usual if name[0] not in demands.notation.letters or _is_named_as_free(name, demands)]
    return sorted(free)


def _is_named_as_free(name: str, demands: Demands) -> bool:
    """As in "using c for the arbitrary constant", unless the c is also a coefficient of the equation."""
    if name[0] not in "cC" or not demands.mentions(Topic.FREE_CONSTANT):
        return False
    equations = [formula for formula in demands.notation.formulas if _DERIVATIVE.search(formula)]
    return not any(name[0] in re.sub(r"\\[A-Za-z]+", " ", equation) for equation in equations)


def _renamed(value: Value, names: Mapping[str, Expr]) -> Value:
    def rename(part: Value) -> Value:
        match part:
            case Scalar(expr):
                return part._replace(expr=substituted(expr, names))
            case Relation(sides, _):
                return part._replace(sides=tuple(substituted(side, names) for side in sides))
            case Region(spans, _):
                moved = (s._replace(low=substituted(s.low, names), high=substituted(s.high, names)) for s in spans)
                return part._replace(spans=tuple(moved))
        return part

    return mapped(value, rename)


def _role(name: str, free: list[str], value: Value, budget: Budget) -> list[tuple[float, float]]:
    """A fingerprint of what a free letter does in the answer, whatever it and the others are called."""
    numbers = {other: Fraction(13 if other == name else 7, 10) for other in free}
    for other in set().union(*map(variables, _expressions(value))) - set(free):
        numbers[other] = Fraction(50 + ord(other[0]) % 41, 100)  # small, so that no term drowns the others
    estimates = (proof.estimate(substituted(expr, numbers), budget) for expr in _expressions(value))
    return sorted((float(f"{each.real:.12g}"), float(f"{each.imag:.12g}")) for each in estimates)


def general_forms(value: Value, demands: Demands, budget: Budget) -> list[Value]:
    """With its free letters named by their kind and their place, so that two spellings of one family agree."""
    free = _free_names(value, demands)
    if not 0 < len(free) <= MAX_FREE or not demands.mentions(Topic.FAMILY):
        return []
    forms = []
    try:
        if len(free) > 1:
            free.sort(key=partial(_role, free=list(free), value=value, budget=budget))
        kinds = [[kind for kind, letters in _KINDS.items() if name[0] in letters] for name in free]
        for chosen in itertools.product(*kinds):
            names = {name: f"{kind} {place}" for place, (name, kind) in enumerate(zip(free, chosen, strict=True))}
            forms.append(_renamed(value, names))
    except (Unreadable, OverflowError):
        pass
    return forms


# The list itself. Start at `meanings`.

_AMBIGUOUS = re.compile(r"\d(?:,[1-9]\d\d|e[-+]\d)")  # 1,200 and 2e-1
_ANY_ARGUMENT = Letter("□")


class Meaning(NamedTuple):
    value: Value
    parser: Parser  # which reads the problem's formulas in the same way
    ranges: frozenset[str] = frozenset()  # what its letters range over
    is_partial: bool = False  # it leaves out something that was said, as a reason or an option's letter
    is_ordered: bool = False  # as a list

    def is_comparable(self, other: "Meaning") -> bool:
        """What both sides say beside their values must agree."""
        if self.is_partial and other.is_partial:
            return False
        return self.ranges == other.ranges or not self.ranges or not other.ranges


def _with_any_argument(tokens: Tokens) -> Tokens:
    """f(n) = 3n is f(x) = 3x."""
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
    """`1/2 or 0.5`, and `1/3 or 0.333`, are one answer and not a hedge."""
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
    """Empty if its own steps disagree."""
    tokens, ranges = prose.without_ranges(tokens)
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
            found.append(Meaning(value, parser, ranges, is_partial=lacks_prose or lacks_label))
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
