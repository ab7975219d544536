"""Take off what surrounds a value without changing it: units, labels and side remarks."""

import re

from custom_metrics.maths import words
from custom_metrics.maths.limits import Unreadable
from custom_metrics.maths.tokens import Tokens, is_letter, is_number, is_word, spelling

_CURRENCIES = ('"dollar', '"euro', '"currency')
_UNIT_MARKS = frozenset(["/", "*", "^", "{", "}", "(", ")", ".", "-", "°", r"\frac"])
_VARIABLES = r"(?:[^\W\d] (?:, )?)+"
_DOMAIN = r"\\in [ℝℤℕℚℂRZN](?: [\^_] [+*])?"
_PROSE = r"(?:[a-z]{2,}|[^\W\d])(?: (?!and\b|or\b|not\b|odd\b|even\b)(?:[a-z]{2,}|[^\W\d]))*"
# These say what a letter ranges over, which the value alone already implies.
_REMARK = re.compile(
    rf"(?:for (?:all|any|every|some)|\\forall|where|for|with) {_VARIABLES}{_DOMAIN}"
    rf"|(?:for (?:all|any|every)|\\forall) (?:[a-z]{{2,}} )*{_VARIABLES}[<>≤≥≠] (?:- )?\d+|\\forall [^\W\d]"
    rf"|(?:for (?:all|any|every|some)|where) {_PROSE}|, {_VARIABLES}{_DOMAIN}|\( {_VARIABLES}{_DOMAIN} \)"
)
_REMARK_STARTS = frozenset(['"for', '"where', '"with', r"\forall", r"\in"])
_NAME = re.compile(
    r"(?:(?:m )?\\angle |\\triangle )?"
    r"(?:[^\W\d]|[A-Z](?: [A-Z])+|[a-z]{2,}(?: [a-zA-Z]+)*|\[ [A-Za-z ]+ \]|\| [A-Za-z ]+ \|)"
    r"(?: _ (?:\S+|\{ [^{}]+ \}))?(?: '| \^ \{ - 1 \})*(?: \( (?:- )?[\w.]+(?: ,? ?\w+)* \))?"
)


def without_remarks(tokens: Tokens) -> Tokens:
    """Drop "for all x" and ", k ∈ ℤ" beside a value."""
    if _REMARK_STARTS.isdisjoint(tokens):
        return tokens
    opening = _REMARK.match(" ".join(tokens[:24]).replace('"', "")) if tokens[0] != "," else None
    if opening and tokens[(size := len(opening[0].split())) : size + 1] in ([","], [":"]):
        tokens = tokens[size + 1 :]
    kept, at = tokens[:1], 1
    while at < len(tokens):
        remark = None
        if tokens[at] in _REMARK_STARTS or tokens[at] in ",(":
            remark = _REMARK.match(" ".join(tokens[at : at + 24]).replace('"', ""))
        end = at + len(remark[0].split()) if remark else at
        if remark and tokens[end : end + 1] in ([], [","], ["and"], ["or"], [";"], [r"\}"]):
            at = end
        else:
            kept.append(tokens[at])
            at += 1
    return kept


def without_lead_in(tokens: Tokens) -> Tokens:
    """Drop "about" and the like, and the steps before an arrow."""
    if "⇒" in tokens[:-1]:
        tokens = tokens[len(tokens) - tokens[::-1].index("⇒") :]
    while len(tokens) > 1 and (tokens[0] in ("=", "≈") or (is_word(tokens[0]) and tokens[0][1:] in words.FILLERS)):
        tokens = tokens[1:]
    return tokens


def with_equals_sign(tokens: Tokens) -> Tokens:
    """Read "the area is 5" and "area: 5" as "area = 5"."""
    for at, token in enumerate(tokens):
        says_equal = token in ('"is', '"are', '"equals') or (token == ":" and is_word(tokens[0]))
        if at and says_equal and not all(map(is_word, tokens[at + 1 :])):
            return [*tokens[:at], "=", *tokens[at + 1 :]]
        if not (is_word(token) or is_letter(token)):
            break
    return tokens


def is_name(tokens: Tokens) -> bool:
    """Whether the left of an equals sign only names the answer: x, a_n, f(x), AB, area, a : b."""
    text = spelling(tokens)
    is_plain = words.MEANINGFUL.isdisjoint(re.sub("^(?:least|most) ", "", text).split())
    return len(text) < 120 and is_plain and all(map(_NAME.fullmatch, text.split(" : ")))


def sense_of(tokens: Tokens) -> str:
    return next((words.SENSES[token[1:]] for token in tokens if is_word(token) and token[1:] in words.SENSES), "")


def split_unit(tokens: Tokens) -> tuple[Tokens, int, str]:
    """The number, the scale that a word such as "million" adds, and the unit if we know it."""
    currency = [token for token in tokens[:2] if token in _CURRENCIES][:1]
    if currency and len(tokens) > 1 + tokens.index(currency[0]):
        tokens = [token for token in tokens if token != currency[0]]
    if tokens[:1] == ['"negative']:
        tokens = ["-", *tokens[1:]]
    start = next(
        (
            at
            for at, t in enumerate(tokens)
            if at and (t == "%" or (is_word(t) and "_" not in tokens[max(0, at - 2) : at]))
        ),
        len(tokens),
    )
    if tokens[-2:] in (["°", "C"], ["°", "F"]):
        return tokens[:-1], 1, ""
    while start < len(tokens) and start > 1 and tokens[start - 1] in ("(", "{", r"\frac"):
        start -= 1
    number, tail = tokens[:start], tokens[start:]
    if '"mod' in tail[:2]:
        return number, 1, "".join(t for t in tail if t not in "(){}")
    scale, known, power = 1, [words.UNITS.get(c[1:], "") for c in currency], ""
    for at, token in enumerate(tail):
        word = token.lstrip('"')
        if word in words.SCALES and not at:
            scale = words.SCALES[word]
        elif word in words.MEANINGFUL or word in words.SCALES or (word in ("squared", "cubed") and not at):
            raise Unreadable
        elif word in words.POWERS or (is_number(token) and "^" in tail[max(0, at - 3) : at]):
            power = words.POWERS.get(word, token)
        elif word in words.UNITS and not (word == "in" and any(map(is_word, tail[at + 1 :]))):
            known.append(words.UNITS[word])
        elif not (is_word(token) or token in _UNIT_MARKS):
            raise Unreadable
    unit = " ".join(dict.fromkeys(filter(None, known)))
    return number, scale, unit and unit + power
