"""Parse tokens into a typed value: lists first, then relations, then brackets, then numbers."""

import itertools
import re
from collections.abc import Container
from fractions import Fraction

from custom_metrics.maths import dress, exact, regions, wording, words
from custom_metrics.maths.expressions import ExpressionParser
from custom_metrics.maths.limits import MAX_DEPTH, MAX_MEMBERS, MAX_SIGNS, Budget, PastLimit, Unreadable
from custom_metrics.maths.tokens import Tokens, is_letter, is_number, is_word, spelling
from custom_metrics.maths.values import (
    INFINITY,
    Clock,
    Either,
    Expr,
    Many,
    Matrix,
    Named,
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
    variables,
)

_MATRICES = ("pmatrix", "bmatrix", "Bmatrix", "matrix", "smallmatrix", "array")
_SYSTEMS = ("cases", "aligned", "align", "gathered")
_NESTING = dict.fromkeys(["(", "[", "{", r"\{", r"\langle"], 1)
_NESTING |= dict.fromkeys([")", "]", "}", r"\}", r"\rangle"], -1)
_NESTING |= {rf"\{edge}{{{name}}}": step for name in _MATRICES + _SYSTEMS for edge, step in (("begin", 1), ("end", -1))}
_JOINTS = frozenset([",", ";", "and", "or", "\\\\"])
_RELATIONS = frozenset(["=", "≈", "<", ">", "≤", "≥", "≠", r"\in"])
_SET_OPERATIONS = frozenset([r"\cup", r"\cap", r"\setminus"])
_CLOCK = re.compile(r"(\d\d?)(?: : ([0-5]\d))?(?: : ([0-5]\d))?(?: (am|pm|noon|o'clock))?")
_CHOICE = re.compile(r"\( [A-E] \) (?=[^-+*/^=]|-)|[A-E] [.):] ")


def _split(tokens: Tokens, marks: Container[str]) -> tuple[list[Tokens], Tokens]:
    """The parts between marks that stand outside all brackets, and those marks."""
    parts: list[Tokens] = [[]]
    found, depth = [], 0
    for token in tokens:
        depth += _NESTING.get(token, 0)
        if not depth and token in marks:
            found.append(token)
            parts.append([])
        else:
            parts[-1].append(token)
    if len(parts) > MAX_MEMBERS:
        raise PastLimit("too many members")
    return parts, found


def _enclosed(tokens: Tokens) -> bool:
    if _NESTING.get(tokens[0]) != 1:
        return False
    depths = list(itertools.accumulate(_NESTING.get(token, 0) for token in tokens))
    return depths[-1] == 0 and 0 not in depths[:-1]


def _each_sign(tokens: Tokens) -> list[Tokens]:
    """Spell out ±. Signs vary freely, unless a ∓ shows that they go together."""
    places = [at for at, token in enumerate(tokens) if token in "±∓"]
    if not places or r"\{" in tokens[: places[0]]:  # a set spells out its own members
        return [tokens]
    if len(places) > MAX_SIGNS:
        raise PastLimit("too many ± signs")
    choices: list[tuple[str, ...]] = list(itertools.product("+-", repeat=len(places)))
    if "∓" in tokens:
        choices = [tuple(pair[tokens[at] == "∓"] for at in places) for pair in ("+-", "-+")]
    signs = [dict(zip(places, choice, strict=True)) for choice in choices]
    return [[sign.get(at, token) for at, token in enumerate(tokens)] for sign in signs]


class Parser:
    def __init__(self, problem: wording.Wording, budget: Budget, log_base: Expr) -> None:
        self.problem, self.budget, self.log_base = problem, budget, log_base
        self.depth = 0

    def parse(self, tokens: Tokens) -> Value:
        return self._list(dress.without_remarks(tokens))

    def _list(self, tokens: Tokens, *, is_set: bool = False) -> Value:
        parts, joints = _split(tokens, _JOINTS)
        members = [self._member(each) for part in parts if part for each in _each_sign(part)]
        if len(members) > MAX_MEMBERS:
            raise PastLimit("too many members")
        if len(members) <= 1 and not is_set:
            return members[0] if members else Unread(spelling(tokens))
        joint = "set" if is_set else "or" if "or" in joints else ","
        if region := regions.combine(members, joint, self.budget):
            return region
        members = self._as_solutions(members)
        return members[0] if len(members) == 1 and not is_set else Many(tuple(members), joint)

    def _as_solutions(self, members: list[Value]) -> list[Value]:
        """Group `x=1, y=2 or x=3, y=4` into one tuple for each solution."""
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
            return self._statement(dress.without_lead_in(tokens))
        except Unreadable:
            return Unread(spelling(tokens))
        finally:
            self.depth -= 1

    def _statement(self, tokens: Tokens) -> Value:
        if len(tokens) == 1 and is_number(tokens[0]):
            return self._scalar(tokens)
        if choice := _CHOICE.match(" ".join(tokens[:4])):
            size = len(choice[0].split())
            letter, rest = tokens[size - 2], self._member(tokens[size:])
            is_letter_too = isinstance(rest, Scalar) and str(rest.expr).isupper()
            if not is_letter_too and not isinstance(rest, Either):  # "(A) (B)" is a hedge
                return Either(Scalar(letter, text=f"( {letter} )"), rest)
        sides, signs = _split(dress.with_equals_sign(tokens), _RELATIONS)
        if not all(sides):
            raise Unreadable
        if not signs:
            return self._term(tokens)
        if signs == [r"\in"]:
            inner = self._member(sides[1])
            region = None if isinstance(inner, Many) else regions.as_region(inner, self.budget)
            return region._replace(variable=spelling(sides[0])) if region else Named(spelling(sides[0]), inner)
        if set(signs) <= {"=", "≈"}:
            return self._equation(sides, signs)
        exprs = [self._scalar(side).expr for side in sides]
        if set(signs) <= {">", "≥"}:
            exprs, signs = exprs[::-1], ["<" if sign == ">" else "≤" for sign in reversed(signs)]
        if not (set(signs) <= {"<", "≤"} or signs == ["≠"]):
            raise Unreadable
        return Relation(tuple(exprs), tuple(signs))

    def _equation(self, sides: list[Tokens], signs: Tokens) -> Value:
        """A name and its value, a calculation and its result, or a true equation."""
        if len(sides) == 2 and dress.is_name(sides[1]) and is_number(sides[0][-1]) and len(sides[0]) <= 2:
            sides = sides[::-1]
        first, last = self._member(sides[0]), self._member(sides[-1])
        before = first if len(sides) == 2 else self._member(sides[-2])
        is_decimal = any(is_number(token) and "." in token for token in sides[-1])
        is_result = isinstance(before, Scalar) and not variables(before.expr) and not dress.is_name(sides[-2])
        value = Rounded(before, last) if is_result and (signs[-1] == "≈" or is_decimal) else last
        left = first.expr if isinstance(first, Scalar) else None
        unknowns = variables(last.expr) if isinstance(last, Scalar) else set()

        if isinstance(first, Ordered) and isinstance(last, Ordered):  # (x, y) = (1, 2)
            names = [spelling(name) for name in _split(sides[0][1:-1], ",")[0]]
            if len(names) == len(last.members):
                return Ordered(tuple(map(Named, names, last.members)), "()")
        name = spelling(sides[0])
        if len(sides) > 2 and not unknowns and all(map(dress.is_name, sides[:-1])):  # x = y = 2
            return Ordered(tuple(Named(spelling(side), value) for side in sides[:-1]), "")
        if dress.is_name(sides[0]) and name not in unknowns:
            # x_1 and x_2 only count the roots, unless the problem gave them those names.
            if re.fullmatch(r"[k-z] _ \d", name) and not self.problem.says(rf"{name[0]}_\{{?\d"):
                name = name[0]
            return Named(name, value, left)
        if not unknowns and left is not None and not variables(left):
            return value
        is_notation = isinstance(first, Unread) and name.startswith((r"\overline", r"\lim", r"\sum", r"\max", r"\min"))
        if is_notation or self.problem.names(name):
            return Named(name, value, left)
        if len(sides) == 2 and left is not None and isinstance(last, Scalar):
            return Relation((left, last.expr), ("=",))
        raise Unreadable

    def _term(self, tokens: Tokens) -> Value:
        if any(map(is_word, tokens)) and all(is_word(t) or is_letter(t) or t in "()-'." for t in tokens):
            text = " ".join(t.lstrip('"').lower() for t in tokens if t not in "()-'.")
            text = words.PHRASES.get(text, text)
            if "_" not in tokens and not (is_letter(tokens[0]) and text[2:] in words.UNITS):
                return Many((), "set") if text == "empty" else regions.REALS if text == "reals" else Words(text)
        match tokens:
            case [r"\emptyset"] | ["{", "}"]:
                return Many((), "set")
            case ["ℝ"]:
                return regions.REALS
            case ["ℝ", "^" | "_", "+"] | ["ℝ", "^" | "_", "{", "+", "}"]:
                return Region((Span(exact.ZERO, INFINITY),))
            case ["ℝ", "-", *rest]:
                tokens = ["ℝ", r"\setminus", *rest]
            case [numeral] | ["-", numeral] if numeral[0] == "#":
                digits, base = numeral[1:].split("_", 1)
                return Numeral("".join(tokens[:-1]) + (digits.lstrip("0") or "0"), base)
            case ["(", digits, ")", "_", base] | ["(", digits, ")", "_", "{", base, "}"]:
                return Numeral(digits, base)
            case [digits, '"base', base] | [digits, "(", '"base', base, ")"]:
                return Numeral(digits, base)
            case [letter, ")"] if is_letter(letter):
                tokens = ["(", *tokens]
            case [point, "(", *inner, ")"] if point in "ABDEFMNOPQ" and "," in inner:  # P(1, 2)
                tokens = tokens[1:]
        parts, operations = _split(tokens, _SET_OPERATIONS)
        if operations:
            return self._set_operations(parts, operations)
        if _enclosed(tokens) and (value := self._bracketed(tokens[0], tokens[1:-1], tokens[-1])):
            return value
        if tokens[-1].startswith(r"\end") and (matrix := self._scaled_matrix(tokens)):
            return matrix
        if ":" in tokens or '"to' in tokens or tokens[-1] in ('"am', '"pm', "\"o'clock"):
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
        if opener.startswith(r"\begin"):
            rows = [_split(row, "&")[0] for row in _split(inner, ["\\\\"])[0] if row]
            if opener[7:-1] in _SYSTEMS or "=" in inner:
                return self._member(["{", *(token for token in inner if token != "&"), "}"])
            return Matrix(tuple(tuple(map(self._member, row)) for row in rows))
        if opener == r"\{" and closer == r"\}":
            halves, bars = _split(inner, ("|", ":"))
            if len(bars) == 1 and halves[0] and halves[0][1:] in ([], [r"\in", "ℝ"]):  # {x | x > 2}
                return self._list(halves[1])
            return self._list(inner, is_set=True)
        if opener == "{" and closer == "}" and not {r"\over", r"\choose"} & set(inner):
            return self._list(inner)
        parts, commas = _split(inner, (",", ";"))
        if commas:
            brackets = "<>" if opener == r"\langle" else opener + closer
            return Ordered(tuple(map(self._member, parts)), brackets)
        if inner and (inner[0].startswith(r"\begin") or _split(inner, _RELATIONS)[1]):
            return self._member(inner)
        return None

    def _scaled_matrix(self, tokens: Tokens) -> Matrix | None:
        start = next((at for at, token in enumerate(tokens) if token.startswith(r"\begin")), 0)
        if not start or not isinstance(matrix := self._member(tokens[start:]), Matrix):
            return None
        front = tokens[: start - (tokens[start - 1] == "*")]
        factor = exact.MINUS_ONE if front == ["-"] else self._scalar(front).expr

        def scaled(cell: Value) -> Scalar:
            if not isinstance(cell, Scalar):
                raise Unreadable
            return Scalar(exact.multiply([factor, cell.expr], self.budget))

        return Matrix(tuple(tuple(map(scaled, row)) for row in matrix.rows))

    def _ratio_or_clock(self, tokens: Tokens) -> Value:
        clock = None
        if (time := _CLOCK.fullmatch(spelling(tokens))) and int(time[1]) <= 24:
            hours, half = int(time[1]), time[4] if time[4] in ("am", "pm") else None
            if half and hours <= 12:
                hours = hours % 12 + 12 * (half == "pm")
            seconds = 3600 * hours + 60 * int(time[2] or 0) + int(time[3] or 0)
            clock = Clock(seconds, bool(half) or not 1 <= hours <= 12)
            if time[4] or time[2][0] == "0":
                return clock
            if self.problem.says(wording.RATIO):
                clock = None
            elif self.problem.says(wording.TIME):
                return clock
        parts, marks = _split(tokens, (":", '"to') if self.problem.says(wording.RATIO) else ":")
        if not marks:
            raise Unreadable
        return Ratio(tuple(self._scalar(part).expr for part in parts), clock)

    def _scalar(self, tokens: Tokens) -> Scalar:
        number, scale, unit = dress.split_unit(tokens)
        parser = ExpressionParser(number, self.budget, self.log_base)
        expr = parser.parse()
        if scale != 1:
            expr = exact.multiply([expr, Fraction(scale)], self.budget)
        return Scalar(expr, unit or "°" * parser.degrees, " ".join(number))
