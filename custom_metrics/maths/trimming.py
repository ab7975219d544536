"""Take off what surrounds a value without changing it: units, labels and side remarks."""

import re

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.limits import Unreadable
from custom_metrics.maths.structure import RELATIONS, enclosed, split
from custom_metrics.maths.tokens import Letter, Number, Tokens, Word, joined, spelling, words_in
from custom_metrics.vocabulary import MAYBE, NOT, WRONG

_CURRENCIES = frozenset(map(Word, ["dollar", "euro", "currency", "rs", "usd", "inr"]))
_LEAD_INS = frozenset(["=", "≈", *map(Word, words.FILLERS)])
_SAYS_EQUAL = (Word("is"), Word("are"), Word("equals"))
_ABOUT = frozenset(map(Word, ["approximately", "approx", "about", "roughly"]))
_ASIDES = frozenset(["≈", "=", "or", *_ABOUT])
_UNIT_MARKS = frozenset(["/", "*", "^", "{", "}", "(", ")", ".", "-", "°", r"\frac"])
_TEMPERATURES: tuple[Tokens, ...] = (["°", Letter("C")], ["°", Letter("F")])
_VARIABLES = r"(?:[^\W\d] (?:, )?)+"
_DOMAIN = r"\\in [ℝℤℕℚℂRZN](?: [\^_] [+*])?"
_PROSE = rf"(?:[a-z]{{2,}}|[^\W\d])(?: (?!and\b|or\b|odd\b|even\b|{NOT | WRONG | MAYBE})(?:[a-z]{{2,}}|[^\W\d]))*"
# These say what a letter ranges over, which the value alone already implies.
_REMARK = re.compile(
    rf"(?:for (?:all|any|every|some)|\\forall|where|for|with) {_VARIABLES}{_DOMAIN}"
    rf"|(?:for (?:all|any|every)|\\forall) (?:[a-z]{{2,}} )*{_VARIABLES}[<>≤≥≠] (?:- )?\d+|\\forall [^\W\d]"
    rf"|(?:for (?:all|any|every|some)|where) {_PROSE}|, {_VARIABLES}{_DOMAIN}|\( {_VARIABLES}{_DOMAIN} \)"
)
_REMARK_STARTS = frozenset([Word("for"), Word("where"), Word("with"), r"\forall", r"\in"])
_NAME = re.compile(
    r"(?:(?:m )?\\angle |\\triangle )?"
    r"(?:[^\W\d]|[A-Z](?: [A-Z])+|[a-z]{2,}(?: [a-zA-Z]+)*|\[ [A-Za-z ]+ \]|\| [A-Za-z ]+ \|)"
    r"(?: _ (?:\S+|\{ [^{}]+ \}))?(?: '| \^ \{ - 1 \})*(?: \( (?:- )?[\w.]+(?: ,? ?\w+)* \))?"
)


def without_remarks(tokens: Tokens) -> Tokens:
    """Drop "for all x" and ", k ∈ ℤ" beside a value."""
    if _REMARK_STARTS.isdisjoint(tokens):
        return tokens
    opening = _REMARK.match(joined(tokens[:24])) if tokens[0] != "," else None
    if opening:
        size = len(opening[0].split())
        if tokens[size : size + 1] in ([","], [":"]):
            tokens = tokens[size + 1 :]
    kept, at = tokens[:1], 1
    while at < len(tokens):
        remark = None
        if tokens[at] in _REMARK_STARTS or tokens[at] in (",", "("):
            remark = _REMARK.match(joined(tokens[at : at + 24]))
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
    while len(tokens) > 1 and tokens[0] in _LEAD_INS:
        tokens = tokens[1:]
    return tokens


def with_equals_sign(tokens: Tokens) -> Tokens:
    """Read "the area is 5" and "area: 5" as "area = 5", and "the root is x = 5" as "x = 5"."""
    is_sentence = bool(tokens) and isinstance(tokens[0], Word)
    for at, token in enumerate(tokens):
        rest = tokens[at + 1 :]
        says_equal = token in _SAYS_EQUAL or (token == ":" and is_sentence)
        if at and says_equal and len(words_in(rest)) < len(rest):
            if split(rest, RELATIONS)[1] and is_plain(tokens[:at]):
                return rest
            return [*tokens[:at], "=", *rest]
        if token in RELATIONS or not (is_sentence or isinstance(token, Word | Letter)):
            break
    return tokens


def with_aside_joined(tokens: Tokens) -> Tokens:
    """Read "1/8 (about 0.125)" as "1/8 ≈ 0.125", and "4 (or 5)" as "4 or 5"."""
    if tokens[-1:] == [")"]:
        for at in range(1, len(tokens) - 3):
            if tokens[at] == "(" and tokens[at + 1] in _ASIDES and enclosed(tokens[at:]):
                tokens = tokens[:at] + tokens[at + 1 : -1]
                break
    for at in range(1, len(tokens) - 1):
        if tokens[at] in _ABOUT and not isinstance(tokens[at - 1], Word) and isinstance(tokens[at + 1], Number):
            if tokens[at - 1] in RELATIONS:
                return tokens
            start = at - 1 if tokens[at - 1] in ("or", ",") else at
            return [*tokens[:start], "≈", *tokens[at + 1 :]]
    return tokens


def is_plain(tokens: Tokens) -> bool:
    """Whether words only describe the answer, and neither doubt it nor bound it, as "at least" would."""
    said = words_in(tokens)
    describing = () if "at" in said else ("least", "most")  # the least number of moves
    return "or" not in tokens and all(word in describing for word in words.MEANINGFUL.intersection(said))


def is_name(tokens: Tokens) -> bool:
    """Whether the left of an equals sign only names the answer: x, a_n, f(x), AB, area, a : b."""
    text = spelling(tokens)
    return len(text) < 120 and is_plain(tokens) and all(map(_NAME.fullmatch, text.split(" : ")))


def sense_of(tokens: Tokens) -> str:
    if tokens[-2:] in _TEMPERATURES:
        return joined(tokens[-1:])
    return next((words.SENSES[word] for word in words_in(tokens) if word in words.SENSES), "")


def _unit_start(tokens: Tokens) -> int:
    for at, token in enumerate(tokens[1:], 1):
        if token == "%" or (isinstance(token, Word) and "_" not in tokens[max(0, at - 2) : at]):
            while at > 1 and tokens[at - 1] in ("(", "{", r"\frac"):
                at -= 1
            return at
    return len(tokens)


def _known_unit(tail: Tokens, currency: str) -> str:
    """Of what follows a number, the units that we know. Other words are passed over, unless they change the claim."""
    known, power = [currency], ""  # a power that waits for its unit, as in "square feet"
    for at, token in enumerate(tail):
        match token:
            case Word(word) if word in words.MEANINGFUL or word in words.SCALES:
                raise Unreadable
            case Word("squared" | "cubed" as word):
                known[-1] += words.POWERS[word]
            case Word(word) if word in words.POWERS:
                power = words.POWERS[word]
            case Number(digits) if "^" in tail[max(0, at - 3) : at]:
                known[-1] += digits
            case Word("in") if words_in(tail[at + 1 :]):  # "in total" holds no inches
                pass
            case Word(word) | ("%" | "°" as word):
                known.append(words.UNITS.get(word, "") + power)
                power = ""
            case Letter(symbol) if symbol in words.UNITS:
                known.append(words.UNITS[symbol] + power)
                power = ""
            case _ if token not in _UNIT_MARKS:
                raise Unreadable
    return " ".join(dict.fromkeys(unit for unit in known if unit and not unit.isdigit()))


def split_unit(tokens: Tokens, demands: Demands) -> tuple[Tokens, int, str]:
    """The number, the scale that a word such as "million" adds, and the unit if we know it.

    After "how many dozen eggs", "dozen" names the unit and changes no value.
    """
    currency = ""
    for sign in tokens[: min(2, len(tokens) - 1)]:
        if isinstance(sign, Word) and sign in _CURRENCIES:
            currency = words.UNITS.get(sign.text, "")
            tokens = [token for token in tokens if token != sign]
            break
    match tokens:
        case [Word("negative"), *rest]:
            tokens = ["-", *rest]
    if tokens[-2:] in _TEMPERATURES:
        return tokens[:-1], 1, ""
    start = _unit_start(tokens)
    number, tail = tokens[:start], tokens[start:]
    if tail and isinstance(tail[0], Word) and tail[0].text not in words.UNITS and tail[0].text in demands.counted:
        tail = tail[1:]
    match tail:
        case [Word("mod"), *_] | [_, Word("mod"), *_]:
            return number, 1, re.sub(r"[ (){}]", "", joined(tail))
        case [Word("squared" | "cubed"), *_]:
            raise Unreadable
        case [Word(scale), *rest] if scale in words.SCALES:
            return number, words.SCALES[scale], _known_unit(rest, currency)
    return number, 1, _known_unit(tail, currency)
