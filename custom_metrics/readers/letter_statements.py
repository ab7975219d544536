"""Find where a response says which option it chooses, as in "the answer is B"."""

import re
from collections.abc import Iterator

from custom_metrics.english import BUT, THEREFORE, WAIT, WordList
from custom_metrics.readers import cues, stance
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.choices import Choices, Pick
from custom_metrics.readers.cues import IS, MAX_CUES, WHICH_IS, cues_in
from custom_metrics.text import lowered

MAX_CORRECTED = 6_000  # characters that are searched for a correction, from the end

BEST = WordList("correct, right, best, closest, nearest, only, final, true")
OPTION = WordList("option, choice, letter, one, statement, response, match, pair, description, explanation")
CHOOSING = WordList("choose, pick, select, answer, go with, going with, opt for, say")
HEADING = WordList("conclusion, verdict, my choice, my pick, my guess, my selection, selected option, closest")

_BEST = rf"(?:{BEST}|(?:most|least) (?!tempting|common)\w{{1,20}})"
_CHOICE = re.compile(
    rf"{_BEST} {OPTION}(?: ?:|{WHICH_IS})"  # the best option here is
    rf"|{HEADING}(?: ?:| {IS})"  # my pick is
    rf"|\b(?:i|we)(?:'d|'ll|'m| am| will| would| must)?(?: going to)? {CHOOSING}"  # I'd go with
    r"|[\"'](?:choice|option|letter)[\"'] ?:"  # in JSON
    r"|\b(?:chang|switch)\w+ (?:my answer )?to\b"
)
_BOX = re.compile(r"\\(?:boxed|fbox)")
_AFTERTHOUGHT = re.compile(  # "Correction: B." and a last "So B."
    rf"(?:{stance.INTERJECTION})(?:(?=\(?[a-z]\)?(?:[.!]|\n|$))|i can(?:no|')t decide between)"
    rf"|(?<=[.!?]\s){THEREFORE},? (?:it(?:'s| is) )?(?=\(?[a-z]\)?\.?$)"
)
_NO_OPTION = re.compile(r"[ :(]{0,8}(?:none\b|not (?:among|listed|(?:in|on|one of) the|available|given)|cannot be)")
_TEMPLATE = re.compile(r"[ <(\[\"']{0,4}X\b")  # "Final Answer: X" repeats the instruction
_NEXT_LABEL = re.compile(r"\n ?(?:- )?\(?[A-Z][.)] ")
_CLOSING_LETTER = re.compile(r"\n\(?[A-Z]\)?\.?$")
_LOOSE = re.compile(r"\(?\b([A-Z])\)?(?=[.,;)}!\n]|$| ?/| \(| or | and )")  # the other half of a hedge, perhaps

_OWN_WORDS = rf"(?!(?i:{WAIT | THEREFORE | BUT}|no\b))[^.\n]{{1,60}}?"  # an option's text, and no new sentence
_ENDORSEMENT = re.compile(  # "B is correct", "(B) neon is the best choice"
    rf"(?<![\w'])\(?(?P<letter>[A-Z])(?:\)?|[.:,)] {_OWN_WORDS}| \([^()\n]{{1,60}}\)) (?:{IS}|seems|fits|[-–—]) "
    rf"(?:{THEREFORE} |clearly )?(?:(?:the|my) (?:{_BEST} ){{0,2}}(?P<noun>answer|option|choice|one)"
    r"|[Cc]orrect|right|best|most (?:likely|plausible|accurate))"
    r"(?=[.,;:!\n]|$| (?:because|since|as|here|to|given|among|based|for th))"
)
_INFERRING = THEREFORE | WAIT
_ONE_OF_SEVERAL = re.compile(r"\b[a-z]\)?,? (?:or|and) (?:option )?$|\bnone of\b")  # "A and B are correct"
_THE_OTHERS = re.compile(r"\bnone of the (?:other|remaining|rest)")
_LEAD_IN = re.compile(rf"{IS}:?\s{{1,3}}(?=\(?[a-z][.)] |\[ ?[a-z] ?\])")  # "The best pet is: C. fish"
_OPENS_A_LIST = re.compile(r"\b(?:not|wrong|incorrect|others?|next)\b|(?:options?|choices?) $")


def _is_a_variable(text: str, cue: cues.Cue, pick: Pick) -> bool:
    """As the g of "the answer concerns the fall, which is g", where the response closes on another letter."""
    said = text[cue.end : pick.end].strip()
    is_doubtful = len(said) == 1 and (said.islower() or len(cue.of(text).split()) > 5)
    return is_doubtful and bool(_CLOSING_LETTER.search(text, max(pick.end, len(text) - 8)))


def _announced(text: str, lower: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    """The cue comes first: "the answer is B"."""
    late = max(start, len(text) - MAX_CORRECTED)
    for pattern, first in ((cues.ANSWER, start), (_CHOICE, start), (cues.CORRECTION, late), (_AFTERTHOUGHT, late)):
        for cue in cues_in(lower, pattern, first):
            pick = options.pick(text, cue.end)
            if not pick and _NO_OPTION.match(lower, cue.end):
                pick = Pick(None, cue.end)
            if not pick or (pick.letter is None and _TEMPLATE.match(text, cue.end)):
                continue
            if _is_a_variable(text, cue, pick):
                continue
            is_list = lower.startswith("answers", cue.start) and _NEXT_LABEL.match(text, text.find("\n", pick.end))
            yield Candidate(None if is_list else pick.letter, cue.start, pick.end, cue.firmness)


def _boxed(text: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    """The options in boxes. Two boxes side by side name two options."""
    previous: Pick | None = None
    for cue in cues_in(text, _BOX, start):
        if pick := options.pick(text, cue.end):
            is_second = previous and re.fullmatch(r"[\s},]*(?:and )?", text[previous.end : cue.start])
            differs = previous and previous.letter != pick.letter
            yield Candidate(None if is_second and differs else pick.letter, cue.start, pick.end, Firmness.STATED)
            previous = pick


def _endorsed(text: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    """The letter comes first: "B is the answer"."""
    for found in list(_ENDORSEMENT.finditer(text, start))[-MAX_CUES:]:
        clause = stance.clause_before(text, found.start())
        if found["letter"] not in options.letters or _THE_OTHERS.search(clause):
            continue
        if found["noun"]:
            firmness = Firmness.STATED
        elif _INFERRING.is_in(stance.sentence_before(text, found.start())):
            firmness = Firmness.INFERRED
        else:
            firmness = Firmness.PASSING
        yield Candidate(None if _ONE_OF_SEVERAL.search(clause) else found["letter"], *found.span(), firmness)


def _led_up_to(text: str, lower: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    for cue in cues_in(lower, _LEAD_IN, start):
        pick = options.pick(text, cue.end, by_text=False)
        if not pick or not pick.letter or _NEXT_LABEL.match(text, pick.end):
            continue
        has_text = len(text[cue.end : pick.end].strip("()[]. ")) > 1
        if has_text and not _OPENS_A_LIST.search(stance.clause_before(text, cue.start)):
            yield Candidate(pick.letter, cue.start, pick.end, Firmness.PASSING)


def _beside(text: str, end: int, options: Choices) -> Iterator[Candidate[str]]:
    """The letters after a statement, for as long as each is offered as well as the one before."""
    for _ in options.letters:
        loose = _LOOSE.search(text, end, end + stance.MAX_BEFORE)
        if not loose or loose[1] not in options.letters:
            return
        yield Candidate(loose[1], *loose.span(), Firmness.LOOSE)
        if not stance.is_hedge(text[end : loose.start()], allow_aside=False):
            return
        end = loose.end()


def statements(text: str, options: Choices, start: int = 0) -> list[Candidate[str]]:
    lower = lowered(text)
    found = [
        *_announced(text, lower, start, options),
        *_boxed(text, start, options),
        *_endorsed(text, start, options),
        *_led_up_to(text, lower, start, options),
    ]
    return found + [loose for statement in found for loose in _beside(text, statement.end, options)]
