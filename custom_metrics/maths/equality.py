"""When two values are the same answer. Every rule holds in both directions."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

from custom_metrics.maths import exact, numeric, regions
from custom_metrics.maths.demands import Demands, Form, Order, Topic
from custom_metrics.maths.limits import Budget, Unreadable
from custom_metrics.maths.values import (
    PI,
    Clock,
    Either,
    Expr,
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
    Span,
    Unread,
    Value,
    Words,
    names_in,
    variables,
)

T = TypeVar("T")
_HALF_DAY = 12 * 3600


def _times(*factors: Expr) -> Node:
    return Node("*", factors)


def _letters(text: str) -> str:
    return re.sub(r"[\s()]", "", text).lower()


def _by_name(members: tuple[Value, ...]) -> Sequence[Value]:
    """`y = 2, x = 1` in the order of (x, y), where the names are a run of the alphabet."""
    named = sorted((m for m in members if isinstance(m, Named)), key=lambda m: m.name)
    run = "".join(member.name for member in named)
    return named if len(run) == len(members) == len(named) and run in "abcdefghijklmnopqrstuvwxyz" else members


class Comparison:
    def __init__(self, demands: Demands, budget: Budget, *, ordered: bool = False) -> None:
        self.demands, self.budget, self.ordered = demands, budget, ordered

    def same_answer(self, a: Value, b: Value) -> bool:
        for one, other in ((a, b), (b, a)):
            if not isinstance(other, Many) and (single := self._without_restatement(one)) is not one:
                return self.same_answer(single, other)
        if isinstance(a, Named) and isinstance(b, Named):
            # y and f(x) may name one answer; x = 4 and y = 4, T(1) and T(2), or y' and y'', do not.
            shapes = {re.sub(r"\d+|^.$", "", value.name) for value in (a, b)}
            is_same_letter = a.name[0] == b.name[0] and (
                a.name.count("'") != b.name.count("'") or "(" in a.name[:3] and "(" in b.name[:3]
            )
            if len(shapes) > 1 and not is_same_letter and not re.search(r"[-+*/^:]|frac", a.name + b.name):
                return self.same(a.value, b.value)
        return self.same(a, b)

    def _without_restatement(self, value: Value) -> Value:
        """`1/2 or 0.5`, and `1/3 or 0.333`, are one answer and not a hedge."""
        if not isinstance(value, Many) or value.joint != "or":
            return value
        first, *others = value.members
        restated = all(self.same(first, other) or self._rounds_to(first, other) for other in others)
        return first if restated else value

    def _rounds_to(self, precise: Value, decimal: Value) -> bool:
        if not (isinstance(precise, Scalar) and isinstance(decimal, Scalar)) or "." in precise.text:
            return False
        places = re.fullmatch(r"(?:- )?\d+\.(\d{2,})", decimal.text)
        if not places or variables(precise.expr) or precise.text.lstrip("- ").isdigit():
            return False
        error = Node("abs", (exact.difference(precise.expr, decimal.expr),))
        try:
            return numeric.order(error, Fraction(1, 10 ** len(places[1])), self.budget) < 0
        except Unreadable:
            return False

    def same(self, a: Value, b: Value) -> bool:
        self.budget.spend(0.5)
        if type(a) is type(b):
            return self._same_kind(a, b)
        verdict = self._across_kinds(a, b)
        return bool(self._across_kinds(b, a) if verdict is None else verdict)

    def _equal(self, a: Expr, b: Expr) -> bool:
        return numeric.equal(a, b, self.budget)

    def _in_order(self, a: Sequence[Value], b: Sequence[Value]) -> bool:
        return len(a) == len(b) and all(map(self.same, a, b))

    def _in_any_order(self, a: Sequence[T], b: Sequence[T], same: Callable[[T, T], bool]) -> bool:
        if len(a) != len(b):
            return False
        left, right = [], list(b)
        for member in a:  # twins first, which costs no arithmetic
            if member in right:
                right.remove(member)
            else:
                left.append(member)
        for member in left:
            partner = next((at for at, other in enumerate(right) if same(member, other)), None)
            if partner is None:
                return False
            del right[partner]
        return True

    def _same_kind(self, a: Value, b: Value) -> bool:
        match a, b:
            case Scalar(), Scalar():
                return self._scalars(a, b)
            case (Either(x, y), Either(u, v)):
                return self.same(x, u) and self.same(y, v)
            case Rounded(x, _), Rounded(u, _):
                return self.same(x, u)
            case Named(), Named():
                return self.same(a.value, b.value) if a.name == b.name else self._equations(a, b)
            case Relation(), Relation():
                return self._relations(a, b)
            case Region(), Region():
                return self._regions(a, b)
            case Many(), Many():
                if "set" not in (a.joint, b.joint) and (self.ordered or self.demands.order is not Order.ANY):
                    return self._in_order(a.members, b.members)
                return self._in_any_order(a.members, b.members, self.same)
            case Ordered(), Ordered():
                return self._tuples(a, b)
            case Matrix(), Matrix():
                return len(a.rows) == len(b.rows) and all(map(self._in_order, a.rows, b.rows))
            case Clock(), Clock():
                period = 2 * _HALF_DAY if a.half_known and b.half_known else _HALF_DAY
                return (a.seconds - b.seconds) % period == 0
            case Ratio(), Ratio():
                if a.clock and b.clock:
                    return a.clock == b.clock
                if len(a.parts) != len(b.parts) or not (a.parts[0] and b.parts[0]):
                    return a.parts == b.parts
                pairs = zip(a.parts[1:], b.parts[1:], strict=True)
                return all(self._equal(_times(x, b.parts[0]), _times(y, a.parts[0])) for x, y in pairs)
            case Words(), Words():
                return _letters(a.text) == _letters(b.text)
        return a == b

    def _across_kinds(self, a: Value, b: Value) -> bool | None:
        """None where no rule has the kinds this way round."""
        match a, b:
            case Either(first, second), _:
                return self.same(first, b) or self.same(second, b)
            case Rounded(precise, decimal), _ if not isinstance(b, Either | Named):
                return self.same(precise, b) or (Form.ROUNDED in self.demands.forms and self.same(decimal, b))
            case Named(), Relation(_, ("=",)):
                return self._equations(a, b)
            case Named(), _ if not isinstance(b, Either):
                return self.same(a.value, b)
            case Relation(sides, signs), Many(members, ",") if self._is_ranking(signs):
                chain = [Scalar(side) for side in sides]
                return self._in_order(chain[::-1] if self.demands.order is Order.DECREASING else chain, members)
            case Region() | Relation(), Region() | Ordered() | Many():
                return self._regions(a, b)
            case Many((only,), "set"), Scalar() | Ordered() | Words():
                is_interval = isinstance(b, Ordered) and b.brackets not in ("()", "")
                return not is_interval and self.same(only, b)
            case Many(members, joint), Ordered():
                if joint == "," or not b.brackets:
                    return self._list_and_tuple(members, b)
            case Matrix(rows), Ordered(members, "()" | "[]" | "<>"):
                if len(rows) == 1 or all(len(row) == 1 for row in rows):
                    return self._in_order([cell for row in rows for cell in row], members)
                nested = [m.members if isinstance(m, Ordered) else () for m in members]
                return len(rows) == len(nested) and all(map(self._in_order, rows, nested))
            case Ratio((top, bottom), _), Scalar(expr, ""):
                return bottom != exact.ZERO and self._equal(top, _times(expr, bottom))
            case Ratio(_, Clock() as clock), Clock():
                return self.same(clock, b)
            case Numeral(digits, base), Scalar(text=text) | Words(text) | Unread(text):
                return digits.lower() == (_letters(text).lstrip("0") or "0") and self.demands.implies_base(base)
            case Words(text), Scalar():
                return _letters(text) == _letters(b.text)
        return None

    def _is_ranking(self, signs: tuple[str, ...]) -> bool:
        """Asked to put numbers in order, `a < b < c` lists them."""
        return set(signs) == {"<"} and self.demands.order is not Order.ANY

    def _scalars(self, a: Scalar, b: Scalar) -> bool:
        if (a.unit and b.unit and a.unit != b.unit) or (a.sense and b.sense and a.sense != b.sense):
            return False
        marked, bare = (a, b) if a.unit else (b, a)
        if marked.unit == "%" and not bare.unit:
            implied = not self.demands.is_known or self.demands.mentions(Topic.PERCENT)
            if implied and self._equal(a.expr, b.expr):
                return True
            as_share = not self.demands.mentions(Topic.PERCENT_ASKED)
            return as_share and self._equal(marked.expr, _times(bare.expr, Fraction(100)))
        if marked.unit == "°" and not bare.unit and PI in names_in(bare.expr):
            either_unit = self.demands.is_known and not self.demands.mentions(Topic.ANGLE_UNIT)
            if either_unit and self._equal(_times(marked.expr, PI), _times(bare.expr, Fraction(180))):
                return True
        if isinstance(a.expr, str) and isinstance(b.expr, str) and re.search(r"\( [A-Ea-e] \)", a.text + b.text):
            return a.expr.lower() == b.expr.lower()  # (c) is choice C
        return self._equal(a.expr, b.expr)

    def _tuples(self, a: Ordered, b: Ordered) -> bool:
        kinds = {a.brackets, b.brackets}
        tuples = {"", "()", "<>"} if len(a.members) == 2 else {"", "()", "<>", "[]"}  # [1, 2] is an interval
        if len(kinds) > 1 and not kinds <= tuples:
            return False
        names = [{m.name for m in value.members if isinstance(m, Named)} for value in (a, b)]
        if all(names):
            return self._in_any_order(a.members, b.members, self.same)
        first, second = (v.members if v.brackets else _by_name(v.members) for v in (a, b))
        return self._in_order(first, second)

    def _list_and_tuple(self, members: tuple[Value, ...], other: Ordered) -> bool:
        if any(isinstance(member, Named | Relation) for member in members):
            return not other.brackets and self._in_any_order(members, other.members, self.same)
        # Two bare numbers are the ends of an interval or two solutions as easily as a pair.
        is_tuple = len(members) > 2 or isinstance(other.members[0], Named) or self.demands.asks_for_tuple
        in_order = other.members if other.brackets else _by_name(other.members)
        return is_tuple and other.brackets in ("()", "") and self._in_order(members, in_order)

    def _equations(self, a: Value, b: Value) -> bool:
        zeros = []
        for value in (a, b):
            match value:
                case Named(_, Scalar(right), left) if left is not None:
                    zeros.append(exact.difference(left, right))
                case Relation((left, right), _):
                    zeros.append(exact.difference(left, right))
        return len(zeros) == 2 and numeric.proportional(zeros[0], zeros[1], self.budget)

    def _relations(self, a: Relation, b: Relation) -> bool:
        if a.signs != b.signs:
            return self._regions(a, b)
        if all(map(self._equal, a.sides, b.sides)):
            return True
        if len(a.sides) > 2:
            return False
        f, g = exact.difference(*a.sides), exact.difference(*b.sides)
        return numeric.proportional(f, g, self.budget, positive=a.signs[0] in "<≤")

    def _regions(self, a: Value, b: Value) -> bool:
        # "(0, 1), (2, 3)" lists points, but beside a region it can only list pieces.
        found = []
        for value in (a, b):
            pieces = value.members if isinstance(value, Many) and value.joint != "set" else (value,)
            for_each = [region for p in pieces if (region := regions.as_region(p, self.budget))]
            if len(for_each) < len(pieces):
                return False
            found.append(regions.union(for_each, self.budget))
        if len({region.variable for region in found} - {""}) > 1:
            return False
        return self._in_any_order(found[0].spans, found[1].spans, self._spans)

    def _spans(self, a: Span, b: Span) -> bool:
        return a[2:] == b[2:] and self._equal(a.low, b.low) and self._equal(a.high, b.high)
