"""Find where a response says outright which option it chooses."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from custom_metrics.readers.choices import Choices, Pick, lowered

Matches = Iterator[re.Match[str]]

MAX_STATEMENTS = 100  # of each kind looked at, from the end
ENDING = 60  # characters that are searched first

IS = r"(?:is|are|was|(?:would|must|should|will|has to|seems to|appears to) be|becomes|remains)\b"
REJECTED = re.compile(
    r"[ ,:–—)-]{0,8}(?:(?:is|are|was|would be|seems) (?:also |clearly )?)?"
    r"(?:incorrect|wrong|not (?:correct|right|the)|false\b|\?)"
)
_RIGHT = r"(?:correct|right|best|closest|nearest|only|final|true|most (?!tempting|common)\w{1,20}|least \w{1,20})"
_NOUN = r"(?:option|choice|letter|one|statement|response|match|pair|description|explanation)s?"
_WHICH_IS = rf"(?: [^.\n:]{{1,80}}?)??,? {IS}"
_STATEMENT = re.compile(
    r"\b(?:(?:final_?|correct_)?answers?(?: (?:choice|option|letter))?[\"']?"
    rf"(?: ?(?:[:=>–—]|-(?!\d))|(?= ?[\n(])|{_WHICH_IS}|(?<=final answer))"
    rf"|{_RIGHT} {_NOUN}(?: ?:|{_WHICH_IS})"
    rf"|(?:la )?(?:respuesta|réponse|antwort|resposta)(?: correcta| finale?)?(?: ?:| es\b| est\b| ist\b| é)"
    r"|(?:jawaban|risposta|antwoord|cevap|svar|odpowiedź|ответ|đáp án|정답|답|答え|回答|उत्तर) ?:"
    rf"|(?:closest|my (?:choice|pick|guess|selection)) {IS}"
    r"|(?:conclusion|verdict|my choice|selected option)[\"']? ?:"
    r"|(?:i|we)(?:'d|'ll|'m| am| will| would| must)?(?: going to)? "
    r"(?:choose|pick|select|answer|go with|going with|opt for|say)\b"
    r"|(?:chang|switch|revis)\w{0,3} (?:my answer |it |that )?to\b)"
    r"|[\"'](?:choice|option|letter)[\"'] ?:|\\(?:boxed|fbox)|答案(?:是|为)?:?"
)
_CORRECTION = re.compile(
    r"\b(?:wait|actually|correction|on reflection|on second thoughts?|sorry|no)\b[,:.!…—– -]{1,8}"
    rf"(?:[^.\n]{{0,60}}?\bit(?:'s| {IS})|i meant?\b|make that\b|i can(?:no|')t decide between"
    r"|(?=\(?[a-z]\)?(?:[.!]|\n|$)))"
    r"|(?<=[.!?]\s)(?:so|thus|therefore|hence),? (?:it(?:'s| is) )?(?=\(?[a-z]\)?\.?$)"
)
_OWN_WORDS = r"(?!(?:Wait|No|Actually|But|However|So|Therefore|Thus)[,: ])[^.\n]{1,60}?"  # and no new sentence
_ENDORSEMENT = re.compile(
    rf"(?<![\w'])\(?(?P<letter>[A-Z])(?:\)?|[.:,)] {_OWN_WORDS}| \([^()\n]{{1,60}}\)) (?:{IS}|seems|fits|[-–—]) "
    rf"(?:therefore |thus |clearly )?(?:(?:the|my) (?:{_RIGHT} ){{0,2}}(?P<whole>answer|option|choice|one)"
    r"|[Cc]orrect|right|best|most (?:likely|plausible|accurate))"
    r"(?=[.,;:!\n]|$| because| since| as| here| to| given| among| based| for th)"
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|suppose|unless|otherwise|(?:might|may|could|would) (?:think|assume|guess|argue)"
    r"|tempting|naive|maybe|perhaps|thinks|(?<!second )thought|claims"
    r"|(?:you|he|she|they) (?:said|say|think)|had (?:the|it|we|they)"
    r"|(?:wrong|incorrect|common|mistaken|other|second|next|original|previous|initial)(?=[ -](?:best )?$))\b"
)
_DENIED = re.compile(r"(?:n't|\bnot) (?:think|believe|say|sure)\b|\b(?:neither|nor|not) (?:option )?$")
_TURN = re.compile(r"\b(?:so|therefore|thus|hence|but|however|final|if (?:i|we) (?:had|have|must)|if forced)\b")
_CONCLUDING = re.compile(r"\b(?:wait|actually|therefore|thus|hence|so)\b")
_SECOND_OF_TWO = re.compile(r"\b[a-z][)}]?,?\s(?:or|and)\s(?:option |the )?(?:final )?$|\b[a-z]\},?\s{0,2}$")
_RECONSIDERS = re.compile(
    r"\b(?:wait|actually|correction|mistake|error|wrong|sorry|oops|hmm|however|instead|rather|no(?=[,.:!])"
    r"|on (?:reflection|second)"
    r"|re-?(?:check|consider|read|think|calculat|examin|vis|view|evaluat)\w*|chang\w+|switch\w*|double-check\w*)\b"
)
_LEAD_IN = re.compile(rf"\b{IS}:?\s{{1,3}}(?=\(?[a-z][.)] |\[ ?[a-z] ?\])")
_NEXT_LABEL = re.compile(r"\n ?(?:- )?\(?[A-Z][.)] ")
_DOUBTED = re.compile(r"\b(?:if|whether|not|wrong|incorrect|others?|next)\b|(?:options?|choices?) $")
_NONE_OF = re.compile(r"\bnone of\b(?P<others> the (?:other|remaining|rest))?")
_NO_OPTION = re.compile(r"[ :(]{0,8}(?:none\b|not (?:among|listed|(?:in|on|one of) the|available|given)|cannot be)")
_TEMPLATE = re.compile(r"[ <(\[\"']{0,4}X\b")


class Strength(IntEnum):
    SUPPOSED = 0  # "if it floats, the answer is B"
    PASSING = 1  # "B is correct", which may be one line of a review
    INFERRED = 2  # "so B is correct"
    FIRM = 3
    FINAL = 4  # "Final Answer: B"


class Statement(NamedTuple):
    strength: Strength
    position: int
    letter: str | None


def _clause_before(lower: str, at: int) -> str:
    return re.split(r"[.!?]\s|\n", lower[max(0, at - 160) : at])[-1]


def _follows_another(text: str, lower: str, cue: re.Match[str], pick: Pick, options: Choices) -> bool:
    """Whether this is the far side of a hedge: "Answer: A or Answer: B"."""
    start = max(0, cue.start() - 40)
    joined = _SECOND_OF_TWO.search(lower, start, cue.start())
    if not joined or cue[0] not in lower[start : joined.start()]:
        return False
    return text[joined.start()].upper() in set(options.letters) - {pick.letter}


def _announced(text: str, lower: str, cues: Matches, options: Choices) -> Iterator[Statement]:
    """The cue comes first: "the answer is B"."""
    for cue in reversed(list(cues)[-MAX_STATEMENTS:]):
        pick = options.pick(text, cue.end())
        if not pick and _NO_OPTION.match(lower, cue.end()):
            pick = Pick(None, cue.end())
        before = _TURN.split(_clause_before(lower, cue.start()))[-1]
        if not pick or REJECTED.match(lower, pick.end) or _DENIED.search(before):
            continue
        if pick.letter is None and _TEMPLATE.match(text, cue.end()):
            continue
        if _SUPPOSED.search(before):
            yield Statement(Strength.SUPPOSED, cue.start(), pick.letter)
            continue
        hedged = _follows_another(text, lower, cue, pick, options)
        is_final = "final" in lower[max(0, cue.start() - 6) : cue.end()]
        is_list = cue[0].startswith("answers") and _NEXT_LABEL.match(text, text.find("\n", pick.end))
        yield Statement(
            Strength.FINAL if is_final else Strength.FIRM, cue.start(), None if hedged or is_list else pick.letter
        )
        # An earlier statement matters only if it was called final.
        if is_final or lower.rfind("final", 0, cue.start()) < 0:
            return


def _endorsed(text: str, lower: str, start: int, options: Choices) -> Iterator[Statement]:
    """The letter comes first: "B is the answer"."""
    passing = []
    for found in list(_ENDORSEMENT.finditer(text, start))[-MAX_STATEMENTS:]:
        before = _clause_before(lower, found.start())
        clause = _TURN.split(before)[-1]
        if found["letter"] not in options.letters or _SUPPOSED.search(clause) or _DENIED.search(clause):
            continue
        if (none_of := _NONE_OF.search(clause)) and none_of["others"]:
            continue
        letter = None if none_of or _SECOND_OF_TWO.search(before) else found["letter"]
        if found["whole"] or _CONCLUDING.search(before):
            yield Statement(Strength.FIRM if found["whole"] else Strength.INFERRED, found.start(), letter)
        else:
            passing.append(Statement(Strength.PASSING, found.start(), letter))
    for cue in list(_LEAD_IN.finditer(lower, start))[-MAX_STATEMENTS:]:  # "The best pet is: C. fish"
        pick, before = options.pick(text, cue.end(), by_text=False), _clause_before(lower, cue.start())
        has_text = pick and pick.letter and len(text[cue.end() : pick.end].strip("()[]. ")) > 1
        if pick and has_text and not _NEXT_LABEL.match(text, pick.end) and not _DOUBTED.search(_TURN.split(before)[-1]):
            passing.append(Statement(Strength.PASSING, cue.start(), pick.letter))
    if passing:
        agree = len({statement.letter for statement in passing}) == 1
        yield passing[-1] if agree else passing[-1]._replace(letter=None)


def _replaces(new: Statement, old: Statement, lower: str) -> bool:
    """A weaker statement after a firm one is an aside, unless the response has changed its mind in between."""
    if new.strength >= old.strength:
        return True
    if new.strength < Strength.INFERRED:
        return False
    concludes = new.strength == Strength.FIRM and _CONCLUDING.match(_clause_before(lower, new.position).lstrip())
    return bool(concludes or _RECONSIDERS.search(lower[old.position : new.position + 20][-2_000:]))


def strongest_statement(text: str, options: Choices) -> Statement | None:
    lower = lowered(text)
    # Most responses end on a firm statement, and then nothing before it matters.
    for start in (len(text) - ENDING, 0) if len(text) > ENDING else (0,):
        found = [
            *_announced(text, lower, _STATEMENT.finditer(lower, start), options),
            *_announced(text, lower, _CORRECTION.finditer(lower, start), options),
            *_endorsed(text, lower, start, options),
        ]
        standing = None
        for statement in sorted(found, key=lambda statement: statement.position):
            standing = statement if not standing or _replaces(statement, standing, lower) else standing
        if standing and standing.strength >= (Strength.FINAL if "final" in lower else Strength.FIRM):
            break
    return standing
