"""What the words round a candidate say of it: a denial, a doubt, a change of mind.

Each pattern is matched against the text as `prose` gives it.
"""

import re
from functools import lru_cache

from custom_metrics.english import (
    ANOTHER,
    BUT,
    CHECKING,
    DISBELIEF,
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
    SLIP,
    STANDING_BY,
    THEREFORE,
    WAIT,
    WRONG,
    WordList,
)

MAX_BEFORE = 160  # characters before a candidate that bear on it, and between the two sides of a hedge
MAX_DENIAL = 60  # of those, in which it may be denied
MAX_AFTER = 300  # characters after a candidate in which it may be taken back
MAX_BETWEEN = 2_000  # characters before a later candidate that may show a change of mind
MAX_ENDING = 6_000  # characters, from the end, in which an answer outside a box is read

_DISPLAY = re.compile(r"\s{0,8}(?:\\[\[\]]|\$\$)\s{0,8}")
_MARKUP = re.compile(r"\\(?:text\w*|boxed|mbox|q?quad|displaystyle|[,;! ()])|[$*`{}\r\t]")
_SENTENCE_END = re.compile(r"[.!?] |\n")
_TURN = re.compile(
    rf"(?<!anything ){THEREFORE | BUT}|\bif (?:forced|(?:i|we) (?:had|have|must))\b"  # "if I must choose"
)

_A_SLIP = rf"(?:an?|my)[ ](?:\w+[ ])?{SLIP}(?:[ ]of[ ]the[ ]pen|(?![ ]of))"  # but not "an error of 2%"
_WRONG = rf"(?:(?:also|just|only|the|an?|a[ ]common|\w+ly)[ ])?(?:{WRONG}|{_A_SLIP})"
_DENIED_BEFORE = re.compile(
    rf"""(?:{NOT}|\\neq?|≠)(?:\ possibly|\ going\ to)?(?:\ be|\ equal(?:\ to)?|\ option)?\ ?$   # it is not 4
    | (?:\bis\ not|{OTHER_THAN})\ (?:option\ |[a-z]\ ?=\ ?)?$           # 3 rather than x = 4
    | (?:{NOT}\ (?:think|believe|say|sure)\b|{DISBELIEF})         # I don't think the answer is 4
      (?:(?!\b(?:and|otherwise)\b)[^,;:])*$
    | {WRONG}(?:\ answer\ (?:is|would\ be))?\ $                         # a wrong answer is 4
    | \b(?:an?|my)\ (?:(?!percent|relative|absolute|standard)\w+\ )?{SLIP}
      \ (?:is|was|gives|gave|would\ \w+)(?:\ to\ \w+)?\ $             # a common slip is to write 4
    | \b(?:careless|hasty|naive)\ \w+\ (?:would\ |might\ )?\w+\ $
    | \b(?:mistakenly|wrongly|erroneously|by\ mistake,?\ (?:i|we))\ (?!is|are)\w+\ $""",
    re.VERBOSE,
)
_DENIED_AFTER = re.compile(
    rf"""\ ?\?(?!\ yes\b)                                               # is it 4?
    | [ ,:–—)-]*(?:is|are|was|would\ be|seems)\ (?:{_WRONG}|(?:also\ |\w+ly\ )?(?:not\ the|impossible)\b)
    | \ (?:isn't|can(?:no|')t\ be)\ (?:right|correct|the\ answer)
    | \ (?:by\ mistake|in\ error)\b
    | \ ?[,:–—()-][ ,:–—)-]*{_WRONG}(?!\ answers)                       # B - incorrect""",
    re.VERBOSE,
)
QUOTED = re.compile(rf"{HEARSAY}(?: that)?(?: the)?(?: \w+)?(?: answer| option)? $")  # your note says the answer is A
OF_ANOTHER = re.compile(rf"(?:{ANOTHER}(?:[ -]best)?|\banother(?: \w+)?|\bwhy this) $")  # the second best answer is A
SUPPOSED = re.compile(rf"{IF | MAYBE}|(?:{MIGHT}|\bwould) (?:think|assume|guess|argue)\b|{MIGHT} be $")
_IF_AFTER = re.compile(rf"[ ,)]*(?:only )?(?:{IF}|were\b)(?! (?:i|we) (?:had|have|must)\b)")
_GIVES_A_REASON = re.compile(r"\b(?:since|because|given|based)\b")
_AGAINST = NOT | WRONG | RULED_OUT | IF | MAYBE | HEARSAY
_AGAINST |= WordList("no, none, might, may, could be, could also, consider, check, look at")

_DOUBT = rf"(?:{MAYBE | PROBABLY}|else|even|also),? "
_IT_IS = rf"(?:it|the answer)(?:'s| is| {MIGHT}(?: also)? be) "
_COULD_BE = rf"(?:it|the answer) {MIGHT}(?: also)? be "
_NAMING = r"(?:the )?(?:option |correct |\\?[a-z]+(?:_\w+)?(?:\(\w\))? ?= ?)?"
_OR = re.compile(  # 3, or maybe 4
    rf"([^.]*?)[ ,(]*(?:\. )?\bor,? (?:{_DOUBT}|depending [^,]*, )?(?:{_IT_IS})?{_NAMING}"
)
_OR_UNSAID = re.compile(  # 3 (maybe 4); 3. It could also be 4
    rf"[ ,(]*{MAYBE | PROBABLY},? |(?:[^.]*\. (?:{_DOUBT}{_IT_IS}|{_COULD_BE})|,? ?(?:but|(?:al)?though) {_COULD_BE})"
    + _NAMING
)
_OPEN_BEFORE = re.compile(
    rf"{IF | MAYBE | MIGHT}|\b(?:versus|vs|depending|another|possibility|equally|unsure|not sure)\b"
    r"|(?:^|[,.(\n]) ?or\b(?! rather)|\b(?:or|also)\b(?! rather)[:,]?(?: \w+){0,2}[ :=]*$"
    r"|\b(?:option|case|guess|candidate|interpretation|reading|answer) (?:\d|[b-e]):"
)
_OPEN_AFTER = re.compile(
    rf"\A[ ,]*(?:{IF}|is (?:also|equally|just as))|\b(?:unsure|not sure|(?:know|tell|say|decide|clear) which"
    r"|can(?:no|')t decide|either|one of (?:these|them|the two))\b"
)
_SETTLES = re.compile(rf"{THEREFORE}|final answer|correct answer")

# "No" and "actually" change a mind only as an interjection: "No, …", but not "no other option".
INTERJECTION = rf"(?:{WAIT}|\bno)[,:.!…—– -]{{0,4}}[,:.!…—–-] ?|{WAIT} "
_IS_WRONG = rf"(?:(?:that|this|my|the)(?: last)? (?:answer|box|value)|that|this|which)(?:'s| is| was) {_WRONG}"
_RETRACTION = re.compile(
    # Straight after the answer; or later as an outburst, but not the verdict in "iron: no, that is wrong".
    rf"\A[ .!,(—\n-]*(?:{RETRACTING}|{BUT},? {_IS_WRONG}|{_IS_WRONG}(?=[.!;:\n]|$|,? (?:because|since|as|so) ))"
    rf"|(?<![?:] )(?<![a-z] - )(?:{INTERJECTION})(?:{RETRACTING}|{_IS_WRONG})"
)
_STANDS_BY = re.compile(rf" (?:earlier|before|at first)\b[^\n]*{STANDING_BY}|[^\n]*{BUT}[^.\n]*{STANDING_BY}")
_REOPENING = re.compile(rf"\b(?:wait|hmm)[,.!:…]|\b(?:let me|let's|let us|i should|i need to) (?:\w+[ -])?{CHECKING}")
_MID_SENTENCE = re.compile(r"[a-z,:=+(-](?<!\byes)$")
_REVIEW = re.compile(rf"(?:\b(?P<letter>[a-z])\)? is|\b(?:others|options|rest) are) {WRONG}")  # "option C is wrong"
_CHANGE_OF_MIND = re.compile(rf"{WAIT | RETHINKING | CHECKING}|\bno[,.:!]")


@lru_cache(maxsize=8)  # several rules read the same words
def prose(text: str) -> str:
    """The text in lower case and without markup, so that bold, LaTeX, spacing and line ends decide nothing."""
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


def leaves_both_open(between: str, after: str) -> bool:
    """Whether a second box is offered beside the first, and not in its place."""
    if len(between) > MAX_BETWEEN or takes_back(words_after(between, 0)):
        return False
    if changes_mind(between, None):
        lead_in = clause_before(between, len(between)).removeprefix("if we ")  # "Wait. If we recount"
    else:
        lead_in = _SETTLES.split(prose(between[-MAX_BEFORE:]))[-1]
    return bool(_OPEN_BEFORE.search(lead_in) or _OPEN_AFTER.search(after))


def changes_mind(between: str, held: object) -> bool:
    """Whether the text gives up the answer that was held. To call another option wrong does not."""

    def unless_of_another(review: re.Match[str]) -> str:
        return review[0] if review["letter"] and review["letter"].upper() == held else ""

    return bool(_CHANGE_OF_MIND.search(_REVIEW.sub(unless_of_another, between[-MAX_BETWEEN:].lower())))


def takes_back(after: str) -> bool:
    """Whether the text retracts the answer. "I made a mistake earlier, but this is now right" does not."""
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
