"""A general solution may use other letters for its constants, and start its period from another angle."""

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

from custom_metrics.maths import numeric
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.limits import Budget, Unreadable
from custom_metrics.maths.values import (
    PI,
    Expr,
    Many,
    Named,
    Node,
    Region,
    Relation,
    Scalar,
    Value,
    mapped,
    names_in,
    parts_in,
    substituted,
    variables,
)

MAX_FREE = 3  # letters that are tried in every order

# Letters that stand for any constant, integer or parameter, if the problem does not use them.
_CONSTANTS, _INTEGERS, _PARAMETERS = "cCkKABDabλ", "knmlN", "ts"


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
    usual = (name for name in names if name[0] in _CONSTANTS + _INTEGERS + _PARAMETERS)
    return sorted(name for name in usual if name[0] not in demands.notation.letters)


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


def _are_alike(own: str, other: str) -> bool:
    return any(own[0] in letters and other[0] in letters for letters in (_CONSTANTS, _INTEGERS, _PARAMETERS))


def _from_first_angle(value: Value, k: str, budget: Budget) -> Value:
    """`-π/6 - kπ` as `5π/6 + kπ`. Only the integer k is counted otherwise, so the solutions stay the same."""
    match value:
        case Named(_, inner):
            return value._replace(value=_from_first_angle(inner, k, budget))
        case Many(members):
            return value._replace(members=tuple(_from_first_angle(member, k, budget) for member in members))
        case Scalar(expr, unit) if variables(expr) == {k} and (unit == "°" or PI in names_in(expr)):
            start, second = (numeric.estimate(substituted(expr, {k: Fraction(n)}), budget).real for n in (0, 1))
            if period := second - start:
                turns = Fraction(-math.floor(start / abs(period) + 1e-9))
                recounted = Node("*", (Fraction(1 if period > 0 else -1), Node("+", (k, turns))))
                return value._replace(expr=substituted(expr, {k: recounted}))
    return value


def variants(given: Value, wanted: Value, demands: Demands, budget: Budget) -> Iterator[tuple[Value, Value]]:
    """The answer under the gold's letters, and both from their first angle."""
    gold_names = _free_names(wanted, demands)
    if not 0 < len(gold_names) <= MAX_FREE or not demands.mentions(Topic.FAMILY):
        return
    own_names = _free_names(given, demands)
    if len(own_names) != len(gold_names):
        return
    for order in itertools.permutations(gold_names):
        if list(order) != own_names and all(map(_are_alike, own_names, order)):
            yield _renamed(given, dict(zip(own_names, order, strict=True))), wanted
    [own, *more], k = own_names, gold_names[0]
    if not more and own[0] in _INTEGERS and k[0] in _INTEGERS:
        try:
            yield _from_first_angle(_renamed(given, {own: k}), k, budget), _from_first_angle(wanted, k, budget)
        except (Unreadable, OverflowError):
            return
