"""Other ways to put an answer that did not match as it stands: without its prose, or under other letters."""

import itertools
from collections.abc import Iterator

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.tokens import Letter, Number, Token, Tokens, Word, joined, text_of, words_in

Pair = tuple[Tokens, Tokens]  # the answer and the gold

# Letters that stand for any constant or any integer, if the problem does not use them.
_FREE = (frozenset("cCkKABabλ"), frozenset("knmlN"), frozenset("ts"))
_OPPOSITE: dict[Token, Token] = {Word("yes"): Word("no"), Word("no"): Word("yes")}
_DOUBT = frozenset("or maybe perhaps possibly unless if but wait".split())
_AFTERWORDS = ("are the only", "is the only", "are all the", ", attained", ", achieved", ", which")
_QUADRANTS = {
    spelling: str(number)
    for number, spellings in enumerate(["1 i first", "2 ii second", "3 iii third", "4 iv fourth"], 1)
    for spelling in spellings.split()
}


def _yes_or_no(answer: Tokens, gold: Tokens) -> Iterator[Pair]:
    """Either may go on with a reason, as in "No, none exists". A gold that adds a number wants the number."""
    if answer[0] not in _OPPOSITE or answer[0] != gold[0] or any(isinstance(token, Number) for token in gold):
        return
    # The "no" of "there is no limit" takes nothing back.
    turns = any(t == _OPPOSITE[answer[0]] and not isinstance(before, Word) for before, t in itertools.pairwise(answer))
    is_plain = all(tokens[1:2] in ([], [","], ["."], [Word("such")]) for tokens in (answer, gold))
    if is_plain and 1 in (len(answer), len(gold)) and _DOUBT.isdisjoint(map(text_of, answer)) and not turns:
        yield answer[:1], gold[:1]


def _quadrant(tokens: Tokens) -> Tokens:
    text = "".join(each for each in map(text_of, tokens) if each not in ("quadrant", "the", "in")).lower()
    return [Number(_QUADRANTS[text])] if text in _QUADRANTS else tokens


def without_prose(gold: Tokens) -> Tokens | None:
    """A gold such as "There are 7 ways", "1 and 2 are the only solutions" or "7, attained at x = 1"."""
    prose = words_in(list(itertools.takewhile(lambda token: isinstance(token, Word), gold)))
    claims = words.MEANINGFUL.intersection(prose) - {"is", "are", "be", *(() if "at" in prose else ("least", "most"))}
    start = len(prose) if len(prose) >= 2 and not claims else 0
    ends = (at for at in range(start + 1, len(gold)) if joined(gold[at : at + 3]).startswith(_AFTERWORDS))
    bare = gold[start : next(ends, None)]
    return bare if 0 < len(bare) < len(gold) else None


def _renamed(tokens: Tokens, names: dict[str, str]) -> Tokens:
    return [Letter(names.get(t.text, t.text)) if isinstance(t, Letter) else t for t in tokens]


def _under_other_letters(answer: Tokens, gold: Tokens, demands: Demands) -> Iterator[Pair]:
    match answer, gold:  # f(n) = 3n and f(x) = 3x
        case [f, "(", Letter(own), ")", "=", *_], [g, "(", Letter(other), ")", "=", *_] if f == g:
            if Letter(other) not in answer and Letter(own) not in gold:
                yield (answer := _renamed(answer, {own: other})), gold
    own_letters, gold_letters = ({t.text for t in tokens if isinstance(t, Letter)} for tokens in (answer, gold))
    extra, missing = sorted(own_letters - gold_letters), sorted(gold_letters - own_letters)
    if not 0 < len(extra) == len(missing) <= 2 or not demands.mentions(Topic.FAMILY):
        return
    for tokens in (answer, gold):  # a letter by itself, or before "=", is a name or a choice
        if len(set(tokens) - set("(){},.")) < 2 or (tokens[1:2] == ["="] and text_of(tokens[0]) in extra + missing):
            return
    if demands.notation.letters.isdisjoint(extra + missing):
        for order in itertools.permutations(missing):
            names = dict(zip(extra, order, strict=True))
            if all(any(set(pair) <= letters for letters in _FREE) for pair in names.items()):
                yield _renamed(answer, names), gold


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


def restatements(answer: Tokens, gold: Tokens, demands: Demands) -> Iterator[Pair]:
    if not answer or not gold:
        return
    yield from _yes_or_no(answer, gold)
    if demands.mentions(Topic.QUADRANT):
        yield _quadrant(answer), _quadrant(gold)
    if bare := without_prose(gold):
        yield answer, (gold := bare)
    if "'" in answer and "'" in gold:
        yield _without_arguments(answer, demands), _without_arguments(gold, demands)
    yield from _under_other_letters(answer, gold, demands)
