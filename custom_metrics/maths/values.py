"""The typed values that an answer is parsed into."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, TypeAlias


class Node(NamedTuple):
    """An operation that plain fractions could not settle."""

    op: str
    args: tuple[Expr, ...]


Expr: TypeAlias = Fraction | str | Node  # a string is a variable or a constant

PI, INFINITY, MINUS_INFINITY = r"\pi", r"\infty", r"-\infty"
CONSTANTS = frozenset({PI, "e", "i", INFINITY, MINUS_INFINITY})


class Scalar(NamedTuple):
    expr: Expr
    unit: str = ""
    text: str = ""
    sense: str = ""  # such as "increase" or "west"


class Numeral(NamedTuple):
    digits: str
    base: str


class Ratio(NamedTuple):
    parts: tuple[Expr, ...]
    clock: Clock | None  # the other reading of "9:16"


class Clock(NamedTuple):
    seconds: int
    half_known: bool  # whether it says which half of the day


class Words(NamedTuple):
    text: str


class Unread(NamedTuple):
    """Equal only to the same spelling."""

    text: str


class Either(NamedTuple):
    """Two ways to say one answer, such as a choice letter and the option's value."""

    first: Value
    second: Value


class Rounded(NamedTuple):
    exact: Value
    decimal: Value


class Named(NamedTuple):
    """A value with `x =` in front. `left` is the name as an expression, if it is one."""

    name: str
    value: Value
    left: Expr | None = None


class Relation(NamedTuple):
    """Sides joined by =, ≠, < or ≤."""

    sides: tuple[Expr, ...]
    signs: tuple[str, ...]


class Span(NamedTuple):
    low: Expr
    high: Expr
    low_closed: bool = False
    high_closed: bool = False


class Region(NamedTuple):
    spans: tuple[Span, ...]
    variable: str = ""


class Ordered(NamedTuple):
    """A tuple, or with two members perhaps an interval. No brackets: `x = 1, y = 2`."""

    members: tuple[Value, ...]
    brackets: str


class Many(NamedTuple):
    members: tuple[Value, ...]
    joint: str  # ",", "or" or "set"


class Matrix(NamedTuple):
    rows: tuple[tuple[Value, ...], ...]


Value: TypeAlias = (
    Scalar
    | Numeral
    | Ratio
    | Clock
    | Words
    | Unread
    | Either
    | Rounded
    | Named
    | Relation
    | Region
    | Ordered
    | Many
    | Matrix
)


def names_in(expr: Expr) -> set[str]:
    """The variables and constants."""
    if isinstance(expr, Node):
        return set().union(*map(names_in, expr.args))
    return {expr} if isinstance(expr, str) else set()


def operations_in(expr: Expr) -> set[str]:
    return {node.op for node in nodes_in(expr)}


def variables(expr: Expr) -> set[str]:
    return names_in(expr) - CONSTANTS


def is_variable(expr: Expr) -> bool:
    return isinstance(expr, str) and expr not in CONSTANTS


def nodes_in(expr: Expr) -> Iterator[Node]:
    if isinstance(expr, Node):
        yield expr
        for arg in expr.args:
            yield from nodes_in(arg)


def scalars_in(value: Value) -> Iterator[Scalar]:
    """The numbers and expressions that a value gives as its result."""
    match value:
        case Scalar():
            yield value
        case Named(_, inner) | Either(_, inner) | Rounded(inner, _):
            yield from scalars_in(inner)
        case Many(members) | Ordered(members):
            for member in members:
                yield from scalars_in(member)
        case Matrix(rows):
            yield from scalars_in(Many(sum(rows, ()), ","))
