"""What a problem asks for, as far as is needed to tell the sentence that answers it from the working."""

import re
from dataclasses import dataclass

from custom_metrics.maths.demands import Demands

ASKING = re.compile(
    r"(?i)\b(?:what|which|who|how (?:many|much|long|far|old)|find|compute|calculate|determine|evaluate|solve for)\b"
)
_SAYS_NOTHING = frozenset(
    "a an the is are was were be will would can could do does did of in to for all his her its their this that "
    "value values total possible exact final resulting more times".split()
)
_ALTERNATIVES = re.compile(r"\b((?:[a-z]+, )+[a-z]+),? or ([a-z]+)\b|\b([a-z]+) or ([a-z]+)\)?\?")
_PERSON = re.compile(r"\b[A-Z][a-z]{2,}(?= [a-z]+s\b|,| and\b| or\b)")  # "Maya earns", "Maya, Omar or"
_WORDS_AND_NUMBERS = re.compile(r"[a-z]+|\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d)(?:,|\{,\}|,\\!)(?=\d{3})")


def terms_in(text: str) -> list[str]:
    """The words and numbers, without those that say nothing."""
    return [term for term in _WORDS_AND_NUMBERS.findall(_THOUSANDS.sub("", text.lower())) if term not in _SAYS_NOTHING]


def numbers_in(text: str) -> list[str]:
    return [term for term in terms_in(text) if term[0].isdigit()]


def stands_in(phrase: list[str], terms: list[str]) -> bool:
    """Whether these terms come one after another among the others."""
    return f" {' '.join(phrase)} " in f" {' '.join(terms)} "


@dataclass(frozen=True)
class Question:
    demands: Demands
    asked: str  # from the last "what", "find" or "how many" to the end of its sentence
    subject: str | None  # the "area" of "what is the area of the square?"
    offered: frozenset[str]  # the words of "odd or even?", or the names after "who"
    terms: list[str]  # of the whole problem

    def gives(self, number: str, context: set[str]) -> bool:
        """Whether the problem has this number close to one of these words."""
        places = (at for at, term in enumerate(self.terms) if term == number)
        return any(context.intersection(self.terms[max(0, at - 2) : at + 2]) for at in places)


def _asking(text: str) -> tuple[str, str]:
    """The word that asks, and the rest of its sentence. "Which" and "who" may only open a relative clause."""
    cues = list(ASKING.finditer(text))
    if not cues:
        return "", re.split(r"[.!]\s", text)[-1]
    cue = next((each for each in reversed(cues) if each[0].lower() not in ("which", "who")), cues[-1])
    return cue[0].lower(), re.split(r"(?<=[.?])\s", text[cue.end() :], maxsplit=1)[0]


def read_question(demands: Demands) -> Question:
    text = demands.notation.text
    cue, asked = _asking(text)
    prose = re.split(r"[$\\\d]", asked, maxsplit=1)[0] if cue else ""
    subject = next((term for term in terms_in(prose) if len(term) > 2), None)
    listed = _ALTERNATIVES.search(asked[-200:])
    offered = set(re.findall(r"[a-z]+", listed[0])) - {"or"} if listed else set()
    if cue == "who":
        offered |= {name.lower() for name in _PERSON.findall(text)}
    return Question(demands, asked, subject, frozenset(offered), terms_in(text))
