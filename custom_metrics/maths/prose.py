"""Find the answer inside a sentence, where a box or a gold holds one."""

import itertools
import re

from custom_metrics.maths import trimming, words
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.tokens import Number, Token, Tokens, Word, joined, text_of, words_in
from custom_metrics.vocabulary import BUT, IF, MAYBE, WAIT, WordList

_OPPOSITE: dict[Token, Token] = {Word("yes"): Word("no"), Word("no"): Word("yes")}
_DOUBT = MAYBE | IF | BUT | WAIT | WordList("or")
_CONCLUDING = frozenset(map(Word, ["so", "thus", "therefore", "hence"]))
_REASONING = _CONCLUDING | {Word("since"), Word("because")}
_LEADS_ELSEWHERE = re.compile(r"\b(?:(?<!total )of|(?<!equal )to|by|from|with|after|before)$")  # "multiples of 6"
_AFTERWORDS = ("are the only", "is the only", "are all the", ", attained", ", achieved", ", which")
_QUADRANTS = {
    spelling: str(number)
    for number, spellings in enumerate(["1 i first", "2 ii second", "3 iii third", "4 iv fourth"], 1)
    for spelling in spellings.split()
}


def quadrant(tokens: Tokens) -> Tokens:
    text = "".join(each for each in map(text_of, tokens) if each not in ("quadrant", "the", "in")).lower()
    return [Number(_QUADRANTS[text])] if text in _QUADRANTS else tokens


def _yes_or_no(tokens: Tokens) -> Tokens | None:
    """It may go on with a reason, as in "No, none exists"."""
    # The "no" of "there is no limit" takes nothing back.
    turns = any(t == _OPPOSITE[tokens[0]] and not isinstance(before, Word) for before, t in itertools.pairwise(tokens))
    return tokens[:1] if tokens[1] in (",", ".", Word("such")) and not turns else None


def _named(tokens: Tokens, demands: Demands) -> Tokens | None:
    """Asked "Who has more?", "Raul has more stamps" says Raul. It must keep to the words of the problem."""
    question = re.search(r" who (?:\w+ )+\?", demands.words)
    name, *said = words_in(tokens)
    if not question or name in words.FILLERS or said[0] not in question[0].split():
        return None
    if all(f" {word} " in (question[0] if word in words.MEANINGFUL else demands.words) for word in said):
        return tokens[:1]
    return None


def _last_clause(tokens: Tokens) -> Tokens:
    """Of an argument, such as "Since a ≥ 1, b ≤ 13. Largest b = 13"."""
    if _REASONING.isdisjoint(tokens):
        return tokens
    for at in reversed(range(1, len(tokens) - 1)):
        if tokens[at] in _CONCLUDING or (tokens[at] == "." and isinstance(tokens[at + 1], Word)):
            return tokens[at + 1 :]
    return tokens


def _without_frame(tokens: Tokens) -> Tokens:
    """As in "There are 7 ways", "1 and 2 are the only solutions" or "7, attained at x = 1"."""
    lead_in = list(itertools.takewhile(lambda token: isinstance(token, Word), tokens))
    claim = [word for word in lead_in if text_of(word) not in ("is", "are", "be")]
    only_describes = trimming.is_plain(claim) and not trimming.sense_of(claim)
    start = len(lead_in) if len(lead_in) >= 2 and only_describes and not _LEADS_ELSEWHERE.search(joined(lead_in)) else 0
    for at in range(start + 1, len(tokens)):
        if joined(tokens[at : at + 3]).startswith(_AFTERWORDS):
            rest = tokens[at:]
            return tokens if _DOUBT.is_in(joined(rest)) or Word("not") in rest else tokens[start:at]
    return tokens[start:]


def core(tokens: Tokens, demands: Demands) -> Tokens | None:
    """None if there is no prose round the answer, or if it doubts or changes the answer."""
    said = words_in(tokens)
    if len(said) < 2:
        return None
    is_firm = not _DOUBT.is_in(joined(tokens))
    if tokens[0] in _OPPOSITE:
        return _yes_or_no(tokens) if is_firm else None
    if len(said) == len(tokens):
        return _named(tokens, demands)
    bare = _without_frame(_last_clause(tokens) if is_firm else tokens)
    return bare if 0 < len(bare) < len(tokens) else None
