"""Find the answer inside a sentence, where a box or a gold holds one."""

import itertools
import re

from custom_metrics.maths import trimming, words
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.tokens import Number, Token, Tokens, Word, joined, text_of, words_in
from custom_metrics.vocabulary import BUT, IF, MAYBE, NOT, RULED_OUT, WAIT, WRONG, WordList

_OPPOSITE: dict[Token, Token] = {Word("yes"): Word("no"), Word("no"): Word("yes")}
_DOUBT = MAYBE | IF | BUT | WAIT | WordList("or")
_DENIAL = _DOUBT | NOT | WRONG | RULED_OUT | WordList("impossible")
_STATING = words.FILLERS | frozenset("is are was were be equals to of has have get".split())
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
    if tokens[1] not in (",", ".", Word("such")):
        return None
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], ""], strict=False):
        is_an_article = token == Word("no") and isinstance(before, Word) and after  # "there is no limit"
        if token == _OPPOSITE[tokens[0]] and not is_an_article:
            return None
    return tokens[:1]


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


def _only_leads_up(lead_in: Tokens, rest: Tokens, demands: Demands) -> bool:
    """Its last word says "equals", names a variable or is the problem's own. "It exceeds 5" does not say 5."""
    claim = [word for word in lead_in if text_of(word) not in ("is", "are", "be")]
    if len(lead_in) < 2 or not trimming.is_plain(claim) or trimming.sense_of(claim):
        return False
    if _LEADS_ELSEWHERE.search(joined(lead_in)):
        return False
    last = text_of(lead_in[-1])
    if last in _STATING:
        return True
    if rest[:1] in (["and"], ["or"], [","]) or not words.NARROWING.isdisjoint(words_in(lead_in)):
        return False
    return "=" in rest or f" {last[:4]}" in demands.words


def _without_frame(tokens: Tokens, demands: Demands) -> Tokens:
    """As in "There are 7 ways", "1 and 2 are the only solutions" or "7, attained at x = 1"."""
    lead_in = list(itertools.takewhile(lambda token: isinstance(token, Word), tokens))
    start = len(lead_in) if _only_leads_up(lead_in, tokens[len(lead_in) :], demands) else 0
    for at in range(start + 1, len(tokens)):
        if joined(tokens[at : at + 3]).startswith(_AFTERWORDS):
            afterword = joined(tokens[at:])
            goes_on = afterword.startswith(", which") and any(isinstance(token, Number) for token in tokens[at:])
            return tokens if goes_on or _DENIAL.is_in(afterword) else tokens[start:at]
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
    bare = _without_frame(_last_clause(tokens) if is_firm else tokens, demands)
    return bare if 0 < len(bare) < len(tokens) else None
