"""The typed values that an answer is parsed into, and the bounds on the work for one verdict.

The bounds count steps, so a verdict never depends on the clock.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeAlias

MAX_CHARS = 2_000
MAX_TOKENS = 800
MAX_DEPTH = 24
MAX_MEMBERS = 64
MAX_SIGNS = 3  # independent ± in one member
MAX_BITS = 32_768  # of one exact number
MAX_MAGNITUDE = 2_200  # bits above or below 1, of anything evaluated numerically
MAX_WORK = 4_000  # steps of a few microseconds each


class Unreadable(Exception):
    """The text is not maths that we know."""


class PastLimit(Exception):
    """The text needs more work than one verdict may take."""


class Contradiction(Exception):
    """The text claims that two different numbers are equal."""


class Budget:
    def __init__(self, steps: float = MAX_WORK) -> None:
        self._left = steps

    def spend(self, steps: float) -> None:
        self._left -= steps
        if self._left < 0:
            raise PastLimit("too much work")


class Node(NamedTuple):
    """An operation that plain fractions could not settle."""

    op: str
    args: tuple[Expr, ...]


Expr: TypeAlias = Fraction | str | Node  # a string is a variable or a constant

PI, INFINITY, MINUS_INFINITY = r"\pi", r"\infty", r"-\infty"
CONSTANTS = frozenset({PI, "e", "i", INFINITY, MINUS_INFINITY})
_OPTION_LETTERS = tuple("ABCDEabcde")


class Scalar(NamedTuple):
    expr: Expr
    unit: str = ""
    text: str = ""
    sense: str = ""  # such as "increase" or "west"
    label: frozenset[str] = frozenset()  # the other words after it, such as "apple"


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
    """What we could not parse. It equals only the same spelling."""

    text: str


class Labelled(NamedTuple):
    """An option's letter with its content, as in `(B) 12`."""

    letter: Scalar
    content: Value


class Rounded(NamedTuple):
    """A number with its decimal, as in `1/3 ≈ 0.33`, where either side may be the one that is wanted."""

    exact: Scalar
    decimal: Scalar


class Named(NamedTuple):
    """A value with `x =` in front. `left` is the name as an expression, if it is one."""

    name: str
    value: Value
    left: Expr | None = None


class Relation(NamedTuple):
    """Sides joined by =, ≠, < or ≤."""

    sides: tuple[Expr, ...]
    signs: tuple[str, ...]


class Interval(NamedTuple):
    low: Expr
    high: Expr
    low_closed: bool = False
    high_closed: bool = False


class Region(NamedTuple):
    spans: tuple[Interval, ...]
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
    | Labelled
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


def variables(expr: Expr) -> set[str]:
    return names_in(expr) - CONSTANTS


def is_variable(expr: Expr) -> bool:
    return isinstance(expr, str) and expr not in CONSTANTS


def nodes_in(expr: Expr) -> Iterator[Node]:
    if isinstance(expr, Node):
        yield expr
        for arg in expr.args:
            yield from nodes_in(arg)


def substituted(expr: Expr, replacements: Mapping[str, Expr]) -> Expr:
    if isinstance(expr, Node):
        return Node(expr.op, tuple(substituted(arg, replacements) for arg in expr.args))
    return replacements.get(expr, expr) if isinstance(expr, str) else expr


def parts_in(value: Value) -> Iterator[Value]:
    """The value and those inside it, at any depth."""
    yield value
    match value:
        case Named(_, inner) | Labelled(_, inner) | Rounded(inner, _):
            yield from parts_in(inner)
        case Many(members) | Ordered(members):
            for member in members:
                yield from parts_in(member)
        case Matrix(rows):
            for cell in sum(rows, ()):
                yield from parts_in(cell)


def scalars_in(value: Value) -> Iterator[Scalar]:
    """The numbers and expressions that a value gives as its result."""
    return (part for part in parts_in(value) if isinstance(part, Scalar))


def mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    """With a change made to the value and to those inside it."""
    match value:
        case Named(_, inner):
            value = value._replace(value=mapped(inner, change))
        case Labelled(_, inner):
            value = value._replace(content=mapped(inner, change))
        case Many(members) | Ordered(members):
            value = value._replace(members=tuple(mapped(member, change) for member in members))
        case Matrix(rows):
            value = Matrix(tuple(tuple(mapped(cell, change) for cell in row) for row in rows))
    return change(value)


def is_choice(value: Value) -> bool:
    """Whether a value is only the letter of an option, or several."""
    scalars = list(scalars_in(value))
    return bool(scalars) and all(scalar.expr in _OPTION_LETTERS for scalar in scalars)
