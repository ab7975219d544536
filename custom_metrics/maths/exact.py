"""Exact arithmetic on plain fractions. What it cannot settle stays a Node."""

import math
import operator
from collections import Counter
from fractions import Fraction

from custom_metrics.maths.values import INFINITY, MAX_BITS, MINUS_INFINITY, Budget, Expr, Node, PastLimit, Unreadable

MINUS_ONE, ZERO, ONE = Fraction(-1), Fraction(0), Fraction(1)


def bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _afford(size: int, budget: Budget) -> None:
    if size > MAX_BITS:
        raise PastLimit("a number is too large")
    budget.spend((size / 1024) ** 2 / 2)


def number(token: str, budget: Budget) -> Fraction:
    """The value of a number token."""
    if token.isdigit():
        return Fraction(int(token))
    if token.endswith("..."):
        raise Unreadable
    mantissa, _, exponent = token.partition("e")
    digits, _, cycle = mantissa.partition("r")
    value = Fraction(digits)
    if cycle:
        value += Fraction(int(cycle), (10 ** len(cycle) - 1) * 10 ** len(digits.partition(".")[2]))
    if exponent:
        _afford(abs(int(exponent)) * 4, budget)
        value *= Fraction(10) ** int(exponent)
    return value


def _fold(op: str, args: list[Expr], budget: Budget) -> Expr:
    if len(args) == 1:
        return args[0]
    total = neutral = ZERO if op == "+" else ONE
    combine = operator.add if op == "+" else operator.mul
    rest: list[Expr] = []
    for arg in args:
        if isinstance(arg, Fraction):
            _afford(bits(total) + bits(arg), budget)
            total = arg if total is neutral else combine(total, arg)
        elif arg in (INFINITY, MINUS_INFINITY):
            raise Unreadable
        else:
            rest.append(arg)
    if not rest or total != neutral:
        rest.insert(0, total)
    return rest[0] if len(rest) == 1 else Node(op, tuple(rest))


def add(terms: list[Expr], budget: Budget) -> Expr:
    return _fold("+", terms, budget)


def multiply(factors: list[Expr], budget: Budget) -> Expr:
    return _fold("*", factors, budget)


def negate(expr: Expr) -> Expr:
    if isinstance(expr, Fraction):
        return -expr
    if expr in (INFINITY, MINUS_INFINITY):
        return MINUS_INFINITY if expr == INFINITY else INFINITY
    return Node("*", (MINUS_ONE, expr))


def difference(left: Expr, right: Expr) -> Expr:
    return Node("+", (left, negate(right)))


def power(base: Expr, exponent: Expr, budget: Budget) -> Expr:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if not base and exponent <= 0:
            raise Unreadable
        if exponent.denominator == 1:
            whole = exponent.numerator
            if bits(base) <= 1:  # 0, 1 or -1
                return base ** (2 + whole % 2)
            _afford(abs(whole) * (bits(base) - 1), budget)
            return base**whole
    return Node("^", (base, exponent))


def divide(top: Expr, bottom: Expr, budget: Budget) -> Expr:
    return multiply([top, power(bottom, MINUS_ONE, budget)], budget)


def count(op: str, args: list[int], budget: Budget) -> int:
    """A factorial, double factorial or binomial coefficient."""
    n, k = args[0], args[-1]
    if n < 0:
        raise Unreadable
    if op == "binom" and not 0 <= k <= n:
        return 0
    _afford((min(k, n - k) if op == "binom" else n) * n.bit_length(), budget)
    if op == "binom":
        return math.comb(n, k)
    return math.factorial(n) if op == "!" else math.prod(range(n, 0, -2))


def apply(op: str, args: list[Expr], budget: Budget) -> Expr:
    whole = [a.numerator for a in args if isinstance(a, Fraction) and a.denominator == 1]
    if op in ("!", "!!", "binom") and len(whole) == len(args):
        return Fraction(count(op, whole, budget))
    if isinstance(arg := args[0], Fraction) and op in ("abs", "floor", "ceil"):
        return abs(arg) if op == "abs" else Fraction(getattr(math, op)(arg))
    return Node(op, tuple(args))


def shape(expr: Expr) -> object:
    """The same for expressions that differ only in order and grouping."""
    if not isinstance(expr, Node):
        return expr
    if expr.op not in ("+", "*"):
        return expr.op, tuple(map(shape, expr.args))
    number = neutral = ZERO if expr.op == "+" else ONE
    args, others = list(expr.args), []
    while args:
        arg = args.pop()
        if isinstance(arg, Node) and arg.op == expr.op:
            args += arg.args
        elif isinstance(arg, Fraction):
            number = number + arg if expr.op == "+" else number * arg
        else:
            others.append(shape(arg))
    if len(others) == 1 and number == neutral:
        return others[0]
    return expr.op, number, frozenset(Counter(others).items())
