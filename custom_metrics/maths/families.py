"""Rename the free letters of a general solution, so that two spellings of one family agree."""

import itertools
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial

from custom_metrics.maths import proof
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.values import (
    Budget,
    Expr,
    Many,
    Node,
    Region,
    Relation,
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
    """Whether the value only names options or points, as `B`, `AC` and `A, C` do."""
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
    """Whether the problem says "c for the arbitrary constant", and has no coefficient c."""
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
    """The value with its free letters named by their kind and their place."""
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
