"""The maths that a problem shows: its formulas, its variables and the names that it gives."""

import re
from functools import cached_property
from itertools import pairwise
from string import ascii_lowercase

from custom_metrics.maths.tokens import GREEK

MAX_FORMULAS = 16  # the longest are compared with an answer

DRAWING = re.compile(r"\[asy\].*?(?:\[/asy\]|$)", re.S)
_DISPLAY = re.compile(r"(?<!\\)\$\$?|\\[()\[\]]|\\(?:begin|end)\{(?:align|equation|eqnarray)\*?\}")
_PROSE = re.compile(r"(?<![\\\w])(?!(?:sqrt|sin|cos|tan|log|ln|pi)\b)[A-Za-z]{2,}\b|[?:]|\.(?!\d)|\n")
_LONE_LETTER = re.compile(r"(?<![A-Za-z'])(?![aAI] [a-z]{2})[A-Za-z](?![A-Za-z])")  # but not "a dog"
_APPLIED = re.compile(  # I(0), u_s(t) or \varphi(n)
    r"(?:\\([A-Za-z]+)|(?<![\\A-Za-z])([A-Za-z]))(?:_\{?\w{1,9}\}?)?(?:\\left)?\((?:[a-z]|\d+)(?:\\right)?\)"
)
_MARKUP = re.compile(r"\\left|\\right|\\[(),;! ]|[${}]")
_FORMULA = (  # g(2), a_10 or \sin x, but no word
    r"(?!(?:as|at|if|in|to)\b)(?:\\[a-z]+ |(?![a-z]{3})[^\s,.?(+-]| ?[-+] ?(?=\w)|\\[a-z]+(?=\()|\([^()]{1,20}\)){1,20}"
)
_NOUN = r"(?:the [a-z]+ |the )?(?!simplify|explain)[a-z]{3,}(?<![a-rtv-z]s)"  # "the largest value", but no plural
_AND = r"(?:,? and |,(?: |(?!\d)))"
_ASKED_IN_TURN = re.compile(
    r"\b(?i:find|determine|compute|calculate|evaluate|give|what are) (?:the (?:value|length|measure)s? (?:of )?)?"
    rf"((?:{_FORMULA}{_AND}){{1,8}}{_FORMULA}(?=[\s.,?]|$)"  # g(2), g(3) and g(6)
    rf"|(?:{_NOUN}, ){{0,8}}{_NOUN},? and {_NOUN}(?= of | for | in |[.,?]|$))"  # the width and height
)


def _squeezed(text: str) -> str:
    return re.sub(r"\\left|\\right|\\cdot|[\s{}*]", "", text.lower())


class Notation:
    """Each part is worked out when it is first needed, since most verdicts need none."""

    def __init__(self, problem: str) -> None:
        self.text = problem

    @cached_property
    def _pieces(self) -> list[str]:
        """Prose and maths in turn."""
        return _DISPLAY.split(DRAWING.sub("", self.text))

    @cached_property
    def formulas(self) -> list[str]:
        prose, maths = self._pieces[::2], self._pieces[1::2]
        in_prose = (run for piece in prose for run in _PROSE.split(piece) if re.search(r"\d", run))
        found = dict.fromkeys(text.strip(" \n,.?&") for text in (*maths, *in_prose))
        return sorted((text for text in found if len(text) > 1), key=len, reverse=True)[:MAX_FORMULAS]

    @cached_property
    def letters(self) -> set[str]:
        """The variables that the problem uses."""
        pieces = [re.sub(r"\\[A-Za-z]+", " ", piece) for piece in self._pieces]
        greek = [GREEK[name] for name in re.findall(r"\\([A-Za-z]+)", self.text) if name in GREEK]
        return {*greek, *_LONE_LETTER.findall(" ".join(pieces[::2])), *"".join(pieces[1::2])}

    @cached_property
    def functions(self) -> set[str]:
        """The letters that the problem applies to something."""
        return {letter or GREEK.get(command, command) for command, letter in _APPLIED.findall(self.text)}

    @cached_property
    def _compact(self) -> str:
        """Without spaces, and with a `$` after each word to show where a formula may start."""
        return _squeezed(re.sub(r"\b([A-Za-z]{3,}|of|is)\b(?![{(])", r"\1$", self.text))

    @cached_property
    def _bare(self) -> str:
        """Without the marks of LaTeX."""
        text = " ".join(_MARKUP.sub("", self.text).split())
        return re.sub(r"\\([A-Za-z]+)", lambda command: GREEK.get(command[1], command[0]), text)

    @cached_property
    def asked(self) -> list[str]:
        """The quantities that the problem asks for in turn, such as g(2) and g(3), or width and height. Often none."""
        found = _ASKED_IN_TURN.findall(self._bare)
        listed = re.split(r",? and |, ?(?![^()]*\))", found[-1]) if found else []
        return [re.sub(r"^the |(?<=[a-z]{3}) [a-z]{3,}$| ", "", quantity) for quantity in listed]

    def in_order(self, names: list[str]) -> list[str]:
        """The names as the problem lists them or, failing that, as a run of the alphabet."""
        name = "|".join(map(re.escape, names))
        listings = re.findall(rf"(?<!\w)(?:{name})(?:{_AND}(?:{name})){{{len(names) - 1}}}(?!\w)", self._bare)
        orders = {tuple(re.split(_AND, listing)) for listing in listings}
        if len(orders) == 1:
            [order] = orders
            if set(order) == set(names):
                return list(order)
        is_a_run = "".join(sorted(names)) in ascii_lowercase and not {"w", "z"} <= set(names)  # w may follow z
        return sorted(names) if is_a_run else names

    def has(self, piece: str) -> bool:
        return _squeezed(piece) in self._compact

    def names(self, expression: str) -> bool:
        """Whether the expression stands by itself, as in "find $a+b$"."""
        wanted = _squeezed(expression)
        if not wanted:
            return False
        sides = pairwise(f"${self._compact}$".split(wanted))
        return any(left.endswith(tuple("$([,")) and right.startswith(tuple("$.?,\\")) for left, right in sides)
