"""Polynomials and their quotients, exactly, with SymPy.

Its objects are built from our parse tree and never from text. Each step is paid for before it is taken.
"""

import math
from fractions import Fraction
from functools import cache, reduce
from typing import Any, NamedTuple

from custom_metrics.maths.exact import bits
from custom_metrics.maths.values import INFINITY, MINUS_INFINITY, Budget, Expr, Node, names_in, variables

MAX_VARIABLES, MAX_DEGREE, MAX_TERMS, MAX_COEFFICIENT_BITS = 8, 64, 200, 512
MAX_FACTOR_SIZE = 48  # coefficients of a polynomial, zeros included
MAX_GCD_SIZE = 20_000  # bits of the whole number into which SymPy packs a polynomial to find a common factor

Quotient = tuple[Any, Any]  # two polynomials over the integers


class _Beyond(Exception):
    """No quotient of polynomials, or too large a one."""


@cache
def _ring(size: int) -> Any:
    from sympy import ZZ, Dummy
    from sympy.polys.rings import PolyRing

    return PolyRing([Dummy() for _ in range(size)], ZZ)


def _is_rational(expr: Expr) -> bool:
    if isinstance(expr, Fraction):
        return bits(expr) <= MAX_COEFFICIENT_BITS
    if isinstance(expr, str):
        return expr not in ("i", INFINITY, MINUS_INFINITY)
    if expr.op == "^":
        power = expr.args[1]
        is_small = isinstance(power, Fraction) and power.denominator == 1 and abs(power) <= MAX_DEGREE
        return is_small and _is_rational(expr.args[0])
    return expr.op in ("+", "*") and all(map(_is_rational, expr.args))


class _Builder:
    def __init__(self, names: list[str], budget: Budget) -> None:
        self.ring, self.budget = _ring(len(names)), budget
        self.names = dict(zip(names, self.ring.gens, strict=True))

    def times(self, a: Any, b: Any) -> Any:
        if a == 1 or b == 1:
            return b if a == 1 else a
        if len(a) * len(b) > 4 * MAX_TERMS:
            raise _Beyond
        self.budget.spend(1 + len(a) * len(b) / 4)
        product = a * b
        if any(
            sum(powers) > MAX_DEGREE or int(each).bit_length() > MAX_COEFFICIENT_BITS
            for powers, each in product.items()
        ):
            raise _Beyond
        return product

    def _power(self, base: Quotient, power: int) -> Quotient:
        if not base[0] and power <= 0:  # 0⁰ and 1/0, in disguise
            raise _Beyond
        above, below = base if power > 0 else reversed(base)
        top = bottom = self.ring.one
        for _ in range(abs(power)):
            top, bottom = self.times(top, above), self.times(bottom, below)
        return top, bottom

    def _sum(self, a: Quotient, b: Quotient) -> Quotient:
        (top, bottom), (above, below) = a, b
        if below == bottom:
            return top + above, bottom
        return self.times(top, below) + self.times(above, bottom), self.times(bottom, below)

    def _product(self, a: Quotient, b: Quotient) -> Quotient:
        (top, bottom), (above, below) = a, b
        return self.times(top, above), self.times(bottom, below)

    def quotient(self, expr: Expr) -> Quotient:
        self.budget.spend(1)
        if isinstance(expr, Fraction):
            return self.ring(expr.numerator), self.ring(expr.denominator)
        if isinstance(expr, str):
            return self.names[expr], self.ring.one
        if expr.op == "^":
            return self._power(self.quotient(expr.args[0]), int(expr.args[1]))  # type: ignore[arg-type]
        return reduce(self._sum if expr.op == "+" else self._product, map(self.quotient, expr.args))


def _quotients(exprs: tuple[Expr, ...], budget: Budget) -> list[Quotient] | None:
    """Each as a quotient of polynomials. π and e count as variables, since no polynomial has them as roots."""
    whole = Node("+", exprs)
    names = sorted(names_in(whole))
    if not variables(whole) or len(names) > MAX_VARIABLES or not _is_rational(whole):
        return None
    try:
        return list(map(_Builder(names, budget).quotient, exprs))
    except _Beyond:
        return None


def identical(a: Expr, b: Expr, budget: Budget) -> bool | None:
    """Whether two expressions are the same quotient of polynomials. None where that cannot be settled."""
    if not (found := _quotients((a, b), budget)):
        return None
    (top, bottom), (above, below) = found
    if bottom == below:
        return bool(top == above)
    work = len(top) * len(below) + len(above) * len(bottom)
    if work > 8 * MAX_TERMS:
        return None
    budget.spend(work / 4)
    return bool(top * below == above * bottom)


def _as_expr(polynomial: Any, names: list[str]) -> Expr:
    terms: list[Expr] = []
    for powers, coefficient in polynomial.terms():
        parts: list[Expr] = [] if coefficient == 1 and any(powers) else [Fraction(int(coefficient))]
        for name, power in zip(names, powers, strict=True):
            if power:
                parts.append(name if power == 1 else Node("^", (name, Fraction(power))))
        terms.append(parts[0] if len(parts) == 1 else Node("*", tuple(parts)))
    return terms[0] if len(terms) == 1 else Node("+", tuple(terms))


def _factored(polynomial: Any, budget: Budget) -> tuple[int, list[tuple[Any, int]]]:
    """One that is too large stays whole, apart from its sign and its whole-number factor."""
    if polynomial.is_ground:
        return int(polynomial.LC), []
    degrees = polynomial.degrees()
    size = math.prod(degree + 1 for degree in degrees)
    is_small = size <= MAX_FACTOR_SIZE and max(degrees) <= 8 and polynomial.max_norm() < 2**32
    if is_small and not polynomial.is_linear:
        budget.spend(100 + 20 * size)
        content, factors = polynomial.factor_list()
        return int(content), factors
    content = polynomial.content() * (1 if polynomial.LC > 0 else -1)
    return int(content), [(polynomial.quo_ground(content), 1)]


def irreducible_factors(expr: Expr, budget: Budget) -> list[tuple[Expr, int]] | None:
    """Of a quotient of polynomials, each with its power. None for anything else."""
    if not (found := _quotients((expr,), budget)):
        return None
    names = sorted(names_in(expr))
    result: list[tuple[Expr, int]] = []
    for side, power in zip(found[0], (1, -1), strict=True):
        content, factors = _factored(side, budget)
        result.append((Fraction(content), power))
        result += [(_as_expr(factor, names), times * power) for factor, times in factors]
    return result


def _factors(expr: Expr) -> list[tuple[Expr, int]]:
    match expr:
        case Node("*", args):
            return [factor for arg in args for factor in _factors(arg)]
        case Node("^", (base, Fraction(denominator=1, numerator=power))) if power > 0:
            return [(factor, times * power) for factor, times in _factors(base)]
    return [(expr, 1)] if variables(expr) else []


class Factoring(NamedTuple):
    """The greater is the more complete."""

    polynomials: int  # that the product is written as
    has_whole_numbers_out: bool  # as in 2(x + 1), and not (2x + 2)


def factoring(expr: Expr, budget: Budget) -> Factoring | None:
    factors = _factors(expr)
    found = _quotients(tuple(factor for factor, _ in factors), budget) if factors else None
    if not found:
        return None
    polynomials = 0
    for (_, times), (top, bottom) in zip(factors, found, strict=True):
        if bottom.is_ground and not top.is_ground:
            polynomials += times
    return Factoring(polynomials, all(top.is_ground or bottom == top.content() for top, bottom in found))


def can_cancel(expr: Expr, budget: Budget) -> bool:
    """Whether the top and bottom of a quotient share a factor with a variable in it."""
    if not (found := _quotients((expr,), budget)) or any(side.is_ground for side in found[0]):
        return False
    top, bottom = found[0]
    size = math.prod(max(pair) + 1 for pair in zip(top.degrees(), bottom.degrees(), strict=True))
    size *= 8 + int(max(top.max_norm(), bottom.max_norm())).bit_length()
    if size > MAX_GCD_SIZE:
        return False
    budget.spend(50 + size / 20)
    return not top.gcd(bottom).is_ground
