"""When two values are the same answer. Every rule holds in both directions."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

from custom_metrics.maths import exact, proof, regions
from custom_metrics.maths.demands import Demands, Order, Topic
from custom_metrics.maths.units import ANY_LENGTH
from custom_metrics.maths.values import (
    PI,
    Budget,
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
    Scalar,
    Unread,
    Unreadable,
    Value,
    Words,
    names_in,
)
from custom_metrics.maths.words import EXTREMES, extremes_in

T = TypeVar("T")
_NAME_NOTHING = frozenset(["the", "answer", "final", "value", "number", "result", "total", "there"])
_HALF_DAY = 12 * 3600


def _times(*factors: Expr) -> Node:
    return Node("*", factors)


def _letters(text: str) -> str:
    return re.sub(r"[\s()]", "", text).lower()


def _clash(a: str, b: str) -> bool:
    """Both are given, and they differ."""
    return bool(a and b and a != b)


def _count_the_same(a: Scalar, b: Scalar) -> bool:
    """Their units and labels agree, or one has neither. A label may say more: "red apples" are apples."""
    if not (a.unit or a.label) or not (b.unit or b.label):
        return True
    if not a.label <= b.label and not b.label <= a.label:
        return False
    if a.unit.startswith(ANY_LENGTH) or b.unit.startswith(ANY_LENGTH):  # only their powers can be compared
        return a.unit[-1:] == b.unit[-1:]
    return a.unit == b.unit or bool(a.label and b.label and not _clash(a.unit, b.unit))


def _is_residue(number: Scalar) -> bool:
    """Whether its "mod" changes nothing, as in 2 mod 5, but not in 7 mod 5 or n mod 5."""
    modulus = number.unit.removeprefix("mod")
    return isinstance(number.expr, Fraction) and (not modulus.isdigit() or abs(number.expr) < int(modulus))


def zero_of(equation: Value) -> Expr | None:
    """Its left side less its right. None for any other value."""
    match equation:
        case Named(_, Scalar(right), left) | Relation((left, right), ("=",)) if left is not None:
            return exact.difference(left, right) if left else right  # 0 = x + 1 is x + 1 = 0
    return None


def _may_name_one_answer(a: str, b: str) -> bool:
    """Whether two names can stand for one answer, as y and f(x) can, but not x and y, or y' and y''."""
    said = [{EXTREMES.get(word, word) for word in re.findall("[a-z]{3,}", name)} - _NAME_NOTHING for name in (a, b)]
    if all(said) and said[0].isdisjoint(said[1]):
        return False
    if re.sub(r"\d+|^.$", "", a) == re.sub(r"\d+|^.$", "", b) or re.search(r"[-+*/^:]|frac", a + b):
        return False
    if a.endswith("'") and b.endswith("'"):  # dy/dx is not dx/dy
        return False
    is_one_function = "(" in a[:3] and "(" in b[:3]
    return a[0] != b[0] or not (is_one_function or a.count("'") != b.count("'"))


class Comparison:
    def __init__(self, demands: Demands, budget: Budget, *, ordered: bool = False) -> None:
        self.demands, self.budget, self.ordered = demands, budget, ordered

    def same_answer(self, a: Value, b: Value) -> bool:
        """Like `same`, for whole answers, which may bear different names."""
        if isinstance(a, Named) and isinstance(b, Named) and _may_name_one_answer(a.name, b.name):
            return self.same(a.value, b.value)
        return self.same(a, b)

    def same(self, a: Value, b: Value) -> bool:
        self.budget.spend(0.5)
        if type(a) is type(b):
            return self._same_kind(a, b)
        verdict = self._across_kinds(a, b)
        if verdict is None:
            verdict = self._across_kinds(b, a)
        return bool(verdict)

    def _equal(self, a: Expr, b: Expr) -> bool:
        return proof.equal(a, b, self.budget)

    def _in_order(self, a: Sequence[Value], b: Sequence[Value]) -> bool:
        return len(a) == len(b) and all(map(self.same, a, b))

    def _by_name(self, value: Ordered) -> Sequence[Value]:
        """`y = 2, x = 1` in the order in which the problem asks for them."""
        named = {member.name.replace(" ", ""): member for member in value.members if isinstance(member, Named)}
        if len(named) < len(value.members):
            return value.members
        return [named[name] for name in self.demands.notation.in_order(list(named))]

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
            case Labelled(), Labelled():
                return self.same(a.letter, b.letter) and self.same(a.content, b.content)
            case Named(), Named():
                return self.same(a.value, b.value) if a.name == b.name else self._equations(a, b)
            case Relation(), Relation():
                return self._relations(a, b)
            case Region(), Region():
                return self._regions(a, b)
            case Many(), Many():
                if "set" not in (a.joint, b.joint) and self._order_matters(a):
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
                return self._ratios(a.parts, b.parts)
            case Words(), Words():
                return _letters(a.text) == _letters(b.text)
        return a == b

    def _across_kinds(self, a: Value, b: Value) -> bool | None:
        """Whether values of two kinds are the same. None where no rule has the kinds this way round."""
        match a, b:
            case Named(), Relation(_, ("=",)):
                return self._equations(a, b)
            case Named(), _:
                return self.same(a.value, b)
            case Relation(sides, signs), Many(members, ",") if self._is_ranking(signs):
                chain = [Scalar(side) for side in sides]
                return self._in_order(chain[::-1] if self.demands.order is Order.DECREASING else chain, members)
            case Region() | Relation(), Region() | Ordered() | Many():
                return self._regions(a, b)
            case Many((only,), "set"), Scalar() | Ordered() | Words():
                is_interval = isinstance(b, Ordered) and b.brackets not in ("()", "")
                return not is_interval and self.same(only, b)
            case Ordered(members, ""), Scalar():  # x = y = 2, unless x + y is asked for
                names = [member.name for member in members if isinstance(member, Named)]
                is_combined = any(self.demands.notation.names(sign.join(names)) for sign in ("+", "-", "/", ""))
                return not is_combined and all(self.same(member, b) for member in members)
            case Many(members, joint), Ordered():
                if joint == "," or not b.brackets:
                    return self._list_and_tuple(members, b)
            case Matrix(rows), Ordered(members, "()" | "[]" | "<>"):
                if len(rows) == 1 or all(len(row) == 1 for row in rows):
                    return self._in_order([cell for row in rows for cell in row], members)
                nested = [m.members if isinstance(m, Ordered) else () for m in members]
                return len(rows) == len(nested) and all(map(self._in_order, rows, nested))
            case Ratio((top, bottom), _), Scalar(expr, ""):
                return self._ratios((top, bottom), (expr, exact.ONE))
            case Ratio(_, Clock() as clock), Clock():
                return self.same(clock, b)
            case Numeral(digits, base), Scalar(text=text) | Words(text) | Unread(text):
                return digits.lower() == (_letters(text).lstrip("0") or "0") and self.demands.implies_base(base)
            case Words(text), Scalar():
                return _letters(text) == _letters(b.text)
        return None

    def _order_matters(self, listed: Many) -> bool:
        """Whether the problem sets an order, as it does by asking for g(2) and g(3)."""
        if self.ordered or self.demands.order is not Order.ANY:
            return True
        asked = self.demands.notation.asked
        if extremes_in(" ".join(asked)) or self.demands.mentions(Topic.UNORDERED):  # their sizes show which is which
            return False
        return len(listed.members) == len(asked) and not isinstance(listed.members[0], Ordered)

    def _is_ranking(self, signs: tuple[str, ...]) -> bool:
        """Asked to put numbers in order, `a < b < c` lists them."""
        return set(signs) == {"<"} and self.demands.order is not Order.ANY

    def _scalars(self, a: Scalar, b: Scalar) -> bool:
        if not _count_the_same(a, b) or _clash(a.sense, b.sense):
            return False
        marked, bare = (a, b) if a.unit else (b, a)
        if marked.unit.startswith("mod") and not bare.unit and not _is_residue(marked):
            return False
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

    def _ratios(self, a: tuple[Expr, ...], b: tuple[Expr, ...]) -> bool:
        """Each is divided by a term that is shown to be finite and not zero, and the quotients are compared."""
        if a == b or len(a) != len(b):
            return a == b
        pivot = next((at for at, term in enumerate(a) if proof.is_nonzero(term, self.budget)), None)
        if pivot is None or not proof.is_nonzero(b[pivot], self.budget):
            return False
        try:
            scaled = [[exact.divide(term, ratio[pivot], self.budget) for term in ratio] for ratio in (a, b)]
        except Unreadable:  # an infinite term
            return False
        return all(self._equal(x, y) for at, (x, y) in enumerate(zip(*scaled, strict=True)) if at != pivot)

    def _tuples(self, a: Ordered, b: Ordered) -> bool:
        kinds = {a.brackets, b.brackets}
        tuples = {"", "()", "<>"} if len(a.members) == 2 else {"", "()", "<>", "[]"}  # [1, 2] is an interval
        if len(kinds) > 1 and not kinds <= tuples:
            return False
        names = [{m.name for m in value.members if isinstance(m, Named)} for value in (a, b)]
        if all(names):
            return self._in_any_order(a.members, b.members, self.same)
        return self._in_order(self._by_name(a), self._by_name(b))

    def _list_and_tuple(self, members: tuple[Value, ...], other: Ordered) -> bool:
        if any(isinstance(member, Named | Relation) for member in members):
            return not other.brackets and self._in_any_order(members, other.members, self.same)
        called = {word: m.value for m in other.members if isinstance(m, Named) for word in extremes_in(m.name)}
        match called:
            case {"greatest": Scalar(high), "least": Scalar(low)}:
                return self._is_at_most(low, high) and self._in_any_order(members, other.members, self.same)
        # Two bare numbers are the ends of an interval or two solutions as easily as a pair.
        is_tuple = len(members) > 2 or isinstance(other.members[0], Named) or self.demands.asks_for_tuple
        return is_tuple and other.brackets in ("()", "") and self._in_order(members, self._by_name(other))

    def _is_at_most(self, a: Expr, b: Expr) -> bool:
        try:
            return proof.estimate(exact.difference(b, a), self.budget).real >= 0
        except Unreadable:
            return False

    def _equations(self, a: Value, b: Value) -> bool:
        f, g = zero_of(a), zero_of(b)
        return f is not None and g is not None and proof.proportional(f, g, self.budget)

    def _relations(self, a: Relation, b: Relation) -> bool:
        if a.signs != b.signs:
            return self._regions(a, b)
        if all(map(self._equal, a.sides, b.sides)):
            return True
        if len(a.sides) > 2:
            return False
        f, g = exact.difference(*a.sides), exact.difference(*b.sides)
        return proof.proportional(f, g, self.budget, positive=a.signs[0] in "<≤")

    def _regions(self, a: Value, b: Value) -> bool:
        # "(0, 1), (2, 3)" lists points, but beside a region it can only list pieces.
        found = []
        for value in (a, b):
            pieces = value.members if isinstance(value, Many) and value.joint != "set" else (value,)
            for_each = [region for p in pieces if (region := regions.as_region(p, self.budget))]
            if len(for_each) < len(pieces):
                return False
            found.append(regions.union(for_each, self.budget))
            if isinstance(value, Many) and len(found[-1].spans) < len(pieces) and isinstance(pieces[0], Ordered):
                return False  # pieces do not overlap, so these are points
        if len({region.variable for region in found} - {""}) > 1:
            return False
        return self._in_any_order(found[0].spans, found[1].spans, self._spans)

    def _spans(self, a: Interval, b: Interval) -> bool:
        has_same_brackets = (a.low_closed, a.high_closed) == (b.low_closed, b.high_closed)
        return has_same_brackets and self._equal(a.low, b.low) and self._equal(a.high, b.high)
