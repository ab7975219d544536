"""Parse tokens into one expression, by recursive descent."""

import itertools
import math
import re
from fractions import Fraction
from functools import cached_property
from typing import Any

from custom_metrics.maths import exact
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.exact import MINUS_ONE, ZERO
from custom_metrics.maths.tokens import FUNCTIONS, TRIG, Letter, Number, Token, Tokens, is_whole, text_of
from custom_metrics.maths.values import INFINITY, MAX_DEPTH, PI, Budget, Expr, Node, PastLimit, Unreadable

_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", r"\lfloor": r"\rfloor", r"\lceil": r"\rceil"}
_ENCLOSING = {"|": "abs", r"\lfloor": "floor", r"\lceil": "ceil"}
_OF_SEVERAL: dict[str, Any] = {r"\max": max, r"\min": min, r"\gcd": math.gcd, r"\lcm": math.lcm}
_STARTS = {*_CLOSERS, *FUNCTIONS, r"\frac", r"\sqrt", r"\cbrt", r"\binom", PI, *_OF_SEVERAL} - {"|"}


class ExpressionParser:
    def __init__(self, tokens: Tokens, budget: Budget, log_base: Expr, demands: Demands) -> None:
        self.tokens, self.demands = tokens, demands
        self.ahead: Tokens = ["", *reversed(tokens)]  # a stack: the next token is the last, and "" is the end
        self.budget, self.log_base = budget, log_base
        self.depth = 0
        self.is_in_bars = False  # where the next | closes
        self.is_in_angle = False  # where a degree sign means π/180
        self.last: Token = ""  # the token that ended the last factor
        self.degrees = False  # whether a degree sign was dropped as a unit

    def parse(self) -> Expr:
        expr = self._sum()
        if self.ahead != [""]:
            raise Unreadable
        return expr

    def _next(self) -> Token:
        if not self.ahead[-1]:
            raise Unreadable
        return self.ahead.pop()

    def _take(self, token: str) -> bool:
        if self.ahead[-1] != token:
            return False
        self.ahead.pop()
        return True

    def _upcoming(self, count: int) -> Tokens:
        return self.ahead[: -count - 1 : -1]

    def _sum(self) -> Expr:
        terms = [self._product()]
        while self.ahead[-1] in ("+", "-"):
            terms.append(self._product())
        return exact.add(terms, self.budget)

    def _negative(self) -> bool:
        negative = False
        while self.ahead[-1] in ("+", "-"):
            if self._next() == "-":
                negative = not negative
        return negative

    def _product(self) -> Expr:
        negative = self._negative()
        factors = [self._mixed_number() or self._power()]
        while True:
            if self.ahead[-1] in ("*", "/"):
                divide = self._next() == "/"
                if self._negative():
                    negative = not negative
                if divide:
                    factors.append(exact.power(self._denominator(), MINUS_ONE, self.budget))
                else:
                    factors.append(self._power())
            elif self._starts_factor():
                factors.append(self._power())
            else:
                product = exact.multiply(factors, self.budget)
                return exact.negate(product) if negative else product

    def _denominator(self) -> Expr:
        """What a slash divides by: t/RC is t/(RC), but 1/2x is half of x."""
        starts_with_letter = isinstance(self.ahead[-1], Letter)
        factors = [self._power()]
        while starts_with_letter and isinstance(self.ahead[-1], Letter) and self.ahead[-1] != Letter("e"):
            factors.append(self._power())
        return exact.multiply(factors, self.budget)

    def _starts_factor(self) -> bool:
        token = self.ahead[-1]
        if isinstance(token, Number):
            if isinstance(self.last, Letter):
                return self._upcoming(2)[-1] == "^"  # "n 2^n" is a product, and "x2" is none
            return self.last in (")", "}", "!", PI)  # nor is "2 3"
        return isinstance(token, Letter) or token in _STARTS or (token == "|" and not self.is_in_bars)

    def _mixed_number(self) -> Fraction | None:
        """A whole number and a proper fraction side by side are a sum."""
        if not is_whole(self.ahead[-1]):
            return None
        match [text_of(token) for token in self._upcoming(8)]:
            case [whole, r"\frac", "{", top, "}", "{", bottom, "}"]:
                used = 8
            case [whole, r"\frac", digits, *_] if len(digits) == 2:
                (top, bottom), used = list(digits), 3
            case [whole, r"\frac", top, "{", bottom, "}", *_] | [whole, r"\frac", "{", top, "}", bottom, *_]:
                used = 6
            case [whole, top, "/", bottom, *_] | [whole, r"\frac", top, bottom, *_]:
                used = 4
            case _:
                return None
        if not (top.isdecimal() and bottom.isdecimal() and 0 < int(top) < int(bottom)):
            return None
        del self.ahead[-used:]
        self.last = ""
        return int(whole) + Fraction(int(top), int(bottom))

    def _deeper(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise PastLimit("nested too deeply")

    def _power(self) -> Expr:
        depth = self.depth
        self._deeper()
        expr = self._atom()
        while (token := self.ahead[-1]) in ("^", "!", "°"):
            self._deeper()
            self._next()
            if token == "^":
                expr = exact.power(expr, self._exponent(), self.budget)
            elif token == "!":
                expr = exact.apply("!!" if self._take("!") else "!", [expr], self.budget)
                self.last = "!"
            else:
                expr = self._degrees(expr)
        self.depth = depth
        return expr

    def _exponent(self) -> Expr:
        negative = self._negative()
        exponent = self._atom()
        if self._take("^"):
            self._deeper()
            exponent = exact.power(exponent, self._exponent(), self.budget)
        return exact.negate(exponent) if negative else exponent

    def _degrees(self, whole: Expr) -> Expr:
        terms = [whole]
        for marks, share in ((["'"], 60), (["'", "'"], 3600)):
            if isinstance(self.ahead[-1], Number) and self._upcoming(len(marks) + 1)[1:] == marks:
                terms.append(exact.number(text_of(self._next()), self.budget) / share)
                del self.ahead[-len(marks) :]
        angle = exact.add(terms, self.budget)
        if self.is_in_angle:
            return exact.multiply([angle, PI, Fraction(1, 180)], self.budget)
        self.degrees = True
        return angle

    def _argument(self) -> Expr:
        """One argument of a LaTeX command: a group, or one character as in \\frac12."""
        token = self.ahead[-1]
        if is_whole(token) and len(digits := text_of(token)) > 1:
            self.ahead[-1:] = [Number(digits[1:]), Number(digits[0])]
        return self._nested_atom()

    def _nested_atom(self) -> Expr:
        if self.ahead[-1] in _CLOSERS:  # counted inside
            return self._atom()
        self._deeper()
        expr = self._atom()
        self.depth -= 1
        return expr

    def _atom(self) -> Expr:
        token = self.last = self._next()
        if isinstance(token, Number):
            return exact.number(token.text, self.budget)
        if isinstance(token, Letter):
            name = self._variable(token.text)
            return self._applied(name) if isinstance(name, str) and self._is_applied(token) else name
        if not isinstance(token, str):
            raise Unreadable
        if token in _CLOSERS:
            return self._group(token)
        if token in (PI, INFINITY):
            return token
        if token == r"\frac":
            return exact.divide(self._argument(), self._argument(), self.budget)
        if token == r"\binom":
            return exact.apply("binom", [self._argument(), self._argument()], self.budget)
        if token in (r"\sqrt", r"\cbrt"):
            return self._root(Fraction(2 if token == r"\sqrt" else 3))
        if token in FUNCTIONS:
            return self._function(token)
        if token in _OF_SEVERAL:
            return self._of_several(token)
        raise Unreadable

    def _root(self, index: Expr) -> Expr:
        if self.ahead[-1] == "[":
            index = self._atom()
            if not (isinstance(self.ahead[-1], Number) or self._starts_factor()):  # √[x + 1]
                return exact.power(index, Fraction(1, 2), self.budget)
        negative = self._negative()
        radicand = exact.negate(self._nested_atom()) if negative else self._nested_atom()
        return exact.power(radicand, exact.power(index, MINUS_ONE, self.budget), self.budget)

    def _group(self, opener: str) -> Expr:
        was_in_bars = self.is_in_bars
        self.is_in_bars = opener == "|"
        inner = self._sum()
        if self._take(r"\choose"):
            inner = exact.apply("binom", [inner, self._sum()], self.budget)
        elif self._take(r"\over"):
            inner = exact.divide(inner, self._sum(), self.budget)
        if not self._take(_CLOSERS[opener]):
            raise Unreadable
        self.is_in_bars = was_in_bars
        self.last = _CLOSERS[opener]
        return exact.apply(_ENCLOSING[opener], [inner], self.budget) if opener in _ENCLOSING else inner

    def _of_several(self, name: str) -> Expr:
        """A function of several arguments. Unless it can be worked out, it is an unknown of its own."""
        args = [self._nested_atom()] if isinstance(self.ahead[-1], Letter) else self._arguments()
        numbers = [arg for arg in args if isinstance(arg, Fraction) and exact.bits(arg) < 999]
        if len(numbers) == len(args) and name in (r"\max", r"\min"):
            return Fraction(_OF_SEVERAL[name](numbers))
        if len(numbers) == len(args) and all(number.denominator == 1 for number in numbers):
            return Fraction(_OF_SEVERAL[name](*map(int, numbers)))
        return f"{name}({sorted(map(repr, args))})"

    def _variable(self, name: str) -> Expr:
        primes = ""
        while self._take("'"):
            primes += "'"
        if self._take("_"):
            subscript = [self._next()]
            while subscript.count("{") > subscript.count("}"):
                subscript.append(self._next())
            name += "_" + "".join(text_of(token) for token in subscript if token not in ("{", "}"))
        if re.fullmatch(r"C_[0-9]+", name) and self._take("^"):  # C_5^2 counts combinations
            return exact.apply("binom", [Fraction(int(name[2:])), self._nested_atom()], self.budget)
        name += primes
        while self._take("'"):
            name += "'"
        match self._upcoming(5):
            case ["(", Number(n), ",", Number(k), ")"] if (
                name == "C" and n.isdigit() and k.isdigit() and int(k) <= int(n)
            ):
                del self.ahead[-5:]
                return exact.apply("binom", [exact.number(t, self.budget) for t in (n, k)], self.budget)
        return name

    @cached_property
    def _functions(self) -> set[str]:
        """The letters that the problem or this expression applies to a single number or letter, as in I(0)."""
        found = {"f", "Γ", *self.demands.notation.functions}
        for at in range(len(self.tokens) - 3):
            match self.tokens[at : at + 4]:
                case [Letter(name), "(", Letter() | Number(), ")"] if name not in "ei":
                    found.add(name)
        return found

    def _is_applied(self, letter: Letter) -> bool:
        """Whether a bracket after it holds its argument. In x(1 - x) it is a factor, although x(t) is a function."""
        if self.ahead[-1] != "(":
            return False
        inside = list(itertools.takewhile(lambda token: token != ")", reversed(self.ahead[:-1])))
        if len(inside) == 1 and inside != [letter] and letter.text not in "ei":  # also after a subscript or a prime
            return True
        return letter.text in self._functions and letter not in inside and ("," not in inside or letter.text in "fgh")

    def _arguments(self) -> list[Expr]:
        closer = {"(": ")", r"\{": r"\}"}.get(text_of(self._next()))
        args = [self._sum()]
        while self._take(","):
            args.append(self._sum())
        if self._next() != closer:
            raise Unreadable
        self.last = ")"
        return args

    def _applied(self, name: str) -> Expr:
        """A letter with an argument. As in physics, x(t) is x, and x(0) is x₀."""
        args = self._arguments()
        if args == ["t"]:
            return name
        if args == [ZERO] and "_" not in name:
            letter = name.rstrip("'")
            return f"{letter}_0{name[len(letter) :]}"
        return Node("call", (f"{name}()", *args))

    def _function(self, name: str) -> Expr:
        base = {r"\log": self.log_base, r"\lg": Fraction(10)}.get(name, "e")
        if name == r"\log" and self._take("_"):
            alone = self._upcoming(2)[-1] in ("", "+", "-", "}", ")", "/")  # \log_23
            base = self._argument() if alone else self._nested_atom()
        elif name == r"\log" and self._upcoming(2) in ([Number("2"), "("], [Number("10"), "("]):
            base = self._atom()
        exponent = self._exponent() if self._take("^") else None
        if exponent == MINUS_ONE and name in (r"\sin", r"\cos", r"\tan"):
            name, exponent = rf"\arc{name[1:]}", None
        elif exponent == MINUS_ONE:
            raise Unreadable

        was_in_angle = self.is_in_angle
        if name in TRIG or name == r"\cis":
            self.is_in_angle = True
        if self.ahead[-1] == "(":
            argument = self._atom()
        else:  # \sin 2x \cos x
            factors = [self._power()]
            while isinstance(self.ahead[-1], Letter) or self.ahead[-1] == PI:
                factors.append(self._power())
            argument = exact.multiply(factors, self.budget)
        self.is_in_angle = was_in_angle

        if name == r"\exp":
            result = exact.power("e", argument, self.budget)
        elif name == r"\cis":
            result = exact.power("e", Node("*", ("i", argument)), self.budget)
        elif name in (r"\ln", r"\log", r"\lg"):
            if argument == ZERO:
                raise Unreadable
            result = Node("ln", (argument,))
            result = result if base == "e" else exact.divide(result, Node("ln", (base,)), self.budget)
        else:
            result = exact.apply(name[1:], [argument], self.budget)
        return result if exponent is None else exact.power(result, exponent, self.budget)
