"""A decoy has the gold answer's shape and another value. An answer that fits both says nothing, and is wrong.

The rules of equality are meant to make that impossible. This guards against a hole in them that nobody has found.
"""

from fractions import Fraction

from custom_metrics.maths import exact
from custom_metrics.maths.values import (
    INFINITY,
    MINUS_INFINITY,
    Clock,
    Expr,
    Interval,
    Labelled,
    Many,
    Matrix,
    Named,
    Node,
    Numeral,
    Ordered,
    Ratio,
    Region,
    Relation,
    Rounded,
    Scalar,
    Unread,
    Value,
    Words,
    is_choice,
)

SHIFT = Fraction(10_007, 9_973)  # no other reading of a right answer lies this far from it


def _shifted(expr: Expr) -> Expr:
    if expr in (INFINITY, MINUS_INFINITY):
        return SHIFT
    return expr + SHIFT if isinstance(expr, Fraction) else Node("+", (expr, SHIFT))


def _other_scalar(gold: Scalar) -> Scalar:
    if is_choice(gold):
        letter = "B" if gold.expr in ("A", "a") else "A"
        return Scalar(letter, text=letter)
    return gold._replace(expr=_shifted(gold.expr), text="")


def decoy_of(gold: Value) -> Value:
    """One part is changed in the parsed value, since a digit of the text may belong to a unit or a subscript."""
    match gold:
        case Scalar():
            return _other_scalar(gold)
        case Words(text) | Unread(text):
            return gold._replace(text=f"{text} decoy")
        case Numeral(digits):
            return gold._replace(digits=f"{digits}1")
        case Clock(seconds):
            return gold._replace(seconds=seconds + 60)
        case Ratio((first, *others)) if any(part != exact.ZERO for part in others):
            return Ratio((_shifted(first), *others), None)
        case Ratio((*others, _)):  # 1 : 0 equals 2 : 0
            return Ratio((*others, SHIFT), None)
        case Relation((first, *others)):
            return gold._replace(sides=(_shifted(first), *others))
        case Region((first, *others)):
            return gold._replace(spans=(first._replace(low=_shifted(first.low)), *others))
        case Region():
            return gold._replace(spans=(Interval(exact.ZERO, SHIFT),))
        case Named(_, value):
            return gold._replace(value=decoy_of(value))
        case Labelled(letter, content):
            return Labelled(_other_scalar(letter), decoy_of(content))
        case Rounded(precise, decimal):
            return Rounded(_other_scalar(precise), _other_scalar(decimal))
        case Ordered((first, *others)) | Many((first, *others)):
            return gold._replace(members=(decoy_of(first), *others))
        case Matrix(((first, *row), *rows)):
            return Matrix(((decoy_of(first), *row), *rows))
    return Many((Scalar(SHIFT),), "set")  # for the empty set
