"""The words that announce an answer. The patterns are for text in lower case."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from custom_metrics.english import CHECKING, WordList
from custom_metrics.readers.candidates import Firmness
from custom_metrics.readers.stance import INTERJECTION

MAX_CUES = 100  # of each pattern, from the end

IS = WordList(
    "is, are, was, would be, must be, should be, will be, has to be, seems to be, appears to be, becomes, remains"
)
# "Answer" in other languages, and their "is".
ANSWER_ABROAD = WordList(
    "respuesta, réponse, antwort, resposta, risposta, antwoord, jawaban, cevap, svar, odpowiedź, ответ, đáp án, "
    "정답, 答え, 回答, उत्तर"
)
_IS_ABROAD = WordList("es, est, ist, é")

# What may stand between a noun and its "is": "the answer to this question is".
WHICH_IS = rf"(?: (?:(?!because|since|key )[^.\n:]){{1,80}}?)??,? {IS}"
ANSWER = re.compile(
    r"\b(?:final[ _]|correct_)?answers?(?: (?:choice|option|letter))?[\"']?"
    rf"(?: ?(?:[:=>–—]|-(?!\d))|(?= ?[\n(])|{WHICH_IS}|(?<=final answer))"  # Answer: B, "answer": B, <answer>B
    rf"|{ANSWER_ABROAD}(?: correcta| finale?)?(?: ?:| {_IS_ABROAD})"
    r"|答案[是为]?(?::|：(?!\s*\n))?"  # a full-width colon that ends its line heads the working
)
CORRECTION = re.compile(  # "Wait, it's B", "Sorry, I meant B".
    rf"(?:{INTERJECTION})(?:(?P<aside>[^.\n]{{0,60}}?)\bit(?:'s| {IS})|i meant?\b|make that\b)"
)

# Before "answer:", these speak of an answer that was given already.
_LOOKS_BACK = re.compile(rf"(?:{CHECKING}(?: on| of)?|\bhow \w+ \w+) (?:the|this|our|my) $")


class Cue(NamedTuple):
    start: int
    end: int
    firmness: Firmness

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def cues_in(lower: str, pattern: re.Pattern[str], start: int = 0) -> Iterator[Cue]:
    for found in list(pattern.finditer(lower, start))[-MAX_CUES:]:
        if CHECKING.is_in(found.groupdict().get("aside") or ""):
            continue  # "Wait, let me check the side: it is 2" corrects nothing
        if found[0].endswith(":") and _LOOKS_BACK.search(lower, max(0, found.start() - 40), found.start()):
            continue
        yield Cue(*found.span(), Firmness.FINAL if found[0].startswith("final") else Firmness.STATED)
