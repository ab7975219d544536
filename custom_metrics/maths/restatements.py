"""Other ways to put an answer that did not match as it stands: without its prose, or with another argument."""

import itertools
import re
from collections.abc import Iterator

from custom_metrics.maths import trimming
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.tokens import Letter, Number, Token, Tokens, Word, joined, text_of
from custom_metrics.vocabulary import BUT, IF, MAYBE, WAIT, WordList

Spellings = tuple[Tokens, Tokens]  # the answer and the gold

_OPPOSITE: dict[Token, Token] = {Word("yes"): Word("no"), Word("no"): Word("yes")}
_DOUBT = MAYBE | IF | BUT | WAIT | WordList("or")
_DERIVED = re.compile(r"(?:multiple|factor|divisor|power|square|cube)s? of$")  # "multiples of 6" is not 6
_AFTERWORDS = ("are the only", "is the only", "are all the", ", attained", ", achieved", ", which")
_QUADRANTS = {
    spelling: str(number)
    for number, spellings in enumerate(["1 i first", "2 ii second", "3 iii third", "4 iv fourth"], 1)
    for spelling in spellings.split()
}


def _yes_or_no(answer: Tokens, gold: Tokens) -> Iterator[Spellings]:
    """Either may go on with a reason, as in "No, none exists". A gold that adds a number wants the number."""
    if answer[0] not in _OPPOSITE or answer[0] != gold[0] or any(isinstance(token, Number) for token in gold):
        return
    # The "no" of "there is no limit" takes nothing back.
    turns = any(t == _OPPOSITE[answer[0]] and not isinstance(before, Word) for before, t in itertools.pairwise(answer))
    is_plain = all(tokens[1:2] in ([], [","], ["."], [Word("such")]) for tokens in (answer, gold))
    if is_plain and 1 in (len(answer), len(gold)) and not _DOUBT.is_in(joined(answer)) and not turns:
        yield answer[:1], gold[:1]


def _quadrant(tokens: Tokens) -> Tokens:
    text = "".join(each for each in map(text_of, tokens) if each not in ("quadrant", "the", "in")).lower()
    return [Number(_QUADRANTS[text])] if text in _QUADRANTS else tokens


def without_prose(gold: Tokens) -> Tokens | None:
    """A gold such as "There are 7 ways", "1 and 2 are the only solutions" or "7, attained at x = 1"."""
    prose = list(itertools.takewhile(lambda token: isinstance(token, Word), gold))
    claim = [word for word in prose if text_of(word) not in ("is", "are", "be")]
    is_lead_in = len(prose) >= 2 and trimming.is_plain(claim) and not _DERIVED.search(joined(prose))
    start = len(prose) if is_lead_in else 0
    ends = (at for at in range(start + 1, len(gold)) if joined(gold[at : at + 3]).startswith(_AFTERWORDS))
    bare = gold[start : next(ends, None)]
    return bare if 0 < len(bare) < len(gold) else None


def _with_same_argument(answer: Tokens, gold: Tokens) -> Tokens:
    """f(n) = 3n is f(x) = 3x."""
    match answer, gold:
        case [f, "(", Letter() as own, ")", "=", *_], [g, "(", Letter() as other, ")", "=", *_] if f == g:
            if other not in answer and own not in gold:
                return [other if token == own else token for token in answer]
    return answer


def _without_arguments(tokens: Tokens, demands: Demands) -> Tokens:
    """In a differential equation, x(t) is x."""
    derived = {token for token, after in itertools.pairwise(tokens) if after == "'"}
    kept: Tokens = []
    for token in tokens:
        kept.append(token)
        match kept[-4:]:
            case [name, "(", Letter(), ")"] if (
                name == "'" or name in derived or demands.notation.has(joined(kept[-4:]))
            ):
                del kept[-3:]
    return kept


def restatements(answer: Tokens, gold: Tokens, demands: Demands) -> Iterator[Spellings]:
    if not answer or not gold:
        return
    yield from _yes_or_no(answer, gold)
    if demands.mentions(Topic.QUADRANT):
        yield _quadrant(answer), _quadrant(gold)
    if bare := without_prose(gold):
        yield answer, (gold := bare)
    if "'" in answer and "'" in gold:
        yield _without_arguments(answer, demands), _without_arguments(gold, demands)
    yield _with_same_argument(answer, gold), gold
