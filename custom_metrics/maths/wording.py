"""What the wording of a problem decides about its answer."""

import re

from custom_metrics.maths.words import NUMBERS
from custom_metrics.readers.text import shorten

MAX_PROBLEM = 6_000  # characters, from its start and its end

# Compiled on first use, which keeps the import quick.
ORDER = (
    r"\b(?:increasing|decreasing|ascending|descending|that|this|alphabetical) order|respectively"
    r"|from (?:the )?(?:least|smallest|lowest|greatest|largest|highest|left) to|in order(?! (?:to|for))"
)
ANY_ORDER = r"any order|(?:find|determine|enter|what are) all"
SEVERAL = r"\ball\b|separated by|\b(?:values|solutions|roots|numbers|integers)\b"
PAIR = r"ordered pair|coordinates|\bpoints?\b|vector|\bpair\b|\(\s*[a-z]\s*,\s*[a-z]\s*\)"
ROUNDING = r"nearest|\bround|decimal|approximat|estimate|significant"
PERCENT = r"percent|per cent|%"
ASKS_PERCENT = r"(?:what|how many|nearest|nearest whole|as a|in|(?:is|find) the) percent"
RATIO = r"\bratios?\b|\bodds\b|proportion"
TIME = r"\btime\b|clock|\b[ap]\.m\."
ANGLE_UNIT = r"degree|radian"
FACTOR = r"(?:^|[.?:]\s+)(?:fully |completely )?factor(?:i[sz]e)?\b"
EXPAND = r"(?:^|[.?:]\s+)expand\b"
ONE_LETTER_UNITS = {"m": r"\bmet(?:er|re)s?\b", "g": r"\bgrams?\b", "s": r"\bseconds\b"}

_BASE_NAMES = {"binary": 2, "ternary": 3, "octal": 8, "decimal": 10, "hexadecimal": 16}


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

    def implies_base(self, base: str) -> bool:
        """Whether digits without a subscript may be meant in this base."""
        if base == "10" or not self.text:
            return True
        text = self.text.lower()
        named = re.findall(r"\bbase[-\s$]*(\d+|[a-z]+\b)", text)
        bases = [str(NUMBERS.get(n, n)) for n in named if n.isdigit() or n in NUMBERS or len(n) == 1]
        bases += [str(number) for name, number in _BASE_NAMES.items() if name in text]
        return base in bases if bases else "base" in text or f"_{base}" in _squeeze(text)
