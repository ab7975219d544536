"""Check a step that rounds, as in `1/3 ≈ 0.33`."""

import re
from fractions import Fraction

from custom_metrics.maths import exact, proof
from custom_metrics.maths.values import Budget, Contradiction, Expr, Node, Rounded, Scalar, Unreadable, Value

# How far apart the sides may be, as a share of the result, before a slip in the last digits is a contradiction.
_SLACK = {"=": Fraction(1, 200), "≈": Fraction(1, 20)}
_PLAIN = re.compile(r"(?:- )?[\d.]+")


def shown_places(number: Scalar) -> int:
    found = re.search(r"\.(\d+)", number.text)
    return len(found[1]) if found else 0


def _is_within(a: Expr, b: Expr, distance: Expr, budget: Budget) -> bool:
    gap = exact.apply("abs", [exact.add([a, exact.negate(b)], budget)], budget)
    return proof.order(gap, distance, budget) < 0


def is_rounding(precise: Scalar, decimal: Scalar, budget: Budget) -> bool:
    """Whether the two differ by less than one in the decimal's last significant digit."""
    mantissa = re.search(r"[\d.]+", decimal.text)
    if not mantissa or not isinstance(decimal.expr, Fraction):
        return False
    digits = mantissa[0].replace(".", "") if "." in mantissa[0] else mantissa[0].rstrip("0")
    last_digit = abs(decimal.expr) / int(digits) if digits.strip("0") else Fraction(1, 10 ** shown_places(decimal))
    try:
        return _is_within(precise.expr, decimal.expr, last_digit, budget)
    except Unreadable:
        return False


def _converts(a: Scalar, b: Scalar) -> bool:
    """A step from one unit to another cannot be checked."""
    if "mod" in a.unit + b.unit:
        return True
    return a.unit != b.unit and (bool(a.unit and b.unit) or a.unit + b.unit in ("%", "°"))


def _is_close(a: Scalar, sign: str, b: Scalar, budget: Budget) -> bool:
    last_place = Fraction(1, 10 ** min(filter(None, map(shown_places, (a, b))), default=0))
    share = Node("*", (_SLACK[sign], Node("abs", (b.expr,))))
    return _is_within(a.expr, b.expr, last_place, budget) or _is_within(a.expr, b.expr, share, budget)


def result_of(a: Scalar, sign: str, b: Scalar, budget: Budget, *, wants_rounding: bool) -> Value:
    """What `a = b` or `a ≈ b` claims. Both sides count only if the second is the first, or truly rounds it."""
    may_round = sign == "≈" or "." in a.text + b.text
    if proof.equal(a.expr, b.expr, budget):
        return Rounded(a, b) if may_round else b
    is_true = False
    if not _converts(a, b):
        is_true = may_round and is_rounding(a, b, budget) and (sign == "≈" or "." in b.text)
        if not is_true and not (may_round and _is_close(a, sign, b, budget)):
            raise Contradiction
    if sign == "=" and "." not in b.text:
        return b
    if not wants_rounding:
        return a
    return Rounded(a, b) if is_true and not _PLAIN.fullmatch(a.text) else b
