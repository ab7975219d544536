"""Read the words after a number as its unit and its label, so that 5 kJ is not 5 J, nor 5 pears 5 apples."""

import re
from collections import Counter
from typing import NamedTuple

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.tokens import Number, Token, Tokens, Word, joined, text_of, words_in
from custom_metrics.maths.values import Unreadable

ANY_LENGTH = "unit"  # as in "square units"

_CURRENCIES = frozenset(map(Word, ["dollar", "euro", "pound", "yen", "rs", "usd", "inr"]))
_MARKS = frozenset(["/", "*", "^", "{", "}", "(", ")", ".", "-", r"\frac"])
_COMPOUNDS = {"mph": "mi/h", "kph": "km/h", "cc": "cm cm cm", "Nm": "N m", "Hz": "/s"}
_SCALES_OF_HEAT = {"C": "celsius", "centigrade": "celsius", "F": "fahrenheit"}
_SAYS_NOTHING = words.FILLERS | frozenset("of in to at on by for with all each total unit units times".split())


class Quantity(NamedTuple):
    number: Tokens
    scale: int = 1  # that a word such as "million" adds
    unit: str = ""  # in one spelling, such as "kg m-3"
    label: frozenset[str] = frozenset()  # the other words, without their endings


def _is_degree(token: Token) -> bool:
    return token == "°" or words.UNITS.get(text_of(token)) == "°"


def _with_temperatures(tokens: Tokens) -> Tokens:
    """The tokens with each temperature as one unit: after a degree sign, C is no variable."""
    result: Tokens = []
    for token in tokens:
        name = text_of(token) if result and _is_degree(result[-1]) else ""
        if name in _SCALES_OF_HEAT:
            result.append(Word(_SCALES_OF_HEAT[name]))
        elif words.UNITS.get(name) == "K":
            result[-1] = Word("K")
        else:
            result.append(token)
    return result


def _unit_start(tokens: Tokens) -> int:
    for at, token in enumerate(tokens[1:], 1):
        if token == "%" or (isinstance(token, Word) and "_" not in tokens[max(0, at - 2) : at]):
            while at > 1 and tokens[at - 1] in ("(", "{", r"\frac"):
                at -= 1
            return at
    return len(tokens)


def _stem(word: str) -> str:
    return re.sub(r"(?:ie|[ey])?s?$", "", word, count=1) or word


def _unit_and_label(tail: Tokens, currency: str) -> tuple[str, frozenset[str]]:
    """The unit and the other words after a number. Raises Unreadable for a word that changes the claim."""
    if words.MEANINGFUL_ABROAD.search(joined(tail)):
        raise Unreadable
    factors: list[tuple[str, int]] = []  # each unit with its power
    label = set()
    side = 1  # of the fraction bar: -1 after "per"
    next_power = 1  # as in "square feet"
    for at, token in enumerate(tail):
        text, before = text_of(token), tail[max(0, at - 3) : at]
        is_exponent = isinstance(token, Number) and text.isdigit() and "^" in before
        starts_denominator = text == "{" and before[-1:] == ["}"]
        if text in words.MEANINGFUL or text in words.SCALES:
            raise Unreadable
        if is_exponent or text in ("squared", "cubed"):
            exponent = int(text) if is_exponent else int(words.POWERS[text])
            if before[-1:] == ["-"]:
                exponent = -exponent
            if factors:
                name, power = factors.pop()
                factors.append((name, power * exponent))
        elif text in words.POWERS:
            next_power = int(words.POWERS[text])
        elif text in ("/", "per") or starts_denominator:
            side = -1
        elif text == ")":
            side = 1
        elif text == "in" and words_in(tail[at + 1 :]) and tail[at + 1] not in ("/", "^", Word("per")):
            continue  # "in total" holds no inches
        elif text in ("unit", "units") and (next_power > 1 or "^" in tail[at + 1 : at + 2]):
            factors.append((ANY_LENGTH, next_power))
        elif text in words.UNITS:
            factors.append((words.UNITS[text], side * next_power))
            next_power = 1
        elif isinstance(token, Word):
            changes_a_unit = joined(tail[at + 1 : at + 2]) in words.UNITS.keys() - {"in"}
            if (side < 0 or changes_a_unit) and text not in _SAYS_NOTHING:  # dollars per egg, or light years
                factors.append((_stem(text), side))
            elif text not in _SAYS_NOTHING and text not in words.SENSES:
                label.add(_stem(text))
        elif token not in _MARKS:
            raise Unreadable
    if currency and (currency, 1) not in factors:
        factors.append((currency, 1))
    return _spelled(factors), frozenset(label)


def _spelled(factors: list[tuple[str, int]]) -> str:
    powers: Counter[str] = Counter()
    for name, power in factors:
        above, _, below = _COMPOUNDS.get(name, name).partition("/")
        for each in above.split():
            powers[each] += power
        if below:
            powers[below] -= power
    return " ".join(name if power == 1 else f"{name}{power}" for name, power in sorted(powers.items()))


def quantity_in(tokens: Tokens, demands: Demands) -> Quantity:
    """A value, and the unit and label after it. After "how many dozen eggs", "dozen" changes no value."""
    currency = ""
    for sign in tokens[: min(2, len(tokens) - 1)]:
        if isinstance(sign, Word) and sign in _CURRENCIES:
            currency = words.UNITS[sign.text]
            tokens = [token for token in tokens if token != sign]
            break
    match tokens:
        case [Word("negative"), *rest]:
            tokens = ["-", *rest]
    tokens = _with_temperatures(tokens)
    start = _unit_start(tokens)
    number, tail = tokens[:start], tokens[start:]
    scale = 1
    match tail:
        case [Word("mod"), *_] | [_, Word("mod"), *_]:
            return Quantity(number, unit=re.sub(r"[ (){}]", "", joined(tail)))
        case [Word("squared" | "cubed"), *_]:
            raise Unreadable
        case [Word(word), *rest] if word in words.SCALES:
            scale, tail = 1 if word in demands.counted else words.SCALES[word], rest
        case [Word(word), *rest] if word in words.MEANINGFUL and word in demands.counted:  # "how many more"
            tail = rest
    return Quantity(number, scale, *_unit_and_label(tail, currency))
