"""Evaluate expressions at a point, with mpmath, the library that SymPy computes with.

The precision grows with the largest and smallest quantity involved, so no rounded decimal, tiny term or huge term
hides in the tolerance.
"""

import math
import os
import threading
from fractions import Fraction
from functools import cache
from typing import Any

from custom_metrics.maths import exact
from custom_metrics.maths.values import (
    INFINITY,
    MAX_MAGNITUDE,
    MINUS_INFINITY,
    PI,
    Budget,
    Expr,
    Node,
    PastLimit,
    Unreadable,
)

Point = dict[str, Expr]  # a variable's value may be given in terms of the others

ROOM = 64  # bits of magnitude that the first try allows for
GENERIC = "generic"  # makes a number that no answer can spell, so that no formula vanishes there by design
COUNTING = {"!", "!!", "binom"}
STEPPED = {"floor", "ceil"}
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
        self.known: dict[str, Any] = {}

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
            if expr in self.point:
                if expr not in self.known:
                    self.known[expr] = self.value(self.point[expr])
                return self.known[expr]
            return +{PI: mp.pi, "e": mp.e, "i": mp.j}[expr]  # the plus makes mpmath work the constant out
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
        if result:
            size = mp.mag(result)
            if isinstance(size, mp.mpf):  # infinite, or not a number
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
            return self._power(x, args[1], node)
        if op == GENERIC:
            self.budget.spend(8 * self.step)
            return mp.euler**x
        if op == "call":  # only for estimates, in which any function will do
            return x * (1 + mp.fsum(args[1:]))
        if op == "abs":
            return abs(x)
        if op in STEPPED:
            whole = self._whole(x)
            return getattr(mp, op)(x) if whole is None else mp.mpf(whole)
        if op in COUNTING:
            wholes = [whole for whole in map(self._whole, args) if whole is not None]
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

    def _power(self, base: Any, exponent: Any, node: Node) -> Any:
        if self.mp.mag(exponent) > 20:
            raise PastLimit("a number is too large")
        if not base and not exponent:
            raise Unreadable
        if node.args[0] == "e":
            self.budget.spend((16 if isinstance(exponent, self.mp.mpc) else 8) * self.step)
            return self.mp.exp(exponent)
        written = node.args[1]
        denominator = written.denominator if isinstance(written, Fraction) else 0
        if isinstance(base, self.mp.mpc) or isinstance(exponent, self.mp.mpc):
            self.budget.spend(40 * self.step)
        elif denominator not in (1, 2):
            self.budget.spend(8 * self.step)
        if isinstance(written, Fraction) and denominator % 2 and not base.imag and base.real < 0:
            return (-base) ** exponent * (-1 if written.numerator % 2 else 1)  # the real odd root
        return base**exponent


def gap_between(a: Expr, b: Expr, point: Point, budget: Budget) -> Any:
    """a - b, and exactly 0 if they agree. Raises Unreadable where a side is undefined."""
    room = ROOM
    with _lock:
        while True:
            budget.spend(12)
            run = _Evaluation(point, room, budget)
            try:
                gap = run.value(a) - run.value(b)
            except (ZeroDivisionError, ValueError, OverflowError):
                raise Unreadable from None
            if run.magnitude <= room:
                return 0 if run.mp.mag(gap) < -96 - 2 * room else gap
            if run.mp.mag(gap) > 2 * run.magnitude + run.noise:  # no rounding error is so large
                return gap
            room = run.magnitude + 8
