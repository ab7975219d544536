"""Compare expressions: exactly where `algebra` can, and otherwise by their values at fixed points.

SymPy's `simplify` and `equals` can run without end, and only a clock could stop them. Evaluating has a cost that can
be counted. Two expressions are equal only if that is shown, and differ only if that is shown; often neither is.
"""

import math
import zlib
from collections.abc import Iterator
from enum import Enum, auto
from fractions import Fraction

from custom_metrics.maths import algebra, exact
from custom_metrics.maths.evaluation import COUNTING, ROOM, STEPPED, Gap, Point, gap_between
from custom_metrics.maths.limits import MAX_MAGNITUDE, Budget, PastLimit, Unreadable
from custom_metrics.maths.values import (
    INFINITY,
    MINUS_INFINITY,
    Expr,
    Node,
    nodes_in,
    operations_in,
    substituted,
    variables,
)

# A scale, whether the variables stand in reverse order of size, and a mask of the negative ones.
_REAL_POINTS = (
    (1, False, 0), (1, True, 0), (8, False, 0), (32, True, 0), (4096, False, 0),
    (1, False, 0xFF), (32, True, 0xFF), (8, True, 0x55), (1, False, 0x66),
)  # fmt: skip
_WHOLE_POINTS = (3, 4, 5, 6, 7, 8, 13, 14, 23, 36)


class Shown(Enum):
    EQUAL = auto()
    DIFFERENT = auto()
    NEITHER = auto()


def _has_alternating_sign(expr: Expr) -> bool:
    if not isinstance(expr, Node):
        return False
    base = expr.args[0]
    alternates = expr.op == "^" and isinstance(base, Fraction) and base < 0 and variables(expr)
    return bool(alternates) or any(map(_has_alternating_sign, expr.args))


def _noise(text: str) -> int:
    """A number that looks random, and is the same in every process. The factor is Knuth's, which spreads the bits."""
    return (zlib.crc32(text.encode(errors="replace")) * 2654435761) >> 16


def _counting_variables(expr: Expr) -> set[str]:
    """Those that only make sense as whole numbers, as in n! and (-1)^n."""
    operations = operations_in(expr)
    if operations & STEPPED:  # ⌊x⌋ must meet fractions
        return {name for name in variables(expr) if name[0] in "kmnN"}
    if operations & COUNTING or _has_alternating_sign(expr):
        return set(variables(expr))
    return set()


def _points(both: Node) -> Iterator[Point]:
    """Fixed points, the same on every machine. Variables that count things get whole numbers."""
    names, operations = sorted(variables(both)), operations_in(both)
    whole = _counting_variables(both)
    for index, start in enumerate(_WHOLE_POINTS if whole else _WHOLE_POINTS[: len(_REAL_POINTS)]):
        scale, reverse, negative = _REAL_POINTS[index % len(_REAL_POINTS)]
        point: Point = {}
        for place, name in enumerate(names):
            noise = _noise(f"{index // 2} {name}")
            if name in whole:
                point[name] = start if len(whole) == 1 else 1 + (noise >> index) % (start + 4)
            else:
                share = (noise % 2**20 | 1) / 2**20
                size = scale * (0.125 + 0.75 * (1 - share if reverse else share))
                is_negative = negative & (1 << (place % 8))
                point[name] = -size if is_negative else size
        yield point
    # Past every number in it, and well below them, so that |x + 100| and |x - 0.01| are seen to turn.
    sizes = [exact.bits(arg) for node in nodes_in(both) for arg in node.args if isinstance(arg, Fraction)]
    bits = min(2 * max(sizes, default=0), 100)
    if bits > 2 and ("abs" in operations or "^" in operations):
        for factor in (2.0**bits, -(2.0**bits), 2.0**-bits, -(2.0**-bits)):
            yield {name: value if name in whole else abs(value) * factor * 4 for name, value in point.items()}


def estimate(expr: Expr, budget: Budget, turn: int = 0) -> complex:
    """The value at one fixed point, roughly."""
    if isinstance(expr, Fraction):
        return float(expr)
    if expr in (INFINITY, MINUS_INFINITY):
        return math.inf if expr == INFINITY else -math.inf
    point = {name: 1.0 + zlib.crc32(f"{turn} {name}".encode(errors="replace")) % 61 for name in variables(expr)}
    return complex(gap_between(expr, exact.ZERO, point, budget).size)


def _gap_if_any(a: Expr, b: Expr, point: Point, budget: Budget, most: int = MAX_MAGNITUDE) -> Gap | None:
    try:
        return gap_between(a, b, point, budget, most)
    except (Unreadable, PastLimit):
        budget.spend(0)  # a pole or an overflow is the point's fault; a spent budget is not
        return None


def _fails_on_one_side(a: Expr, b: Expr, point: Point, budget: Budget) -> bool:
    return any(_gap_if_any(side, exact.ZERO, point, budget) is not None for side in (a, b))


def _hides_a_sign(expr: Expr) -> bool:
    """Whether it holds |x|, or its other spelling √(x²)."""
    for node in nodes_in(expr):
        match node:
            case Node("abs"):
                return True
            case Node("^", (Node("^", (_, Fraction() as inner)), Fraction(denominator=2))) if inner % 2 == 0:
                return True
    return False


def _at_points(a: Expr, b: Expr, budget: Budget) -> Shown:
    """Where a root or a logarithm is not real, nothing is compared, unless it is real nowhere."""
    both = Node("+", (a, b))
    agreed, unreal = 0, []
    for point in _points(both):
        # No honest pole or overflow lies at a small point. At a large one, great precision is seldom worth its cost.
        is_small = all(1 / 8 <= abs(value) < 1 for value in point.values())
        gap = _gap_if_any(a, b, point, budget, MAX_MAGNITUDE if agreed < 2 or is_small else 4 * ROOM)
        if gap is None:
            if is_small and _fails_on_one_side(a, b, point, budget):
                return Shown.NEITHER
        elif all(gap.real):
            if gap.size:
                return Shown.DIFFERENT
            agreed += 1
        elif any(gap.real) and _hides_a_sign(both):
            return Shown.NEITHER  # ln|x| is not ln x, although no value tells them apart
        else:
            unreal.append(gap.size)
    if agreed >= 2 or (len(unreal) >= 2 and not any(unreal)):
        return Shown.EQUAL
    return Shown.DIFFERENT if unreal and all(unreal) else Shown.NEITHER


def _compare(a: Expr, b: Expr, budget: Budget) -> Shown:
    if a == b:
        return Shown.EQUAL
    if not isinstance(a, Node) and not isinstance(b, Node):
        return Shown.NEITHER if {a, b} & {INFINITY, MINUS_INFINITY} else Shown.DIFFERENT
    if isinstance(a, Node) and isinstance(b, Node) and exact.shape(a) == exact.shape(b):
        return Shown.EQUAL
    if not variables(Node("+", (a, b))):
        try:
            return Shown.DIFFERENT if gap_between(a, b, {}, budget).size else Shown.EQUAL
        except Unreadable:
            return Shown.NEITHER
    identical = algebra.identical(a, b, budget)
    if identical is None:
        return _at_points(a, b, budget)
    return Shown.EQUAL if identical else Shown.DIFFERENT


def equal(a: Expr, b: Expr, budget: Budget) -> bool:
    return _compare(a, b, budget) is Shown.EQUAL


def is_nonzero(expr: Expr, budget: Budget) -> bool:
    """Whether it is shown to have a finite value other than zero. `0x`, `1/(x - x)` and `∞` have none."""
    return _compare(expr, exact.ZERO, budget) is Shown.DIFFERENT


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
    gap = gap_between(a, b, {}, budget).size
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
    return not positive or equal(product, Node("abs", (product,)), budget)
