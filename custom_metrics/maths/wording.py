"""What the wording of a problem decides about its answer."""

import re
from functools import cached_property

from custom_metrics.maths.words import NUMBERS
from custom_metrics.text import shorten

MAX_PROBLEM = 6_000  # characters, from its start and its end
MAX_FORMULAS = 16  # the longest are compared with an answer

# Compiled on first use, which keeps the import quick.
ORDER = (
    r"\b(?:increasing|decreasing|ascending|descending|that|this|alphabetical) order|respectively"
    r"|from (?:the )?(?:least|smallest|lowest|greatest|largest|highest|left) to|in order(?! (?:to|for))"
)
ANY_ORDER = r"any order|(?:find|determine|enter|what are) all"
SEVERAL = r"\ball\b|separated by|\b(?:values|solutions|roots|numbers|integers)\b"
PAIR = r"\bsystem\b|simultaneous|ordered pair|coordinates|\bpoints?\b|vector|\bpair\b|\(\s*[a-z]\s*,\s*[a-z]\s*\)"
ROUNDING = r"nearest|\bround|decimal|approximat|estimate|significant"
PERCENT = r"percent|per cent|%"
ASKS_PERCENT = r"(?:what|how many|nearest|nearest whole|as a|in|(?:is|find) the) percent"
RATIO = r"\bratios?\b|\bodds\b|proportion"
TIME = r"\btime\b|clock|\b[ap]\.m\."
ANGLE_UNIT = r"degree|radian"
FACTOR = r"(?:^|[.?:]\s+)(?:fully |completely )?factor(?:i[sz]e)?\b|\bfactored form|\bfactor(?:i[sz]e)?d? completely"
EXPAND = r"(?:^|[.?:]\s+)expand\b"
RATIONALISE = r"rationali[sz]e|rational denominator"
CONVERT = (
    r"\b(?:as|to|into|in) (?:an? )?(?:\w+ )?(?:decimal|fraction|percent|mixed|scientific|standard|radical|exponent)"
    r"|\b(?:simplif|convert|rewrit|reduc)|(?:what|which) (?:\w+ )?(?:decimal|fraction)"
    r"|(?:lowest|simplest) (?:terms|form)"
)
DESCENDING = r"decreasing|descending|from (?:the )?(?:greatest|largest|highest) to"
FAMILY = r"general solution|antiderivative|integra|\\int|differential|\ball\b|\bsolve\b|solutions?\b"
MAGNITUDE = r"modulus|magnitude|absolute|length|norm|distance|determinant"
ONE_LETTER_UNITS = {"m": r"\bmet(?:er|re)s?\b", "g": r"\bgrams?\b", "s": r"\bseconds\b"}

_BASE_NAMES = {"binary": 2, "ternary": 3, "octal": 8, "decimal": 10, "hexadecimal": 16}
_DISPLAY = re.compile(r"(?<!\\)\$\$?|\\[()\[\]]|\\(?:begin|end)\{(?:align|equation|eqnarray)\*?\}")
_PROSE = re.compile(r"(?<![\\\w])(?!(?:sqrt|sin|cos|tan|log|ln|pi)\b)[A-Za-z]{2,}\b|[?:]|\.(?!\d)|\n")
_OPTION = re.compile(
    r"(?:\\(?:text|math)\w*\s?\{\s*)?(?:(?<![\w')])\(([A-Ka-e])\)|(?<![^\s{$])([A-K])[.):](?=[\s$\\}]))(?:[\s\\]*\})?"
)


def _squeeze(text: str) -> str:
    return re.sub(r"\\left|\\right|\\cdot|[\s{}*]", "", text.lower())


class Wording:
    def __init__(self, text: str) -> None:
        self.text = shorten(text, MAX_PROBLEM).strip()
        self._said: dict[str, bool] = {}
        self._squeezed: str | None = None

    def says(self, pattern: str) -> bool:
        if pattern not in self._said:
            self._said[pattern] = bool(self.text and re.search(pattern, self.text.lower()))
        return self._said[pattern]

    @property
    def ordered(self) -> bool:
        """Whether the question itself, not the story before it, asks for an order."""
        if not self.says(ORDER) or self.says(ANY_ORDER):
            return False
        asking = r"\?|\b(?:list|write|enter|give|find|arrange|order the|sort|put|express|compute)\b"
        sentences = re.split(r"(?<=[.?])\s", self.text.lower())
        return any(re.search(ORDER, s) and re.search(asking, s) for s in sentences)

    def names(self, expression: str) -> bool:
        """Whether the expression stands by itself in the problem, as in "find $a+b$"."""
        if self._squeezed is None:
            self._squeezed = _squeeze(re.sub(r"\b([A-Za-z]{3,}|of|is)\b(?![{(])", r"\1$", self.text))
        wanted, text = _squeeze(expression), self._squeezed
        at = text.rfind(wanted)
        after = text[at + len(wanted) : at + len(wanted) + 1]
        return at >= 0 and text[at - 1 : at] in "$([," and after in "$.?,\\" and bool(wanted)

    @cached_property
    def _option_marks(self) -> list[re.Match[str]]:
        """The last run of labels from A, or from F as the ACT has them."""
        run: list[re.Match[str]] = []
        best = run
        for mark in _OPTION.finditer(self.text):
            letter = (mark[1] or mark[2]).upper()
            if run and (run[-1][1] or run[-1][2]).upper() + letter in "ABCDEFGHIJK HJ":
                run.append(mark)
                best = run if len(run) > 2 else best
            elif letter in "AF":
                run = [mark]
        return best

    @cached_property
    def options(self) -> dict[str, str]:
        """The content of each lettered option, if the problem lists three or more."""
        marks = self._option_marks
        ends = [mark.start() for mark in marks[1:]] + [len(self.text)]
        texts = (self.text[mark.end() : end].strip().partition("\n")[0] for mark, end in zip(marks, ends, strict=False))
        return {(mark[1] or mark[2]).upper(): text.rstrip(",;? ") for mark, text in zip(marks, texts, strict=True)}

    def _pieces(self) -> list[str]:
        """Prose and maths in turn, without drawings and options."""
        stem = self.text[: self._option_marks[0].start()] if self._option_marks else self.text
        return _DISPLAY.split(re.sub(r"(?s)\[asy\].*?(?:\[/asy\]|$)", "", stem))

    def formulas(self) -> list[str]:
        pieces = self._pieces()
        plain = (run for prose in pieces[::2] for run in _PROSE.split(prose) if re.search(r"\d", run))
        found = dict.fromkeys(text.strip(" \n,.?&") for text in (*pieces[1::2], *plain))
        return sorted((text for text in found if len(text) > 1), key=len, reverse=True)[:MAX_FORMULAS]

    def letters(self) -> set[str]:
        """The variables that the problem uses."""
        pieces = [re.sub(r"\\[A-Za-z]+", " ", piece) for piece in self._pieces()]
        in_prose = re.findall(r"(?<![A-Za-z'])(?![aAI] [a-z]{2})[A-Za-z](?![A-Za-z])", " ".join(pieces[::2]))
        return {*in_prose, *"".join(pieces[1::2])}

    def implies_base(self, base: str) -> bool:
        """Whether digits without a subscript may be meant in this base."""
        if base == "10" or not self.text:
            return True
        text = self.text.lower()
        named = re.findall(r"\bbase[-\s$]*(\d+|[a-z]+\b)", text)
        bases = [str(NUMBERS.get(n, n)) for n in named if n.isdigit() or n in NUMBERS or len(n) == 1]
        bases += [str(number) for name, number in _BASE_NAMES.items() if name in text]
        return base in bases if bases else "base" in text or f"_{base}" in _squeeze(text)
