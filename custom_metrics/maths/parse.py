"""Parse tokens into a typed value: lists first, then relations, then brackets, then numbers."""

import re
from contextlib import suppress
from fractions import Fraction

from custom_metrics.maths import exact, prose, regions, rounding, units, words
from custom_metrics.maths.demands import Demands, Form, Topic
from custom_metrics.maths.expressions import ExpressionParser
from custom_metrics.maths.tokenize import formulas_in
from custom_metrics.maths.tokens import (
    ENVIRONMENTS,
    RELATIONS,
    SYSTEMS,
    InBase,
    Letter,
    Number,
    Tokens,
    Word,
    each_sign,
    enclosed,
    joined,
    spelling,
    split,
    text_of,
    words_in,
)
from custom_metrics.maths.values import (
    INFINITY,
    MAX_DEPTH,
    MAX_MEMBERS,
    Budget,
    Clock,
    Contradiction,
    Expr,
    Interval,
    Labelled,
    Many,
    Matrix,
    Named,
    Numeral,
    Ordered,
    PastLimit,
    Ratio,
    Region,
    Relation,
    Rounded,
    Scalar,
    Unread,
    Unreadable,
    Value,
    Words,
    scalars_in,
    variables,
)

_ACRONYM = re.compile(r"[A-Z](?: [A-Z]){3,}")


def _as_number(step: Value) -> Scalar | None:
    """The step, if it is a number. By themselves, e and i are names."""
    if isinstance(step, Scalar) and not variables(step.expr) and step.expr not in ("e", "i"):
        return step
    return None


def _result(steps: list[Value], signs: list[str], demands: Demands, budget: Budget) -> Value:
    """The last step, once each number in the chain has been checked against the one before."""
    result, previous = steps[0], _as_number(steps[0])
    for sign, step in zip(signs, steps[1:], strict=True):
        if isinstance(step, Named | Relation | Rounded | Labelled):  # a claim inside a claim
            raise Unreadable
        result, number = step, _as_number(step)
        if previous and number:
            result = rounding.result_of(previous, sign, number, budget, wants_rounding=Form.ROUNDED in demands.forms)
        previous = number or previous
    return result


def _is_own_name(side: Tokens, unknowns: set[str], demands: Demands) -> bool:
    name = spelling(side)
    hides_sign = re.fullmatch(r"\| [a-z] \|", name) and not demands.mentions(Topic.MAGNITUDE)  # |x| = 9
    return prose.is_name(side) and name not in unknowns and not hides_sign


def _is_asked_for(side: Tokens, demands: Demands, budget: Budget) -> bool:
    """Whether the problem shows this expression by itself, as in "find $a+b$"."""
    if demands.notation.names(spelling(side)):
        return True
    asked = _ungrouped(side)
    return any(_ungrouped(formula) in (asked, [*asked, "="]) for formula in formulas_in(demands, budget))


def _ungrouped(tokens: Tokens) -> Tokens:
    """The tokens with a slash for each fraction or ratio."""
    flat: Tokens = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == ":" or (token == "{" and before == "}" and r"\frac" in tokens):
            flat.append("/")
        elif token not in ("{", "}", "(", ")", "*", r"\frac"):
            flat.append(token)
    return flat


def _describes(side: Tokens, first: Value, last: Value) -> bool:
    """Whether the left can only say what was asked, as an integral before a number or `a + b` before a vector."""
    if not prose.is_plain(side) or isinstance(side[0], Number):
        return False
    if isinstance(last, Scalar):
        return isinstance(first, Unread) and not variables(last.expr).intersection(map(text_of, side))
    return isinstance(first, Unread | Scalar) and not isinstance(last, Unread)


def _without_count(name: str, demands: Demands) -> str:
    """The x of x_1 and x_2, which only count the roots, unless the problem gave them those names."""
    if re.fullmatch(r"[k-z] _ \d", name) and not demands.notation.has(name):
        return name[0]
    return name


def _with_names(names: list[str], value: Value) -> Value:
    """A tuple, or each of several, with its members named."""
    if isinstance(value, Many):
        return value._replace(members=tuple(_with_names(names, member) for member in value.members))
    if isinstance(value, Ordered) and len(value.members) == len(names) and not isinstance(value.members[0], Named):
        return Ordered(tuple(map(Named, names, value.members)), "()")
    return value


def equation(sides: list[Tokens], steps: list[Value], signs: list[str], demands: Demands, budget: Budget) -> Value:
    """What a chain of equals signs claims. `steps` are the values of the `sides`."""
    value = _result(steps, signs, demands, budget)
    first = steps[0]
    last = steps[-1]
    name = spelling(sides[0])
    left = first.expr if isinstance(first, Scalar) else None
    unknowns = variables(last.expr) if isinstance(last, Scalar) else set()

    if isinstance(first, Ordered) and isinstance(last, Ordered | Many):  # (x, y) = (1, 2)
        return _with_names([spelling(each) for each in split(sides[0][1:-1], [","])[0]], last)
    if len(sides) > 2 and not unknowns and all(map(prose.is_name, sides[:-1])):  # x = y = 2
        return Ordered(tuple(Named(spelling(side), value) for side in sides[:-1]), "")
    if len(sides) == 2 and _ACRONYM.fullmatch(spelling(sides[1])):  # MR = SRMC equates two names
        return Words(f"{name} = {spelling(sides[1])}")
    if _is_own_name(sides[0], unknowns, demands):
        return Named(_without_count(name, demands), value, left)
    if (_as_number(first) or _as_number(steps[-2])) and _as_number(last):  # 2 + 3 = 5, and a + b = 2 + 3 = 5
        return value
    if _describes(sides[0], first, last) or _is_asked_for(sides[0], demands, budget):
        return Named(name, value, left)
    if len(sides) == 2 and left is not None and isinstance(last, Scalar):
        return Relation((left, last.expr), ("=",))
    raise Unreadable


_JOINTS = frozenset([",", ";", "and", "or", "\\\\"])
_SET_OPERATIONS = frozenset([r"\cup", r"\cap", r"\setminus"])
_CONDITION_WORDS = frozenset(map(Word, ["if", "for", "when", "is"]))
_ARITHMETIC = frozenset([*"+-*/^{}()!°", r"\frac", r"\sqrt", r"\pi", Letter("i"), Letter("x")])
_IN_PHRASES = frozenset("()-'.")
_CLOCK = re.compile(r"(\d\d?)(?: : ([0-5]\d))?(?: : ([0-5]\d))?(?: (am|pm|noon|o'clock))?")
_LABEL = re.compile(r"(?<!\w )\( [A-E] \)")  # but not P(A)
_CHOICE = re.compile(r"\( [A-E] \) (?=[^-+*/^=]|-)|[A-E] [.):] ")
_NAMED_SETS: dict[str, Value] = {"empty": Many((), "set"), "reals": regions.REALS}


def _is_phrase(tokens: Tokens) -> bool:
    """Whether the tokens are words, as "the x-axis" is. A minus between two letters is no hyphen."""
    if not words_in(tokens) or not all(isinstance(token, Word | Letter) or token in _IN_PHRASES for token in tokens):
        return False
    return not re.search(r"^-|\b\w - \w\b", joined(tokens))


class Parser:
    def __init__(self, demands: Demands, budget: Budget, log_base: Expr) -> None:
        self.demands, self.budget, self.log_base = demands, budget, log_base
        self.depth = 0

    def parse(self, tokens: Tokens) -> Value:
        if all(isinstance(token, Number) or token in _ARITHMETIC for token in tokens):  # as most answers are
            self.budget.spend(1 + len(tokens) / 4)
            with suppress(Unreadable):
                return self._expression(tokens)
        return self._list(tokens)

    def parse_if_possible(self, tokens: Tokens) -> Value | None:
        try:
            return self.parse(tokens)
        except (PastLimit, Contradiction):
            self.budget.spend(0)
            return None

    def _list(self, tokens: Tokens, *, is_set: bool = False) -> Value:
        parts, joints = split(tokens, _JOINTS)
        members = [self._member(each) for part in parts if part for each in each_sign(part)]
        if len(members) > MAX_MEMBERS:
            raise PastLimit("too many members")
        if len(members) <= 1 and not is_set:
            return members[0] if members else Unread(spelling(tokens))
        joint = "or" if "or" in joints else ","
        if is_set:
            joint = "set"
        if region := regions.combine(members, joint, self.budget):
            return region
        members = self._as_solutions(members)
        return members[0] if len(members) == 1 and not is_set else Many(tuple(members), joint)

    def _as_solutions(self, members: list[Value]) -> list[Value]:
        """Group `x=1, y=2 or x=3, y=4` into one tuple for each solution."""
        match members:
            case [Ordered(first, "()"), *_]:  # the names of (m, n) = (1, 2), (3, 1) hold for all
                names = [part.name for part in first if isinstance(part, Named)]
                return [_with_names(names, member) for member in members]
        names = [member.name for member in members if isinstance(member, Named)]
        size = len(set(names))
        if len(names) < len(members) or size < 2 or len(names) % size:
            return members
        starts = range(0, len(names), size)
        if any(len(set(names[at : at + size])) < size for at in starts):
            return members
        return [Ordered(tuple(members[at : at + size]), "") for at in starts]

    def _member(self, tokens: Tokens) -> Value:
        self.budget.spend(1 + len(tokens) / 4)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise PastLimit("nested too deeply")
        try:
            if not tokens:
                raise Unreadable
            return self._statement(prose.without_lead_in(tokens))
        except Unreadable:
            return Unread(spelling(tokens))
        finally:
            self.depth -= 1

    def _statement(self, tokens: Tokens) -> Value:
        if len(tokens) == 1 and isinstance(tokens[0], Number):
            return self._scalar(tokens)
        if choice := _CHOICE.match(joined(tokens[:4])):
            size = len(choice[0].split())
            return self._labelled(text_of(tokens[size - 2]), tokens[size:])
        sides, marks = split(prose.with_equals_sign(tokens), RELATIONS)
        signs = list(map(text_of, marks))
        if not all(sides):
            raise Unreadable
        if not signs:
            return self._term(sides[0])
        if signs == [r"\in"] and "," not in sides[0]:
            inner = self._member(sides[1])
            region = None if isinstance(inner, Many) else regions.as_region(inner, self.budget)
            return region._replace(variable=spelling(sides[0])) if region else Named(spelling(sides[0]), inner)
        if set(signs) <= {"=", "≈"} or signs == [r"\in"]:  # as in (m, n) ∈ {(1, 2), (3, 1)}
            return self._equation(sides, signs)
        narrowing = words.NARROWING | (set() if self.demands.mentions(Topic.INTEGERS) else {"integer", "integers"})
        if not narrowing.isdisjoint(words_in(tokens)):  # k ≥ 2 (even)
            raise Unreadable
        exprs = [self._scalar(side).expr for side in sides]
        if set(signs) <= {">", "≥"}:
            exprs = exprs[::-1]
            signs = ["<" if sign == ">" else "≤" for sign in reversed(signs)]
        if not (set(signs) <= {"<", "≤"} or signs == ["≠"]):
            raise Unreadable
        return Relation(tuple(exprs), tuple(signs))

    def _labelled(self, letter: str, tokens: Tokens) -> Labelled:
        """A second letter, however deep, makes it a hedge."""
        content = self._member(tokens)
        if _LABEL.search(joined(tokens)) or any(scalar.expr in tuple("ABCDE") for scalar in scalars_in(content)):
            raise Unreadable
        return Labelled(Scalar(letter, text=f"( {letter} )"), content)

    def _equation(self, sides: list[Tokens], signs: list[str]) -> Value:
        if len(sides) == 2 and prose.is_name(sides[1]) and isinstance(sides[0][-1], Number) and len(sides[0]) <= 2:
            sides = sides[::-1]  # 5 = x
        return equation(sides, list(map(self._member, sides)), signs, self.demands, self.budget)

    def _term(self, tokens: Tokens) -> Value:
        if _is_phrase(tokens):
            text = joined([token for token in tokens if token not in _IN_PHRASES])
            has_unit = isinstance(tokens[0], Letter) and text[2:] in words.UNITS
            text = words.PHRASES.get(text.lower(), text.lower())
            if "_" not in tokens and not has_unit:
                return _NAMED_SETS.get(text, Words(text))
        match tokens:
            case [r"\emptyset"] | ["{", "}"]:
                return Many((), "set")
            case ["ℝ"]:
                return regions.REALS
            case ["ℝ", "^" | "_", "+"] | ["ℝ", "^" | "_", "{", "+", "}"]:
                return Region((Interval(exact.ZERO, INFINITY),))
            case ["ℝ", "-", *rest]:
                tokens = ["ℝ", r"\setminus", *rest]
            case [InBase(digits, base)] | ["-", InBase(digits, base)]:
                return Numeral(joined(tokens[:-1]) + (digits.lstrip("0") or "0"), base)
            case ["(", Number(digits), ")", "_", index] | ["(", Number(digits), ")", "_", "{", index, "}"]:
                return Numeral(digits, text_of(index))
            case [Number(digits), Word("base"), index] | [Number(digits), "(", Word("base"), index, ")"]:
                return Numeral(digits, text_of(index))
            case [Letter(), ")"]:
                tokens = ["(", *tokens]
            case [Letter(point), "(", *inner, ")"] if point.isupper() and "," in inner:
                # P(1, 2) is a point, unless it is a count that we know, as C(5, 2) is.
                with suppress(Unreadable):
                    return self._scalar(tokens)
                tokens = tokens[1:]
        parts, operations = split(tokens, _SET_OPERATIONS)
        if operations:
            return self._set_operations(parts, operations)
        if enclosed(tokens) and (value := self._bracketed(text_of(tokens[0]), tokens[1:-1], text_of(tokens[-1]))):
            return value
        if ":" in tokens or Word("to") in tokens or tokens[-1] in (Word("am"), Word("pm"), Word("o'clock")):
            return self._ratio_or_clock(tokens)
        return self._scalar(tokens)

    def _set_operations(self, parts: list[Tokens], operations: Tokens) -> Region:
        found = [region for part in parts if (region := regions.as_region(self._member(part), self.budget))]
        if len(found) < len(parts):
            raise Unreadable
        result = found[0]
        for operation, other in zip(operations, found[1:], strict=True):
            if operation == r"\setminus":
                other = regions.complement(other, self.budget)
            join = regions.union if operation == r"\cup" else regions.intersection
            result = join([result, other], self.budget)
        return result

    def _bracketed(self, opener: str, inner: Tokens, closer: str) -> Value | None:
        if environment := ENVIRONMENTS.get(opener):
            ahead = zip(inner, [*inner[1:], "\\\\"], strict=False)
            inner = [token for token, after in ahead if (token, after) != (".", "\\\\")]  # a row's full stop
            rows = [split(row, ["&"])[0] for row in split(inner, ["\\\\"])[0] if row]
            if environment == "cases" and (pieces := self._piecewise(rows)):
                return pieces
            if environment in SYSTEMS or "=" in inner:
                return self._member(["{", *(token for token in inner if token != "&"), "}"])
            return Matrix(tuple(tuple(map(self._member, row)) for row in rows))
        if opener == r"\{" and closer == r"\}":
            halves, bars = split(inner, ("|", ":"))
            if len(bars) == 1 and halves[0] and halves[0][1:] in ([], [r"\in", "ℝ"]):  # {x | x > 2}
                return self._list(halves[1])
            return self._list(inner, is_set=True)
        if opener == "{" and closer == "}" and not {r"\over", r"\choose"} & set(inner):
            return self._list(inner)
        parts, commas = split(inner, (",", ";"))
        if commas:
            brackets = "<>" if opener == r"\langle" else opener + closer
            return Ordered(tuple(map(self._member, parts)), brackets)
        if inner and (inner[0] in ENVIRONMENTS or split(inner, RELATIONS)[1]):
            return self._member(inner)
        return None

    def _piecewise(self, rows: list[list[Tokens]]) -> Many | None:
        """Each value with its condition, in any order."""
        if not all(len(row) == 2 and all(row) and RELATIONS.isdisjoint([*row[0], row[1][0]]) for row in rows):
            return None
        cells = ([[t for t in cell if t not in _CONDITION_WORDS] for cell in row] for row in rows)
        pieces = ((self._list(value), self._list(condition)) for value, condition in cells)
        return Many(tuple(Ordered(piece, "cases") for piece in pieces), "set")

    def _ratio_or_clock(self, tokens: Tokens) -> Value:
        clock = None
        if (time := _CLOCK.fullmatch(spelling(tokens))) and int(time[1]) <= 24:
            hours = int(time[1])
            half = time[4] if time[4] in ("am", "pm") else None
            if half and hours <= 12:
                hours = hours % 12 + (12 if half == "pm" else 0)
            seconds = 3600 * hours + 60 * int(time[2] or 0) + int(time[3] or 0)
            clock = Clock(seconds, half_known=bool(half) or not 1 <= hours <= 12)
            if time[4] or time[2].startswith("0"):  # "2:30 pm" and "2:05" are no ratios
                return clock
            if self.demands.mentions(Topic.RATIO):
                clock = None
            elif self.demands.mentions(Topic.TIME):
                return clock
        parts, marks = split(tokens, [":", Word("to")] if self.demands.mentions(Topic.RATIO) else [":"])
        if not marks:
            raise Unreadable
        return Ratio(tuple(self._scalar(part).expr for part in parts), clock)

    def _expression(self, tokens: Tokens) -> Scalar:
        parser = ExpressionParser(tokens, self.budget, self.log_base, self.demands)
        expr = parser.parse()
        return Scalar(expr, "°" if parser.degrees else "", joined(tokens))

    def _scalar(self, tokens: Tokens) -> Scalar:
        """An expression with the words round it."""
        number, scale, unit, label = units.quantity_in(tokens, self.demands)
        bare = self._expression(number)
        expr = bare.expr if scale == 1 else exact.multiply([bare.expr, Fraction(scale)], self.budget)
        return Scalar(expr, unit or bare.unit, bare.text, prose.sense_of(tokens), label)
