"""Decide which of a reader's candidates the response commits to. Every reader ends here.

1. A candidate that is denied, or only quoted, is dropped. One that is only supposed loses its firmness.
2. Candidates joined by "or" form one claim.
3. A later claim replaces an earlier one that is no firmer. A weaker one must follow a change of mind, or conclude.
4. The claim that stands is void if the response goes on to take it back, or breaks off while checking it.

A list is one candidate, and its reader says what it means: "2, 3" is a maths answer, and "B, C" is no single letter.
The gold answer plays no part, so a response makes one claim whatever it is compared with.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Generic, NamedTuple, TypeVar

from custom_metrics.maths.words import (
    ANOTHER,
    BUT,
    CHECKING,
    DISBELIEF,
    GIVING_UP,
    HEARSAY,
    IF,
    MAYBE,
    MIGHT,
    NOT,
    OTHER_THAN,
    PROBABLY,
    RETHINKING,
    RETRACTING,
    RULED_OUT,
    STANDING_BY,
    THEREFORE,
    WAIT,
    WRONG,
    WordList,
)

V = TypeVar("V")


class Firmness(IntEnum):
    """How firmly a value is put forward, the weakest first."""

    LOOSE = auto()  # the C of "B, or maybe C", which counts only beside another
    SUPPOSED = auto()  # "if it floats, the answer is B"
    MENTIONED = auto()  # "(B) has gills"
    CLOSING = auto()  # the same in the last sentence
    PASSING = auto()  # "B is correct", which may be one line of a review
    ALONE = auto()  # "B" as the first or the last line
    INFERRED = auto()  # "so B is correct"
    STATED = auto()  # "the answer is B"
    FINAL = auto()  # "Final Answer: B"
    BOXED = auto()  # a box, where one was asked for

    @property
    def is_a_mention(self) -> bool:
        """Such a candidate spans its whole clause, and counts only in a finished response."""
        return self in (Firmness.MENTIONED, Firmness.CLOSING)

    @property
    def is_tentative(self) -> bool:
        """Of two such claims, the later does not overrule the earlier."""
        return self <= Firmness.PASSING

    @property
    def is_final(self) -> bool:
        """Such a claim stands in spite of an "if" before it, or an unfinished check after it."""
        return self >= Firmness.FINAL


@dataclass(frozen=True, slots=True)
class Candidate(Generic[V]):
    value: V | None  # None where the statement names no single answer: "the answer is none of these"
    start: int  # of the words that introduce the value
    end: int
    firmness: Firmness


# What the words round a candidate say of it. Each pattern is matched against `prose`.

MAX_BEFORE = 160  # characters before a candidate that bear on it, and between the two sides of a hedge
MAX_DENIAL = 60  # of those, in which it may be denied
MAX_AFTER = 300  # characters after a candidate in which it may be taken back
MAX_BETWEEN = 2_000  # characters before a later candidate that may show a change of mind

_DISPLAY = re.compile(r"\s{0,8}(?:\\[\[\]]|\$\$)\s{0,8}")
_MARKUP = re.compile(r"\\(?:text\w*|boxed|mbox|q?quad|displaystyle|[,;! ()])|[$*`{}\r\t]")
_SENTENCE_END = re.compile(r"[.!?] |\n")
_TURN = re.compile(
    rf"(?<!anything ){THEREFORE | BUT}|\bif (?:forced|(?:i|we) (?:had|have|must))\b"  # "if I must choose"
)

_DENIED_BEFORE = re.compile(
    rf"""(?:{NOT}|\\neq?|≠)(?:\ possibly|\ going\ to)?(?:\ be|\ equal(?:\ to)?|\ option)?\ ?$   # it is not 4
    | (?:\bis\ not|{OTHER_THAN})\ (?:option\ |[a-z]\ ?=\ ?)?$           # 3 rather than x = 4
    | (?:{NOT}\ (?:think|believe|say|sure)\b|{DISBELIEF})         # I don't think the answer is 4
      (?:(?!\b(?:and|otherwise)\b)[^,;:])*$
    | {WRONG}(?:\ answer\ (?:is|would\ be))?\ $                         # a wrong answer is 4""",
    re.VERBOSE,
)
_DENIED_AFTER = re.compile(
    rf"""\ ?\?(?!\ yes\b)                                               # is it 4?
    | [ ,:–—)-]*(?:is|are|was|would\ be|seems)\ (?:also\ |\w+ly\ )?(?:{WRONG}|not\ the\b|impossible\b)
    | \ (?:isn't|can(?:no|')t\ be)\ (?:right|correct|the\ answer)
    | \ ?[,:–—)-][ ,:–—)-]*{WRONG}(?!\ answers)                         # B - incorrect""",
    re.VERBOSE,
)
_HEARSAY = re.compile(rf"{HEARSAY}(?: that)?(?: the)?(?: \w+)?(?: answer| option)? $")
_ANOTHER = re.compile(rf"(?:{ANOTHER}(?:[ -]best)?|\bwhy this) $")
_SUPPOSING = re.compile(rf"{IF | MAYBE}|(?:{MIGHT}|\bwould) (?:think|assume|guess|argue)\b|{MIGHT} be $")
_IF_AFTER = re.compile(rf"[ ,)]*(?:only )?(?:{IF}|were\b)(?! (?:i|we) (?:had|have|must)\b)")
_GIVES_A_REASON = re.compile(r"\b(?:since|because|given|based)\b")
_AGAINST = NOT | WRONG | RULED_OUT | IF | MAYBE | HEARSAY
_AGAINST |= WordList("no, none, might, may, could be, could also, consider, check, look at")

_DOUBT = rf"(?:{MAYBE | PROBABLY}|else|even|also),? "
_IT_IS = rf"(?:it|the answer)(?:'s| is| {MIGHT}(?: also)? be) "
_COULD_BE = rf"(?:it|the answer) {MIGHT}(?: also)? be "
_NAMING = r"(?:the )?(?:option |correct |\\?[a-z]+(?:_\w+)?(?:\(\w\))? ?= ?)?"
_OR = re.compile(
    rf"([^.]*?)[ ,(]*(?:\. )?\bor,? (?:{_DOUBT}|depending [^,]*, )?(?:{_IT_IS})?{_NAMING}"
)  # 3, or maybe 4
_OR_UNSAID = re.compile(  # 3 (maybe 4); 3. It could also be 4
    rf"[ ,(]*{MAYBE | PROBABLY},? |(?:[^.]*\. (?:{_DOUBT}{_IT_IS}|{_COULD_BE})|,? ?(?:but|(?:al)?though) {_COULD_BE})"
    + _NAMING
)

# "No" and "actually" change a mind only as an interjection: "No, …", but not "no other option".
INTERJECTION = rf"(?:{WAIT}|\bno)[,:.!…—– -]{{0,4}}[,:.!…—–-] ?|{WAIT} "
_IS_WRONG = rf"(?:(?:that|this)(?: answer)?|which|my answer)(?:'s| is| was) (?:\w+ly )?{WRONG}"
_RETRACTION = re.compile(
    # Straight after the answer; or later as an outburst, but not the verdict in "iron: no, that is wrong".
    rf"\A[ .!,—\n-]*(?:{RETRACTING}|{BUT},? {_IS_WRONG}|{_IS_WRONG}(?=[.!\n]|$|,? (?:because|since|as|so) ))"
    rf"|(?<![?:] )(?<![a-z] - )(?:{INTERJECTION})(?:{RETRACTING}|{_IS_WRONG})"
)
_STANDS_BY = re.compile(rf" (?:earlier|before|at first)\b[^\n]*{STANDING_BY}|[^\n]*{BUT}[^.\n]*{STANDING_BY}")
_REOPENING = re.compile(rf"\b(?:wait|hmm)[,.!:…]|\b(?:let me|let's|let us|i should|i need to) (?:\w+[ -])?{CHECKING}")
_MID_SENTENCE = re.compile(r"[a-z,:=+(-](?<!\byes)$")
_REVIEW = re.compile(rf"(?:\b(?P<letter>[a-z])\)? is|\b(?:others|options|rest) are) {WRONG}")  # "option C is wrong"
_CHANGE_OF_MIND = re.compile(rf"{WAIT | RETHINKING | CHECKING}|\bno[,.:!]")


def prose(text: str) -> str:
    """In lower case and without markup, so that bold, LaTeX, spacing and line ends decide nothing."""
    text = _MARKUP.sub(" ", _DISPLAY.sub(" ", text.lower().replace("’", "'")))
    return re.sub("  +", " ", text).replace(" .", ".").replace(" ,", ",")


def sentence_before(text: str, at: int) -> str:
    return _SENTENCE_END.split(prose(text[max(0, at - MAX_BEFORE) : at]))[-1]


def clause_before(text: str, at: int) -> str:
    """Back to the last "so" or "but", past which no doubt reaches."""
    return _TURN.split(sentence_before(text, at))[-1]


def words_after(text: str, at: int) -> str:
    return prose(text[at : at + MAX_AFTER])


def is_denied(before: str, after: str) -> bool:
    return bool(_DENIED_BEFORE.search(before, len(before) - MAX_DENIAL) or _DENIED_AFTER.match(after))


def is_hearsay(before: str) -> bool:
    """As in "your note says the answer is A"."""
    return bool(_HEARSAY.search(before))


def is_another(before: str) -> bool:
    """As in "the second best answer is A"."""
    return bool(_ANOTHER.search(before))


def is_supposed(before: str) -> bool:
    return bool(_SUPPOSING.search(before))


def is_conditional(before: str, statement: str) -> bool:
    """As in "for a magnet, the answer would be A", where the words before it name another case."""
    return "would be" in statement.lower() and len(before.split()) > 2 and not _GIVES_A_REASON.search(before)


def is_counterfactual(statement: str, after: str) -> bool:
    """As in "the answer would be C if it were a metal"."""
    return "would" in statement.lower() and bool(_IF_AFTER.match(after))


def speaks_against(clause: str) -> bool:
    """Whether a clause holds any doubt or denial, which is enough to discount a mere mention."""
    return "?" in clause or _AGAINST.is_in(clause)


def is_hedge(between: str, *, allow_aside: bool) -> bool:
    """Whether these words offer what follows them as well as what went before. "3 if it is even, or 4" has an aside."""
    if len(between) > MAX_BEFORE:
        return False
    words = " ".join(prose(between).split()) + " "
    if found := _OR.fullmatch(words):
        return allow_aside or not found[1].strip(" )")
    return bool(_OR_UNSAID.fullmatch(words))


def changes_mind(between: str, held: object) -> bool:
    """To call wrong another option than the one held is no change of mind."""

    def unless_of_another(review: re.Match[str]) -> str:
        return review[0] if review["letter"] and review["letter"].upper() == held else ""

    return bool(_CHANGE_OF_MIND.search(_REVIEW.sub(unless_of_another, between[-MAX_BETWEEN:].lower())))


def takes_back(after: str) -> bool:
    """Unless it goes on to stand by the answer: "I made a mistake earlier, but this is now right"."""
    retraction = _RETRACTION.search(after)
    return retraction is not None and not _STANDS_BY.match(after, retraction.end())


def breaks_off_a_check(after: str, *, cut_off: bool) -> bool:
    """Whether the rest of a response questions the answer again, and ends before it has settled that."""
    words = prose(after[-MAX_BETWEEN:]).rstrip()
    reopenings = list(_REOPENING.finditer(words))
    if not reopenings:
        return False
    is_only_promised = not re.search(r"[.!?] |[\n:,\d]", words[reopenings[-1].end() :])  # "Let me check that."
    return cut_off or is_only_promised or bool(_MID_SENTENCE.search(words[-4:]))


def is_finished(text: str) -> bool:
    """Whether a text ends as a sentence or a formula does."""
    return text.rstrip("*_ \t\r\n").endswith(tuple('.!)]"}$。'))


# The words that announce an answer. The patterns are for text in lower case.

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
    rf"|{ANSWER_ABROAD}(?: correcta| finale?)?(?: ?:| {_IS_ABROAD})|答案[是为]?:?"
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


OR = r" \text{ or } "
MAX_PHRASE = 100  # characters of a response that needs no full stop to be finished


@dataclass(frozen=True, slots=True)
class Claim(Generic[V]):
    """`values` has several members in a hedge, is empty once taken back, and holds None for "none of these"."""

    values: tuple[V | None, ...]
    start: int
    end: int
    firmness: Firmness

    @property
    def only_value(self) -> V | None:
        return self.values[0] if len(set(self.values)) == 1 else None


def _as_meant(text: str, candidate: Candidate[V]) -> Candidate[V] | None:
    firmness = candidate.firmness
    if firmness.is_a_mention:
        clause = text[candidate.start : candidate.end]
        return None if is_supposed(clause_before(text, candidate.end)) or speaks_against(clause) else candidate
    before = clause_before(text, candidate.start)
    after = words_after(text, candidate.end)
    if is_denied(before, after):
        return None
    if firmness in (Firmness.LOOSE, Firmness.BOXED):
        return candidate
    if not firmness.is_final and is_hearsay(before):
        return None
    if is_another(before) or (not firmness.is_final and is_supposed(before)):
        return replace(candidate, firmness=Firmness.SUPPOSED) if firmness >= Firmness.STATED else None
    statement = text[candidate.start : candidate.end]
    if firmness is Firmness.STATED and is_counterfactual(statement, after):
        return replace(candidate, firmness=Firmness.SUPPOSED)
    if firmness is Firmness.STATED and is_conditional(before, statement):
        return replace(candidate, firmness=Firmness.SUPPOSED if "assuming" in before else Firmness.INFERRED)
    return candidate


def _joined(first: Claim[V], second: Claim[V]) -> Claim[V]:
    return Claim(
        first.values + second.values, first.start, max(first.end, second.end), max(first.firmness, second.firmness)
    )


def _are_alternatives(text: str, first: Claim[V], second: Claim[V]) -> bool:
    is_loose = Firmness.LOOSE in (first.firmness, second.firmness)
    return is_hedge(text[first.end : second.start], allow_aside=not is_loose)


def _is_inside(first: Claim[V], second: Claim[V]) -> bool:
    r"""As the box is in "Final Answer: \boxed{B}", and in "the answer is A or \boxed{B}"."""
    return second.start < first.end and (None in first.values or second.only_value in first.values)


def _claims(text: str, candidates: Iterable[Candidate[V]]) -> Iterator[Claim[V]]:
    claims: list[Claim[V]] = []
    for found in sorted(candidates, key=lambda candidate: candidate.start):
        if not (candidate := _as_meant(text, found)):
            continue
        claim = Claim((candidate.value,), candidate.start, candidate.end, candidate.firmness)
        if claims and (_is_inside(claims[-1], claim) or _are_alternatives(text, claims[-1], claim)):
            claim = _joined(claims.pop(), claim)
        claims.append(claim)
    return (claim for claim in claims if claim.firmness > Firmness.LOOSE)


def _replaces(text: str, new: Claim[V], old: Claim[V]) -> bool:
    """A weaker statement after a firm one is an aside, unless the response has changed its mind in between."""
    if new.firmness.is_final or new.firmness >= old.firmness:
        return True
    if new.firmness < Firmness.INFERRED:
        return False
    concludes = THEREFORE.pattern.match(sentence_before(text, new.start).lstrip())
    if concludes and new.firmness is Firmness.STATED and old.firmness is Firmness.FINAL:
        return True
    return changes_mind(text[old.end : new.end], old.only_value)


def _is_void(text: str, claim: Claim[V], *, cut_off: bool) -> bool:
    if takes_back(words_after(text, claim.end)):
        return True
    if not claim.firmness.is_final and breaks_off_a_check(text[claim.end :], cut_off=cut_off):
        return True
    if claim.firmness >= Firmness.PASSING:
        return False
    ending = text[max(claim.end, len(text) - MAX_AFTER) :]
    is_one_phrase = len(text.strip()) < MAX_PHRASE and "\n" not in text.strip() and not ending.strip()
    return GIVING_UP.is_in(ending) or not (is_finished(text) or is_one_phrase)


def commit(text: str, candidates: Iterable[Candidate[V]], *, cut_off: bool = False) -> Claim[V] | None:
    """None if no candidate is put forward as an answer."""
    standing = None
    for claim in _claims(text, candidates):
        if standing and standing.firmness is claim.firmness and claim.firmness.is_tentative:
            standing = _joined(standing, claim)
        elif not standing or _replaces(text, claim, standing):
            standing = claim
    if standing and _is_void(text, standing, cut_off=cut_off):
        return replace(standing, values=())
    return standing


def as_one_text(claim: Claim[str] | None) -> str | None:
    """For maths, where the sides of a hedge are joined by "or", since they may list solutions."""
    if not claim or None in claim.values:
        return None
    return OR.join(dict.fromkeys(filter(None, claim.values))) or None
