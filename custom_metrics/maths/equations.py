"""What a chain of equals signs claims: a name and its value, a calculation and its result, or a true equation."""

import re

from custom_metrics.maths import rounding, trimming
from custom_metrics.maths.demands import Demands, Form, Topic
from custom_metrics.maths.limits import Budget, Unreadable
from custom_metrics.maths.structure import split
from custom_metrics.maths.tokenizer import formulas_in
from custom_metrics.maths.tokens import Number, Tokens, spelling, text_of
from custom_metrics.maths.values import (
    Labelled,
    Named,
    Ordered,
    Relation,
    Rounded,
    Scalar,
    Unread,
    Value,
    Words,
    variables,
)

_ACRONYM = re.compile(r"[A-Z](?: [A-Z]){3,}")


def _as_number(step: Value) -> Scalar | None:
    """By themselves, e and i are names."""
    if isinstance(step, Scalar) and not variables(step.expr) and step.expr not in ("e", "i"):
        return step
    return None


def _rounds_a_coefficient(precise: Value, rounded: Value) -> bool:
    """As in T ln 9 ≈ 2.2 T."""
    if not isinstance(precise, Scalar) or not isinstance(rounded, Scalar) or "." not in rounded.text:
        return False
    letters = variables(precise.expr)
    return bool(letters) and letters == variables(rounded.expr)


def _result(steps: list[Value], signs: list[str], demands: Demands, budget: Budget) -> Value:
    """The last step, once each number in the chain has been checked against the one before."""
    result, previous = steps[0], _as_number(steps[0])
    for sign, step in zip(signs, steps[1:], strict=True):
        if isinstance(step, Named | Relation | Rounded | Labelled):  # a claim inside a claim
            raise Unreadable
        if sign == "≈" and _rounds_a_coefficient(result, step) and Form.ROUNDED not in demands.forms:
            break
        result, number = step, _as_number(step)
        if previous and number:
            result = rounding.result_of(previous, sign, number, budget, wants_rounding=Form.ROUNDED in demands.forms)
        previous = number or previous
    return result


def _is_own_name(side: Tokens, unknowns: set[str], demands: Demands) -> bool:
    name = spelling(side)
    hides_sign = re.fullmatch(r"\| [a-z] \|", name) and not demands.mentions(Topic.MAGNITUDE)  # |x| = 9
    return trimming.is_name(side) and name not in unknowns and not hides_sign


def _is_asked_for(side: Tokens, demands: Demands, budget: Budget) -> bool:
    """Whether the problem shows this expression by itself, as in "find $a+b$"."""
    if demands.notation.names(spelling(side)):
        return True
    asked = _ungrouped(side)
    return any(_ungrouped(formula) in (asked, [*asked, "="]) for formula in formulas_in(demands, budget))


def _ungrouped(tokens: Tokens) -> Tokens:
    """With a slash for each fraction or ratio."""
    flat: Tokens = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == ":" or (token == "{" and before == "}" and r"\frac" in tokens):
            flat.append("/")
        elif token not in ("{", "}", "(", ")", "*", r"\frac"):
            flat.append(token)
    return flat


def _describes(side: Tokens, first: Value, last: Value) -> bool:
    """Whether the left can only say what was asked, as an integral before a number or `a + b` before a vector."""
    if not trimming.is_plain(side) or isinstance(side[0], Number):
        return False
    if isinstance(last, Scalar):
        return isinstance(first, Unread) and not variables(last.expr).intersection(map(text_of, side))
    return isinstance(first, Unread | Scalar) and not isinstance(last, Unread)


def _without_count(name: str, demands: Demands) -> str:
    """x_1 and x_2 only count the roots, unless the problem gave them those names."""
    if re.fullmatch(r"[k-z] _ \d", name) and not demands.notation.has(name):
        return name[0]
    return name


def equation(sides: list[Tokens], steps: list[Value], signs: list[str], demands: Demands, budget: Budget) -> Value:
    """`steps` are the values of the `sides`."""
    value = _result(steps, signs, demands, budget)
    first = steps[0]
    last = steps[-1]
    name = spelling(sides[0])
    left = first.expr if isinstance(first, Scalar) else None
    unknowns = variables(last.expr) if isinstance(last, Scalar) else set()

    if isinstance(first, Ordered) and isinstance(last, Ordered):  # (x, y) = (1, 2)
        names = [spelling(each) for each in split(sides[0][1:-1], [","])[0]]
        if len(names) == len(last.members):
            return Ordered(tuple(map(Named, names, last.members)), "()")
    if len(sides) > 2 and not unknowns and all(map(trimming.is_name, sides[:-1])):  # x = y = 2
        return Ordered(tuple(Named(spelling(side), value) for side in sides[:-1]), "")
    if len(sides) == 2 and _ACRONYM.fullmatch(spelling(sides[1])):  # MR = SRMC equates two names
        return Words(f"{name} = {spelling(sides[1])}")
    if _is_own_name(sides[0], unknowns, demands):
        return Named(_without_count(name, demands), value, left)
    if (_as_number(first) or _as_number(steps[-2])) and _as_number(last):  # 2 + 3 = 5, and a + b = 2 + 3 = 5
        return value
    if signs[-1] == "≈" and _rounds_a_coefficient(steps[-2], last):
        return value
    if _describes(sides[0], first, last) or _is_asked_for(sides[0], demands, budget):
        return Named(name, value, left)
    if len(sides) == 2 and left is not None and isinstance(last, Scalar):
        return Relation((left, last.expr), ("=",))
    raise Unreadable
