"""Rewrite expressions so that agreement at one generic point shows them equal.

That holds for sums, products, exponentials and sines. It fails for functions with a corner, a step or several
branches, so those are replaced:

| function | becomes |
|---|---|
| absolute value, root, logarithm | one of the factors of its argument, whose every sign and branch is then tried |
| floor, ceiling, (-1)ⁿ | a polynomial or a sign for each remainder of n, or else an unknown |
| factorial, binomial | an unknown for Γ(n + 1), times the factors by which its argument differs |
| any other | an unknown, which equal arguments share |

New variables have names that no answer can spell: ?1 is an unknown, ±1 a sign, ㏑1 a logarithm and #1 part of a sum.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from custom_metrics.maths import exact, polynomials
from custom_metrics.maths.exact import MINUS_ONE, ONE, ZERO
from custom_metrics.maths.numeric import Point, gap_between
from custom_metrics.maths.values import PI, Budget, Expr, Node, names_in, nodes_in, substituted, variables

MAX_SHIFT = 64  # between the arguments of two factorials that share an unknown

_ANALYTIC = frozenset("+ * sin cos tan cot sec csc sinh cosh tanh".split())
_LAPS = (1, 3, 7, 15)  # whole turns added to logarithms, so that they do not cancel in ln a - ln b
_ODD = ("arcsin", "arctan")
_WHOLE_LETTERS = "kmnN"  # which stand for whole numbers inside a floor


class Sign(NamedTuple):
    """A product of the signs of some factors."""

    is_negated: bool = False
    factors: frozenset[int] = frozenset()

    def times(self, other: "Sign") -> "Sign":
        return Sign(self.is_negated != other.is_negated, self.factors ^ other.factors)

    def is_positive(self, negative_factors: set[int]) -> bool:
        return (self.is_negated + len(self.factors & negative_factors)) % 2 == 0


@dataclass
class _Factor:
    """A factor whose sign and logarithm are variables, to which each case gives a value."""

    number: int
    expr: Expr
    is_positive: bool
    branches: int = 1

    @property
    def sign(self) -> str:
        return f"±{self.number}"

    @property
    def size(self) -> Expr:
        return Node("*", (self.sign, self.expr))

    @property
    def log(self) -> str:
        return f"㏑{self.number}"


class _Polar(NamedTuple):
    """A real number as its sign times powers of positive numbers: constants, and the sizes of factors."""

    sign: Sign
    powers: list[tuple[_Factor | Expr, Expr]]


class Case(NamedTuple):
    negative_factors: set[int]
    point: Point


def _is_whole(expr: Expr) -> bool:
    return isinstance(expr, Fraction) and expr.denominator == 1


def _is_never_negative(expr: Expr) -> bool:
    match expr:
        case Node("+" | "*", args):
            return all(map(_is_never_negative, args))
        case Node("^", (_, Fraction() as power)) if power.numerator % 2 == 0 or power.denominator % 2 == 0:
            return True
        case Node("^", (base, _)):
            return _is_never_negative(base)
        case Node(op):
            return op in ("abs", "cosh")
    return expr > 0 if isinstance(expr, Fraction) else expr in (PI, "e")


def _has_open_sign(expr: Expr) -> bool:
    """Whether it holds a power such as xⁿ, which is real for a negative x if n is whole."""
    for node in nodes_in(expr):
        if node.op == "^" and variables(node.args[1]) and not _is_never_negative(node.args[0]):
            return True
    return False


def _denominator(expr: Expr) -> int | None:
    """A common one for a polynomial's coefficients. None for anything else."""
    match expr:
        case Fraction():
            return expr.denominator
        case Node("+" | "*" as op, args):
            inner = list(filter(None, map(_denominator, args)))
            if len(inner) == len(args):
                return math.lcm(*inner) if op == "+" else math.prod(inner)
        case Node("^", (base, Fraction(denominator=1) as power)) if 0 <= power <= 8 and (below := _denominator(base)):
            return int(below**power)
        case str() if variables(expr):
            return 1
    return None


def _polynomial_at(expr: Expr, values: Mapping[str, int], budget: Budget) -> Fraction:
    """The polynomial's value. Any other variable counts as 0, and so does any part that is no polynomial."""
    value: Expr = ZERO
    match expr:
        case Fraction():
            value = expr
        case str():
            value = Fraction(values.get(expr, 0))
        case Node("+" | "*" as op, args):
            parts: list[Expr] = [_polynomial_at(arg, values, budget) for arg in args]
            value = exact.add(parts, budget) if op == "+" else exact.multiply(parts, budget)
        case Node("^", (base, Fraction(denominator=1) as power)) if power > 0:
            value = exact.power(_polynomial_at(base, values, budget), power, budget)
    assert isinstance(value, Fraction)
    return value


class Rewriter:
    """One serves both sides of a comparison, so that they share factors and unknowns."""

    def __init__(self, budget: Budget, equal: Callable[[Expr, Expr], bool], remainders: Mapping[str, int] | None):
        """Without `remainders`, a floor is an unknown. With them, a variable that they lack has the remainder 0."""
        self._budget, self._equal, self._remainders = budget, equal, remainders
        self._factors: dict[object, _Factor] = {}
        self._atoms: dict[object, tuple[str, Expr]] = {}
        self._unknowns: list[Node] = []
        self._must_be_positive: list[Sign] = []
        self.period = 1  # after which the remainders of these variables repeat
        self.whole_variables: set[str] = set()

    def side(self, expr: Expr) -> tuple[Expr, list[Sign]]:
        """One side rewritten, and what must be positive for its roots and logarithms to be real."""
        self._must_be_positive = []
        return self._rewritten(expr), self._must_be_positive

    def cases(self, values: Point) -> Iterator[Case]:
        """Every sign and branch of every factor, at these values of the variables."""
        factors = list(self._factors.values())
        signs = [(ONE,) if factor.is_positive else (ONE, MINUS_ONE) for factor in factors]
        for chosen in itertools.product(*signs):
            self._budget.spend(1)
            point = dict(values)
            for factor, sign in zip(factors, chosen, strict=True):
                point[factor.sign] = sign
                if isinstance(factor.expr, str) and factor.expr in values:
                    point[factor.expr] = Node("*", (sign, values[factor.expr]))
            negative = {factor.number for factor, sign in zip(factors, chosen, strict=True) if sign < 0}
            yield Case(negative, point)

    def branches(self, point: Point) -> Iterator[Point]:
        """A variable has only one, since going round its zero leads through all the others."""
        factors = list(self._factors.values())
        turns = []
        for factor in factors:
            offset = factor.branches * _LAPS[factor.number % len(_LAPS)]
            turns.append([0] if isinstance(factor.expr, str) else range(offset, offset + factor.branches))
        principal = [(0,) * len(factors)] if any(map(any, turns)) else []  # which is cheap, and shows most differences
        for chosen in itertools.chain(principal, itertools.product(*turns)):
            logs: Point = {}
            for factor, turn in zip(factors, chosen, strict=True):
                log = Node("ln", (factor.size,))
                logs[factor.log] = Node("+", (log, Node("*", (Fraction(2 * turn), PI, "i")))) if turn else log
            yield point | logs

    def _rewritten(self, expr: Expr) -> Expr:
        if not isinstance(expr, Node) or not variables(expr):
            return expr
        self._budget.spend(0.5)
        op, args = expr
        if op in _ANALYTIC or (op == "^" and _is_whole(args[1])):
            return Node(op, tuple(map(self._rewritten, args)))
        if op == "^" and not variables(args[0]):
            return self._exponential(args[0], self._rewritten(args[1]))
        if op in ("^", "abs") and _has_open_sign(args[0]):
            return self._unknown(expr)
        if op in ("^", "abs", "ln") and not self._is_complex(args[0]):
            return self._logarithm(args[0]) if op == "ln" else self._from_polar(self._polar(expr))
        if op in ("floor", "ceil"):
            return self._floor(args[0]) if op == "floor" else self._ceiling(args[0])
        if op == "!":
            return self._factorial(args[0])
        if op == "binom":
            below = Node("*", (self._factorial(args[1]), self._factorial(exact.difference(*args))))
            return exact.divide(self._factorial(args[0]), below, self._budget)
        return self._unknown(expr)

    def _unknown(self, node: Node) -> Expr:
        for number, known in enumerate(self._unknowns):
            if (known.op, len(known.args)) == (node.op, len(node.args)):
                if all(map(self._equal, known.args, node.args)):
                    return f"?{number}"
                if node.op in _ODD and self._equal(known.args[0], exact.negate(node.args[0])):
                    return exact.negate(f"?{number}")
        self._unknowns.append(node)
        return f"?{len(self._unknowns) - 1}"

    # Steps

    def _at_remainders(self, expr: Expr, period: int) -> Fraction | None:
        """Its value at the remainders, if they are given. Either way, the period is noted."""
        self.period = math.lcm(self.period, period)
        self.whole_variables |= variables(expr)
        return None if self._remainders is None else _polynomial_at(expr, self._remainders, self._budget)

    def _whole_denominator(self, expr: Expr) -> int | None:
        return _denominator(expr) if all(name[0] in _WHOLE_LETTERS for name in variables(expr)) else None

    def _floor(self, argument: Expr) -> Expr:
        inner = self._rewritten(argument)
        if below := self._whole_denominator(inner):
            value = self._at_remainders(inner, below)
            if value is not None:
                return Node("+", (inner, -(value % 1)))
        for known in self._unknowns:
            if known.op == "floor":  # whose argument may differ by a whole number
                point: Point = dict.fromkeys(variables(Node("+", (argument, known))), Fraction(7, 5))
                shift = Fraction(round(float(gap_between(argument, known.args[0], point, self._budget).real)))
                if self._equal(argument, Node("+", (known.args[0], shift))):
                    return Node("+", (self._unknown(known), shift))
        return self._unknown(Node("floor", (argument,)))

    def _ceiling(self, argument: Expr) -> Expr:
        if below := self._whole_denominator(argument):
            return self._floor(Node("+", (argument, 1 - Fraction(1, below))))
        # A root or a logarithm f of a whole m is whole only where it steps up, so ⌈f(m)⌉ = ⌊f(m - 1)⌋ + 1.
        match argument:
            case Node("^", (m, Fraction(numerator=1) as power)) if self._whole_denominator(m) == 1:
                return Node("+", (ONE, self._floor(Node("^", (Node("+", (m, MINUS_ONE)), power)))))
            case Node("*", (Node("ln", (m,)), Node("^", (Node("ln", (Fraction(denominator=1),)), power)) as scale)):
                if power == MINUS_ONE and self._whole_denominator(m) == 1:
                    return Node("+", (ONE, self._floor(Node("*", (Node("ln", (Node("+", (m, MINUS_ONE)),)), scale)))))
        return exact.negate(self._floor(exact.negate(argument)))

    def _exponential(self, base: Expr, exponent: Expr) -> Expr:
        is_of_letters = all(name[0].isalpha() for name in variables(exponent))  # an unknown is no whole number
        if isinstance(base, Fraction) and base < 0 and is_of_letters and (below := _denominator(exponent)):
            value = self._at_remainders(exponent, 2 * below)
            if value is not None and _is_whole(value):
                return Node("*", (MINUS_ONE if value % 2 else ONE, Node("^", (-base, exponent))))
        return Node("^", (base, exponent))

    def _factorial(self, argument: Expr) -> Expr:
        if not variables(argument):
            return exact.apply("!", [argument], self._budget)
        shift = math.floor(_polynomial_at(argument, {}, self._budget))
        if self._equal(argument, Fraction(shift)):  # as for n - (n - 2)
            return exact.apply("!", [Fraction(shift)], self._budget)
        if abs(shift) > MAX_SHIFT:
            shift = 0
        unknown = self._unknown(Node("!", (Node("+", (argument, Fraction(-shift))),)))
        inner = self._rewritten(argument)
        if shift >= 0:  # (n + 2)! = n! (n + 2)(n + 1)
            return Node("*", (unknown, *(Node("+", (inner, Fraction(-step))) for step in range(shift))))
        above = Node("*", tuple(Node("+", (inner, Fraction(step + 1))) for step in range(-shift)))
        return exact.divide(unknown, above, self._budget)  # (n - 2)! = n! / ((n - 1) n)

    # Signs and branches

    def _is_complex(self, expr: Expr) -> bool:
        if isinstance(expr, Node) and variables(expr):
            return any(map(self._is_complex, expr.args))
        if isinstance(expr, Node):
            return bool(gap_between(expr, ZERO, {}, self._budget).imag)
        return "i" in names_in(expr)

    def _polar(self, expr: Expr) -> _Polar:
        self._budget.spend(0.5)
        if not variables(expr):
            is_negative = (expr if isinstance(expr, Fraction) else gap_between(expr, ZERO, {}, self._budget).real) < 0
            return _Polar(Sign(is_negative), [(exact.negate(expr) if is_negative else expr, ONE)])
        match expr:
            case Node("*", args):
                return self._product([self._polar(arg) for arg in args])
            case Node("abs", (inner,)) if not _has_open_sign(inner):
                return self._polar(inner)._replace(sign=Sign())
            case Node("^", (base, exponent)) if variables(base) or _is_never_negative(base):
                return self._power(self._polar(base), exponent)
            case Node("+"):
                return self._sum(expr)
        return self._factor(expr)

    @staticmethod
    def _product(parts: list[_Polar]) -> _Polar:
        sign = Sign()
        for part in parts:
            sign = sign.times(part.sign)
        return _Polar(sign, [power for part in parts for power in part.powers])

    def _power(self, base: _Polar, exponent: Expr) -> _Polar:
        sign = Sign()
        if not isinstance(exponent, Fraction) or exponent.denominator % 2 == 0:
            self._must_be_positive.append(base.sign)
        elif exponent.numerator % 2:
            sign = base.sign
        outer = self._rewritten(exponent)
        return _Polar(sign, [(part, exact.multiply([inner, outer], self._budget)) for part, inner in base.powers])

    def _as_polynomial(self, expr: Expr) -> Expr:
        """With a variable for each part that is no sum, product or whole power."""
        if not isinstance(expr, Node):
            return expr
        if expr.op in ("+", "*") or (expr.op == "^" and _is_whole(expr.args[1])):
            return Node(expr.op, tuple(map(self._as_polynomial, expr.args)))
        if expr.op == "^" and isinstance(expr.args[1], Fraction) and expr.args[1] < 0:
            return Node("^", (self._as_polynomial(Node("^", (expr.args[0], -expr.args[1]))), MINUS_ONE))
        return self._atoms.setdefault(exact.shape(expr), (f"#{len(self._atoms)}", expr))[0]

    def _sum(self, expr: Expr) -> _Polar:
        factors = polynomials.irreducible_factors(self._as_polynomial(expr), self._budget)
        if factors is None:
            return self._factor(expr)
        parts = []
        for polynomial, times in factors:
            factor = substituted(polynomial, dict(self._atoms.values()))
            is_sum = isinstance(factor, Node) and factor.op == "+" and variables(factor)
            parts.append(self._power(self._factor(factor) if is_sum else self._polar(factor), Fraction(times)))
        return self._product(parts)

    def _factor(self, expr: Expr) -> _Polar:
        inner = self._rewritten(expr)
        new = _Factor(len(self._factors), inner, _is_never_negative(expr))
        factor = self._factors.setdefault(exact.shape(inner), new)
        return _Polar(Sign() if factor.is_positive else Sign(False, frozenset([factor.number])), [(factor, ONE)])

    def _log_of(self, part: _Factor | Expr, exponent: Expr) -> Expr:
        if not isinstance(part, _Factor):
            return Node("*", (exponent, ONE if part == "e" else Node("ln", (part,))))
        denominator = exponent.denominator if isinstance(exponent, Fraction) else 1
        part.branches = math.lcm(part.branches, max(2, denominator))
        return Node("*", (exponent, part.log))

    def _logarithm(self, argument: Expr) -> Expr:
        sign, powers = self._polar(argument)
        self._must_be_positive.append(sign)
        return Node("+", tuple(self._log_of(part, exponent) for part, exponent in powers))

    def _from_polar(self, polar: _Polar) -> Expr:
        parts: list[Expr] = [MINUS_ONE if polar.sign.is_negated else ONE]
        parts += [factor.sign for factor in self._factors.values() if factor.number in polar.sign.factors]
        for part, exponent in polar.powers:
            if not isinstance(part, _Factor):
                parts.append(Node("^", (part, exponent)))
            elif _is_whole(exponent):
                parts.append(Node("^", (part.size, exponent)))
            else:
                parts.append(Node("^", ("e", self._log_of(part, exponent))))
        return Node("*", tuple(parts))

    def free_names(self, *exprs: Expr) -> set[str]:
        """The variables and unknowns of rewritten expressions, which `cases` needs values for."""
        factors = [factor.expr for factor in self._factors.values()]
        return {name for name in variables(Node("+", (*exprs, *factors))) if name[0] not in "±㏑"}
