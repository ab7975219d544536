"""Whether two expressions are equal.

It is settled exactly where `polynomials` can. Otherwise both go through `rewriting`, and are evaluated at a generic
point. That has a cost that can be counted, whereas SymPy's `simplify` and `equals` can run without end.
"""

import itertools
import math
import zlib
from collections.abc import Mapping
from enum import Enum, auto
from fractions import Fraction
from functools import partial

from custom_metrics.maths import exact, polynomials
from custom_metrics.maths.numeric import GENERIC, Point, gap_between
from custom_metrics.maths.rewriting import Rewriter
from custom_metrics.maths.values import (
    INFINITY,
    MINUS_INFINITY,
    Budget,
    Expr,
    Node,
    Unreadable,
    nodes_in,
    substituted,
    variables,
)

MAX_PERIOD = 1_000


class _Proof(Enum):
    EQUAL = auto()
    DIFFERENT = auto()  # at least while their unknowns are taken to be unrelated
    UNDEFINED = auto()


def _generic(name: str) -> Node:
    """A number between 0.3 and 0.9 that looks random, and is the same in every process."""
    noise = zlib.crc32(name.encode(errors="replace")) * 2654435761 % 2**32  # Knuth's factor spreads the bits
    return Node(GENERIC, (Fraction(2**30 + 2 * noise, 2**32),))


def estimate(expr: Expr, budget: Budget, turn: int = 0) -> complex:
    """The value at one fixed point, roughly."""
    if isinstance(expr, Fraction):
        return float(expr)
    if expr in (INFINITY, MINUS_INFINITY):
        return math.inf if expr == INFINITY else -math.inf
    point: Point = {}
    for name in variables(expr):
        point[name] = Fraction(1 + zlib.crc32(f"{turn} {name}".encode(errors="replace")) % 61)
    return complex(gap_between(expr, exact.ZERO, point, budget))


def _hides_a_sign(expr: Expr) -> bool:
    """Whether it holds |x|, or its other spelling √(x²)."""
    for node in nodes_in(expr):
        match node:
            case Node("abs"):
                return True
            case Node("^", (Node("^", (_, Fraction() as inner)), Fraction(denominator=2))) if inner % 2 == 0:
                return True
    return False


def _in_every_case(a: Expr, b: Expr, rewriter: Rewriter, budget: Budget) -> _Proof:
    """Where a root or a logarithm is not real, nothing is compared."""
    (left, left_domain), (right, right_domain) = rewriter.side(a), rewriter.side(b)
    names = rewriter.free_names(left, right)
    was_rewritten = (left, right) != (a, b)
    has_no_signs_or_logs = variables(Node("+", (left, right))) <= names
    if was_rewritten and has_no_signs_or_logs:  # floors may have become polynomials
        identical = polynomials.identical(left, right, budget)
        if identical is not None:
            return _Proof.EQUAL if identical else _Proof.DIFFERENT
    are_twins = exact.shape(left) == exact.shape(right)
    result = _Proof.UNDEFINED
    for negative, point in rewriter.cases({name: _generic(name) for name in names}):
        is_real = [all(sign.is_positive(negative) for sign in domain) for domain in (left_domain, right_domain)]
        if all(is_real):
            if not are_twins and any(gap_between(left, right, branch, budget) for branch in rewriter.branches(point)):
                return _Proof.DIFFERENT
            result = _Proof.EQUAL
        elif any(is_real) and _hides_a_sign(Node("+", (a, b))):
            return _Proof.UNDEFINED  # ln|x| is not ln x, although no value tells them apart
    return result


def _with_variables(a: Expr, b: Expr, budget: Budget) -> _Proof:
    def rewriter(remainders: Mapping[str, int] | None) -> Rewriter:
        return Rewriter(budget, partial(equal, budget=budget), remainders)

    floors_as_unknowns = rewriter(None)
    result = _in_every_case(a, b, floors_as_unknowns, budget)
    if result is _Proof.EQUAL or not floors_as_unknowns.whole_variables:
        return result
    # With remainders, an inner floor becomes a polynomial, and may show a longer period in the one round it.
    period_finder = rewriter({})
    period_finder.side(Node("+", (a, b)))
    names = sorted(period_finder.whole_variables)
    if period_finder.period > MAX_PERIOD:
        return result
    for remainders in itertools.product(range(period_finder.period), repeat=len(names)):
        result = _in_every_case(a, b, rewriter(dict(zip(names, remainders, strict=True))), budget)
        if result is not _Proof.EQUAL:
            break
    return result


def _compare(a: Expr, b: Expr, budget: Budget) -> _Proof:
    if a == b:
        return _Proof.EQUAL
    if not isinstance(a, Node) and not isinstance(b, Node):
        return _Proof.UNDEFINED if {a, b} & {INFINITY, MINUS_INFINITY} else _Proof.DIFFERENT
    if isinstance(a, Node) and isinstance(b, Node) and exact.shape(a) == exact.shape(b):
        return _Proof.EQUAL
    try:
        if not variables(Node("+", (a, b))):
            return _Proof.DIFFERENT if gap_between(a, b, {}, budget) else _Proof.EQUAL
        identical = polynomials.identical(a, b, budget)
        if identical is None:
            return _with_variables(a, b, budget)
    except Unreadable:
        return _Proof.UNDEFINED
    return _Proof.EQUAL if identical else _Proof.DIFFERENT


def equal(a: Expr, b: Expr, budget: Budget) -> bool:
    return _compare(a, b, budget) is _Proof.EQUAL


def is_nonzero(expr: Expr, budget: Budget) -> bool:
    """Whether it has a finite value that is not proved to be zero. `0x`, `1/(x - x)` and `∞` have none."""
    return _compare(expr, exact.ZERO, budget) is _Proof.DIFFERENT


def order(a: Expr, b: Expr, budget: Budget) -> int:
    """-1, 0 or 1 as a is below, at or above b. Both must be real constants."""
    budget.spend(0.5)
    if a == b:
        return 0
    if a == MINUS_INFINITY or b == INFINITY:
        return -1
    if a == INFINITY or b == MINUS_INFINITY:
        return 1
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return -1 if a < b else 1
    if variables(a) or variables(b):
        raise Unreadable
    gap = gap_between(a, b, {}, budget)
    if gap.imag:
        raise Unreadable
    if not gap.real:
        return 0
    return -1 if gap.real < 0 else 1


def proportional(f: Expr, g: Expr, budget: Budget, *, positive: bool = False) -> bool:
    """Whether f is a multiple of g by a finite constant other than zero, which holds when f(x)g(y) = g(x)f(y)."""
    names = variables(f) | variables(g)
    # A differential equation may be divided by whatever stands before its derivative.
    names = {name for name in names if name.endswith("'")} or names
    elsewhere = {name: f"{name}`" for name in names}
    f_elsewhere = substituted(f, elsewhere)
    g_elsewhere = substituted(g, elsewhere)
    if not equal(Node("*", (f, g_elsewhere)), Node("*", (g, f_elsewhere)), budget):
        return False
    # That also holds if either is zero, or if neither depends on those names.
    product = Node("*", (f, g))
    if not is_nonzero(product, budget) or not is_nonzero(exact.difference(f, f_elsewhere), budget):
        return False
    try:
        return not positive or estimate(exact.divide(f, g, budget), budget).real > 0
    except Unreadable:
        return False
