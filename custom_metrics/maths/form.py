"""Whether an answer that has the right value has also done the work.

Where the problem already shows that value, the task is the form. The answer must then be no copy of what was
shown, and be as finished as the gold answer is.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property

from custom_metrics.maths import polynomials, proof
from custom_metrics.maths.demands import Form, Topic
from custom_metrics.maths.equal import zero_of
from custom_metrics.maths.exact import negate, shape
from custom_metrics.maths.parse import Parser
from custom_metrics.maths.tokenize import formulas_in
from custom_metrics.maths.tokens import RELATIONS, Tokens, split
from custom_metrics.maths.values import (
    Expr,
    Matrix,
    Named,
    Node,
    Ordered,
    Region,
    Relation,
    Scalar,
    Value,
    is_variable,
    nodes_in,
    scalars_in,
    variables,
)

COPY = "it restates the problem"
UNFINISHED = "less finished than the problem asks"
OTHER_FORM = "not in the form asked for"
_TEMPLATES = ("ax+by", "ax-by", "ax^2+b", "ax^3+b")  # of an equation whose coefficients are to be found

# Ways to write one number, as `_bare` spells them.
_STYLES = re.compile(
    r"""(?:[-+]\ )?(?: (?P<whole>\d+) | (?P<repeating>\d+\.\d*r\d+) | (?P<decimal>\d+\.\d+)
    | (?P<scientific>\d(?:\.\d+)?(?:e[-+]?\d+|\ \*\ 10\ \^\ (?:-\ )?\d+))
    | (?P<fraction>(?P<mixed>\d+\ )?(?:\\frac\ (?:-\ )?(?P<top>\d+)\ (?:-\ )?(?P<bottom>\d+) | \\frac\ (?P<pair>\d\d)
        | (?P<left>\d+)\ /\ (?P<right>\d+))) )""",
    re.VERBOSE,
)


def _bare(text: str) -> str:
    return " ".join(token for token in text.split() if token not in "{}")


def _style(number: Scalar) -> str | None:
    """The way in which a number is written. None for anything that still has to be worked out."""
    found = _STYLES.fullmatch(_bare(number.text).strip("()° "))
    if not found:
        return None
    if found["fraction"]:
        top, bottom = map(int, found["pair"] or (found["top"] or found["left"], found["bottom"] or found["right"]))
        if bottom == 1 or math.gcd(top, bottom) > 1:
            return "unreduced"
        return "mixed" if found["mixed"] else "fraction"
    return "percent" if number.unit == "%" else found.lastgroup


def _symbols(expr: Expr) -> int:
    """Variables, roots and functions, whose count does not change when a fraction is split."""
    if not isinstance(expr, Node):
        return 1 if isinstance(expr, str) else 0
    inside = sum(map(_symbols, expr.args))
    is_arithmetic = expr.op in ("+", "*", "^") and not _is_root(expr)
    return inside if is_arithmetic else inside + 1


def _digits(number: Scalar) -> float:
    """How long its numbers are, all told."""
    return sum(1 + math.log10(1 + int(digits[:99])) for digits in re.findall(r"\d+", number.text))


def _is_root(node: Node) -> bool:
    return node.op == "^" and isinstance(node.args[1], Fraction) and node.args[1].denominator > 1


def _root_below(expr: Expr) -> bool:
    """Whether a root stands in a denominator."""
    powers = (node for node in nodes_in(expr) if node.op == "^" and isinstance(node.args[1], Fraction))
    return any(any(map(_is_root, nodes_in(node))) for node in powers if node.args[1] < 0)  # type: ignore[operator]


def _root_holds_a_power(expr: Expr) -> bool:
    """As √12 holds 4."""
    for node in filter(_is_root, nodes_in(expr)):
        match node.args:
            case Fraction(numerator=whole), Fraction(denominator=index) if index < 9:
                if any(whole % prime**index == 0 for prime in (2, 3, 5, 7, 11, 13)):
                    return True
    return False


def _has_brackets(expr: Expr) -> bool:
    def multiplies(node: Node) -> bool:
        return node.op == "*" or (node.op == "^" and isinstance(node.args[1], Fraction) and node.args[1] > 1)

    return any(multiplies(node) and any(getattr(arg, "op", "") == "+" for arg in node.args) for node in nodes_in(expr))


def _solved_for(value: Value) -> str | None:
    match value:
        case Named(name, _, str()) | Region(_, name):
            return name.replace(" ", "")
        case Relation(sides, _):
            alone = (side for side in sides if isinstance(side, str) and is_variable(side))
            return next((name for name in alone if sum(name in variables(side) for side in sides) == 1), None)
    return None


def _sides(value: Value) -> Counter[object] | None:
    match value:
        case Relation(sides, _):
            return Counter(map(shape, sides))
        case Named(_, Scalar(right), left) if left is not None:
            return _sides(Relation((left, right), ("=",)))
    return None


class FormCheck:
    def __init__(self, parser: Parser, same: Callable[[Value, Value], bool]) -> None:
        """`same` tells whether a value would pass for the gold's."""
        self.parser = parser
        self.demands = parser.demands
        self.budget = parser.budget
        self._same = same

    @cached_property
    def _formulas(self) -> list[Tokens]:
        return formulas_in(self.demands, self.budget)

    def _shown(self, *, whole: bool) -> Iterator[Value]:
        """The problem's formulas, or each of their sides."""
        for tokens in self._formulas:
            for part in [tokens] if whole else split(tokens, {*RELATIONS, ",", ";", "and", "or"})[0]:
                if part and (value := self.parser.parse_if_possible(part)):
                    yield value

    def fault(self, given: Value, wanted: Value) -> str | None:
        answers = [each for each in scalars_in(given) if each.text]
        golds = list(scalars_in(wanted))
        spelled = {(_bare(gold.text), gold.unit == "%") for gold in golds}
        for answer in answers:
            if (_bare(answer.text), answer.unit == "%") not in spelled and (fault := self._scalar(answer, golds)):
                return fault
        return self._statement(given, wanted) or self._coefficients(given, wanted)

    def _coefficients(self, given: Value, wanted: Value) -> str | None:
        """Asked for Ax + By + C = 0 with A > 0 or a gcd of 1, an equation may not be just any multiple."""
        own, asked = zero_of(given), zero_of(wanted)
        if own is None or asked is None or not any(map(self.demands.notation.has, _TEMPLATES)):
            return None
        has_sign = self.demands.notation.has("a>0") or self.demands.mentions(Topic.POSITIVE)
        if has_sign and not proof.proportional(own, asked, self.budget, positive=True):
            return OTHER_FORM
        if not self.demands.mentions(Topic.COPRIME):
            return None
        is_unscaled = any(proof.equal(own, each, self.budget) for each in (asked, negate(asked)))
        return None if is_unscaled else OTHER_FORM

    def _statement(self, given: Value, wanted: Value) -> str | None:
        """An equation or inequality that the problem shows must be solved or rearranged, and a matrix worked out."""
        is_solved = _solved_for(wanted) is not None and _solved_for(given) == _solved_for(wanted)
        is_scaled = isinstance(given, Matrix) and not all(cell.text for cell in scalars_in(given))
        is_open = _sides(given) and not is_solved and _sides(given) != _sides(wanted)
        if not is_scaled and not (is_open and isinstance(wanted, Named | Relation | Region | Ordered)):
            return None
        for shown in self._shown(whole=True):
            if is_scaled and shown == given:
                return COPY
            if is_open and _sides(shown) and _sides(shown) != _sides(wanted) and self._same(shown, wanted):
                if _sides(shown) == _sides(given):
                    return COPY
                if _solved_for(wanted) is not None and _solved_for(shown) != _solved_for(wanted):
                    return "not solved"
        return None

    def _scalar(self, answer: Scalar, golds: list[Scalar]) -> str | None:
        style = _style(answer)
        if style == "whole" and Form.FACTORED in self.demands.forms and len(golds) == 1 and not _style(golds[0]):
            return "not factored"  # 360 for 2^3 · 3^2 · 5
        if style not in (None, "unreduced") and Form.CONVERTED not in self.demands.forms:
            return None  # a finished number that the problem happens to hold
        gold = golds[0] if len(golds) == 1 else next((each for each in golds if self._same(answer, each)), None)
        if not gold:
            return None
        if fault := self._asked_form(answer.expr, gold.expr):
            return fault
        for shown in (each for value in self._shown(whole=False) for each in scalars_in(value)):
            is_other = _bare(shown.text) != _bare(gold.text) or (shown.unit == "%") != (gold.unit == "%")
            if is_other and variables(shown.expr) >= variables(gold.expr) and self._same(shown, gold):
                check = self._number if _style(gold) else self._expression
                if fault := check(answer, gold, shown):
                    return fault
        return None

    def _asked_form(self, answer: Expr, gold: Expr) -> str | None:
        if Form.FACTORED in self.demands.forms:
            if getattr(answer, "op", "") == "+" and getattr(gold, "op", "") in ("*", "^"):
                return "not factored"
            own = polynomials.factoring(answer, self.budget)
            best = polynomials.factoring(gold, self.budget)
            if own and best and own < best:
                return "not factored completely"
        if Form.EXPANDED in self.demands.forms and _has_brackets(answer) and not _has_brackets(gold):
            return "not expanded"
        return None

    def _number(self, answer: Scalar, gold: Scalar, shown: Scalar) -> str | None:
        own, wanted, given = _style(answer), _style(gold), _style(shown)
        if own == wanted and _digits(answer) < _digits(gold) + 1:
            return None
        if own is None or (own == "unreduced" and wanted != "unreduced"):
            # Beside a finished number, such as the 2 of "2 dice", only a copy is suspect.
            if given not in (None, "unreduced") and Form.CONVERTED not in self.demands.forms:
                return None
            return COPY if _bare(shown.text) in _bare(answer.text) else UNFINISHED
        unconverted = "fraction" if given == "unreduced" else given
        if own == "whole" and wanted != "scientific":
            return None
        return COPY if own == unconverted and own != wanted else None

    def _expression(self, answer: Scalar, gold: Scalar, shown: Scalar) -> str | None:
        repeats = f" {_bare(shown.text)} " in f" {_bare(answer.text)} "
        if shape(shown.expr) == shape(gold.expr):  # only arithmetic or notation sets them apart
            is_as_long = _digits(answer) >= _digits(shown) > _digits(gold) + 1e-9
            return COPY if is_as_long or (repeats and Form.CONVERTED in self.demands.forms) else None
        if shape(answer.expr) == shape(shown.expr) or repeats:
            is_simpler = _root_holds_a_power(gold.expr) and not _root_holds_a_power(answer.expr)
            return None if is_simpler and _bare(answer.text) == _bare(shown.text) else COPY
        checks: list[Callable[[Expr], bool]] = [_root_holds_a_power, self._can_cancel]
        if Form.RATIONALISED in self.demands.forms:
            checks.append(_root_below)
        is_factored = Form.FACTORED in self.demands.forms  # `_asked_form` has seen to that
        if not is_factored and _symbols(answer.expr) >= _symbols(shown.expr) > _symbols(gold.expr):
            return UNFINISHED
        return UNFINISHED if any(check(answer.expr) and not check(gold.expr) for check in checks) else None

    def _can_cancel(self, expr: Expr) -> bool:
        terms = expr.args if isinstance(expr, Node) and expr.op == "+" else (expr,)
        return any(polynomials.can_cancel(term, self.budget) for term in terms)
