"""Compare expressions by their values, with mpmath, the library that SymPy computes with.

This is for what `algebra` cannot settle: SymPy's `simplify` and `equals` can run without end, and only a clock
could stop them. Evaluating has a cost that can be counted. The precision grows with the largest and smallest
quantity involved, so no rounded decimal, tiny term or huge term hides in the tolerance.
"""

import math
import os
import threading
import zlib
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

from custom_metrics.maths import algebra, exact
from custom_metrics.maths.limits import MAX_MAGNITUDE, Budget, PastLimit, Unreadable
from custom_metrics.maths.values import INFINITY, MINUS_INFINITY, PI, Expr, Node, nodes_in, operations_in, variables

Point = dict[str, float]

# A scale, whether the variables stand in reverse order of size, and a mask of the negative ones.
_REAL_POINTS = (
    (1, False, 0), (1, True, 0), (8, False, 0), (32, True, 0), (4096, False, 0),
    (1, False, 0xFF), (32, True, 0xFF), (8, True, 0x55), (1, False, 0x66),
)  # fmt: skip
_WHOLE_POINTS = (3, 4, 5, 6, 7, 8, 13, 14, 23, 36)
_ROOM = 64  # bits of magnitude that the first try allows for
_COUNTING = {"!", "!!", "binom"}
_STEPPED = {"floor", "ceil"}
_RECIPROCALS = {"sec": "cos", "csc": "sin"}

# mpmath changes its precision and fills its caches of constants without a lock of its own.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def _mpmath() -> Any:
    import mpmath

    return mpmath.MPContext()  # our own, so that the caller's precision is left alone


class _Evaluation:
    """Values at one point, at a precision that suits magnitudes up to `room` bits."""

    def __init__(self, point: Point, room: int, budget: Budget) -> None:
        self.mp = _mpmath()
        self.mp.prec = 192 + 4 * room
        self.point, self.budget = point, budget
        self.step = 1 + (self.mp.prec / 1024) ** 2
        self.noise = 48 - self.mp.prec
        self.magnitude = 0
        self.real = True  # false once a root or logarithm leaves the real numbers

    def _note(self, size: int) -> None:
        self.magnitude = max(self.magnitude, abs(size))
        if self.magnitude > MAX_MAGNITUDE:
            raise PastLimit("a number is too large")

    def _clean(self, value: Any, scale: Any) -> Any:
        """Turn rounding noise back into zero, so that dividing by it fails."""
        return self.mp.zero if self.mp.mag(value) < scale + self.noise else value

    def value(self, expr: Expr) -> Any:
        mp = self.mp
        self.budget.spend(self.step)
        if isinstance(expr, str):
            if expr in (INFINITY, MINUS_INFINITY):
                raise Unreadable
            return mp.mpf(self.point[expr]) if expr in self.point else +{PI: mp.pi, "e": mp.e, "i": mp.j}[expr]
        if not isinstance(expr, Node):
            self._note(exact.bits(expr))
            top = mp.mpf(expr.numerator)
            return top if expr.denominator == 1 else top / expr.denominator
        args = [self.value(arg) for arg in expr.args]
        result = self._apply(expr, args)
        if isinstance(result, mp.mpc):
            self.budget.spend(4 * self.step)
            if not self._clean(result.imag, mp.mag(result)):
                result = result.real
            elif not any(isinstance(arg, mp.mpc) for arg in args):
                self.real = False
        if result:
            if isinstance(size := mp.mag(result), mp.mpf):  # infinite, or not a number
                raise Unreadable
            self._note(size)
        return result

    def _whole(self, value: Any) -> int | None:
        nearest = self.mp.nint(value.real)
        return None if self._clean(value - nearest, self.magnitude) else int(nearest)

    def _apply(self, node: Node, args: list[Any]) -> Any:
        mp, op, x = self.mp, node.op, args[0]
        if op == "+":
            return self._clean(mp.fsum(args), max(map(mp.mag, args)))
        if op == "*":
            return math.prod(args[1:], start=x)
        if op == "^":
            return self._power(x, args[1], node.args[1])
        if op == "abs":
            return abs(x)
        if op in _STEPPED:
            whole = self._whole(x)
            return getattr(mp, op)(x) if whole is None else mp.mpf(whole)
        if op in _COUNTING:
            wholes = [whole for arg in args if (whole := self._whole(arg)) is not None]
            if len(wholes) < len(args):
                raise Unreadable
            return mp.mpf(exact.count(op, wholes, self.budget))
        self.budget.spend(8 * self.step * (10 if isinstance(x, mp.mpc) or "arc" in op else 1))
        self._note(int(3 * abs(x if op.endswith("h") else x.imag)))  # these grow like exp(x)
        if op in ("tan", "cot"):
            sin, cos = self._clean(mp.sin(x), 0), self._clean(mp.cos(x), 0)
            return sin / cos if op == "tan" else cos / sin
        result = self._clean(getattr(mp, _RECIPROCALS.get(op) or op.replace("arc", "a"))(x), 0)
        return 1 / result if op in _RECIPROCALS else result

    def _power(self, base: Any, exponent: Any, written: Expr) -> Any:
        if self.mp.mag(exponent) > 20:
            raise PastLimit("a number is too large")
        denominator = written.denominator if isinstance(written, Fraction) else 0
        if isinstance(base, self.mp.mpc) or isinstance(exponent, self.mp.mpc):
            self.budget.spend(40 * self.step)
        elif denominator not in (1, 2):
            self.budget.spend(8 * self.step)
        if isinstance(written, Fraction) and denominator % 2 and not base.imag and base.real < 0:
            return (-base) ** exponent * (-1 if written.numerator % 2 else 1)  # the real odd root
        return base**exponent


def _gap(a: Expr, b: Expr, point: Point, budget: Budget, most: int = MAX_MAGNITUDE) -> tuple[Any, bool, bool]:
    """a - b at a point (exactly 0 if they agree), and whether each stayed real."""
    room = _ROOM
    with _lock:
        while True:
            budget.spend(12)
            run = _Evaluation(point, room, budget)
            try:
                left = run.value(a)
                left_real, run.real = run.real, True
                gap = left - run.value(b)
            except (ZeroDivisionError, ValueError, OverflowError):
                raise Unreadable from None
            if run.magnitude <= room:
                return (0 if run.mp.mag(gap) < -96 - 2 * room else gap), left_real, run.real
            if run.magnitude > most:
                raise PastLimit("a number is too large")
            room = run.magnitude + 8


def _has_alternating_sign(expr: Expr) -> bool:
    if not isinstance(expr, Node):
        return False
    base = expr.args[0]
    alternates = expr.op == "^" and isinstance(base, Fraction) and base < 0 and variables(expr)
    return bool(alternates) or any(map(_has_alternating_sign, expr.args))


def _points(both: Node) -> Iterator[Point]:
    """Fixed points, the same on every machine. Variables that count things get whole numbers."""
    names, operations = sorted(variables(both)), operations_in(both)
    counts = bool(operations & _COUNTING) or _has_alternating_sign(both)
    whole = [n for n in names if (n[0] in "kmnN" if operations & _STEPPED else counts)]
    for index, start in enumerate(_WHOLE_POINTS if whole else _WHOLE_POINTS[: len(_REAL_POINTS)]):
        scale, reverse, negative = _REAL_POINTS[index % len(_REAL_POINTS)]
        point: Point = {}
        for place, name in enumerate(names):
            noise = zlib.crc32(f"{index // 2} {name}".encode(errors="replace")) * 2654435761 >> 16
            if name in whole:
                point[name] = start if len(whole) == 1 else 1 + (noise >> index) % (start + 4)
            else:
                share = (noise % 2**20 | 1) / 2**20
                size = scale * (0.125 + 0.75 * (1 - share if reverse else share))
                point[name] = -size if negative >> place % 8 & 1 else size
        yield point
    # Past every number in it, and well below them, so that |x + 100| and |x - 0.01| are seen to turn.
    sizes = [exact.bits(arg) for node in nodes_in(both) for arg in node.args if isinstance(arg, Fraction)]
    if ("abs" in operations or "^" in operations) and (size := min(2 * max(sizes, default=0), 100)) > 2:
        for scale in (2.0**size, -(2.0**size), 2.0**-size, -(2.0**-size)):
            yield {name: value if name in whole else abs(value) * scale * 4 for name, value in point.items()}


def estimate(expr: Expr, budget: Budget, turn: int = 0) -> complex:
    """The value at one fixed point, roughly."""
    if isinstance(expr, Fraction) or expr in (INFINITY, MINUS_INFINITY):
        return float(expr) if isinstance(expr, Fraction) else math.inf if expr == INFINITY else -math.inf
    point = {name: 1.0 + zlib.crc32(f"{turn} {name}".encode(errors="replace")) % 61 for name in variables(expr)}
    return complex(_gap(expr, exact.ZERO, point, budget)[0])


def equal(a: Expr, b: Expr, budget: Budget) -> bool:
    """Whether two expressions agree wherever both are defined."""
    if a == b:
        return True
    if not isinstance(a, Node) and not isinstance(b, Node):
        return False
    both = Node("+", (a, b))
    if not variables(both):
        try:
            return not _gap(a, b, {}, budget)[0]
        except Unreadable:
            return False
    if (identical := algebra.identical(a, b, budget)) is not None:
        return identical
    agreed, outside = 0, []
    for point in _points(both):
        try:
            # Once two points agree, one that needs great precision is not worth its cost.
            gap, left_real, right_real = _gap(a, b, point, budget, MAX_MAGNITUDE if agreed < 2 else 4 * _ROOM)
        except (Unreadable, PastLimit):
            budget.spend(0)  # a pole or an overflow skips the point; a spent budget does not
            continue
        if left_real and right_real:
            if gap:
                return False
            agreed += 1
        elif left_real != right_real and "abs" in operations_in(both):
            return False  # ln|x| is not ln x
        else:
            outside.append(not gap)
    return agreed >= 2 or (len(outside) >= 2 and all(outside))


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
    if variables(a) or variables(b) or (gap := _gap(a, b, {}, budget)[0]).imag:
        raise Unreadable
    return int(gap.real > 0) - int(gap.real < 0)


def _renamed(expr: Expr, names: set[str]) -> Expr:
    if isinstance(expr, Node):
        return Node(expr.op, tuple(_renamed(arg, names) for arg in expr.args))
    return f"{expr}`" if expr in names else expr


def proportional(f: Expr, g: Expr, budget: Budget, *, positive: bool = False) -> bool:
    """Whether f is a constant multiple of g, which holds when f(x)g(y) = g(x)f(y)."""
    if equal(f, exact.ZERO, budget) or equal(g, exact.ZERO, budget):
        return False
    names = variables(f) | variables(g)
    # A differential equation may be divided by whatever stands before its derivative.
    names = {name for name in names if name.endswith("'")} or names
    if not equal(Node("*", (f, _renamed(g, names))), Node("*", (g, _renamed(f, names))), budget):
        return False
    product = Node("*", (f, g))
    return not positive or equal(product, Node("abs", (product,)), budget)
