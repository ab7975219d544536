"""What a problem's words demand of an answer, such as an order or a form."""

import itertools
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property

from custom_metrics.maths.choices import Listing, find_options
from custom_metrics.maths.notation import Notation
from custom_metrics.maths.words import NUMBERS, extremes_in
from custom_metrics.text import shorten

MAX_PROBLEM = 6_000  # characters, from its start and its end

_WORD = re.compile(r"[a-z]+|\d+|[.,:;?!%()\n]")


def _phrases(listed: str) -> tuple[str, ...]:
    """The listed phrases as they would stand in `Demands.words`. A star stands for any ending."""
    return tuple(f" {phrase[:-1]}" if phrase.endswith("*") else f" {phrase} " for phrase in listed.split(", "))


def _has(words: str, phrases: Iterable[str]) -> bool:
    return any(map(words.__contains__, phrases))


class Order(Enum):
    """Of the members of a list."""

    ANY = auto()
    GIVEN = auto()  # "respectively"
    INCREASING = auto()
    DECREASING = auto()


class Form(Enum):
    FACTORED = auto()
    EXPANDED = auto()
    RATIONALISED = auto()
    CONVERTED = auto()  # simplified, or written in another notation
    ROUNDED = auto()


class Topic(Enum):
    """What a problem speaks of, which settles an answer that could be read in two ways."""

    ANGLE_UNIT = _phrases("degree*, radian*")
    AREA_OR_VOLUME = _phrases("area*, volume*")
    COPRIME = _phrases("gcd, relatively prime, coprime, greatest common, no common")
    FAMILY = _phrases("antiderivative*, integra*, int, differential, all, solve, solution, solutions")
    FREE_CONSTANT = _phrases("general solution, arbitrary constant*, integration constant*, constant of integration")
    GRAMS = _phrases("gram, grams")
    INTEGERS = _phrases("integer*, integral, whole, natural, rational, digit*, mathbb z, mathbb n")
    LOGARITHM = _phrases("log*")
    MAGNITUDE = _phrases("modulus, magnitude*, absolute, length*, norm, distance*, determinant*")
    METRES = _phrases("meter, meters, metre, metres")
    PAIR = _phrases("system, simultaneous*, pair, ordered pairs, coordinates, point, points, vector*")
    PERCENT = _phrases("percent*, per cent, %")
    PERCENT_ASKED = _phrases(
        "what percent*, many percent*, nearest percent*, whole percent*, as a percent*, in percent*, "
        "is the percent*, find the percent*"
    )
    POSITIVE = _phrases("a is positive, a positive and, a positive ., positive leading, positive integer*")
    PRECISION = _phrases("decimal place*, significant")
    QUADRANT = _phrases("which quadrant*, what quadrant*, quadrant in which, quadrant where, quadrant that")
    RATIO = _phrases("ratio, ratios, odds, proportion*")
    SECONDS = _phrases("seconds")
    SEVERAL = _phrases("all, separated by, values, solutions, roots, numbers, integers")
    TIME = _phrases("time, clock*, a . m, p . m")
    UNORDERED = _phrases("any order, roots, zeros")


_ORDERS = {
    Order.DECREASING: _phrases("decreasing order, descending order, greatest to, largest to, highest to"),
    Order.INCREASING: _phrases("increasing order, ascending order, least to, smallest to, lowest to"),
    Order.GIVEN: _phrases("respectively, that order, this order, alphabetical order, left to right, in order"),
}
_ARRANGING = frozenset("list write enter give arrange order sort put express state".split())
_ASKING = _phrases("?, find, compute, determine, listed")
_ASKS_FOR_ALL = _phrases("find all, determine all, what are all")

_FORMS = {
    Form.FACTORED: _phrases("factored form, factored completely, factorization of, factorisation of, fully factored"),
    Form.EXPANDED: _phrases("expanded form"),
    Form.RATIONALISED: _phrases("rationalize*, rationalise*, rational denominator"),
    Form.CONVERTED: _phrases("simplif*, convert*, rewrit*, reduc*, lowest terms, lowest form, simplest"),
    Form.ROUNDED: _phrases("nearest, rounded, rounding, decimal*, approximat*, estimate*, significant, calculator"),
}
# These demand a form only as a command: "please factor x² − 1", but not "the scale factor" or "a round table".
_COMMANDS = {"expand": Form.EXPANDED, "round": Form.ROUNDED}
_COMMANDS |= dict.fromkeys(["factor", "factorize", "factorise"], Form.FACTORED)
_BEFORE_COMMAND = frozenset([*".,:;?!()\n", *"please kindly now then and to you fully completely".split()])
_NOTATION = re.compile(  # "as a mixed number", "what fraction"
    r" (?:as|to|into|in) (?:an? )?(?:\w+ )?(?:decimal|fraction|percent|mixed|scientific|standard|radical|exponent)"
    r"| (?:what|which) (?:\w+ )?(?:decimal|fraction)"
)
_PAIR = re.compile(r"\( [a-z] , [a-z] \)| (?:find|determine|values of) [a-z] and [a-z] [.?]")
_TWO_QUESTIONS = re.compile(  # "find the sum and the product", "how many of each"
    r" (?:find|determine|compute|what|how) [^.?]{0,200}(?:\b(?:and|each|both|all) |\? \w[^?]{0,200}\?)"
)
_COUNTED = re.compile(r" (?:how many|how much|in(?= (?:thousand|million|billion)s )) (\w+?)s? ")
_BASE_NAMES = {"binary": 2, "ternary": 3, "octal": 8, "decimal": 10, "hexadecimal": 16}


class Demands:
    """Each field is worked out when it is first needed, since most verdicts need few of them."""

    def __init__(self, problem: str) -> None:
        self._text = shorten(problem, MAX_PROBLEM).strip()
        self.is_known = bool(self._text)

    @cached_property
    def words(self) -> str:
        """In lower case, with a space round each word and each mark."""
        return " ".join(["", *_WORD.findall(self._text.lower()), ". "])

    @cached_property
    def order(self) -> Order:
        return _order(self.words)

    @cached_property
    def forms(self) -> frozenset[Form]:
        return _forms(self.words)

    @cached_property
    def extremes(self) -> frozenset[str]:
        return extremes_in(self.words)

    @cached_property
    def _listing(self) -> Listing:
        return find_options(self._text, least=3)

    @property
    def options(self) -> dict[str, str]:
        """The content of each, if the problem lists three or more."""
        return self._listing.options

    @cached_property
    def notation(self) -> Notation:
        return Notation(self._listing.stem)

    @property
    def asks_for_tuple(self) -> bool:
        return self.mentions(Topic.PAIR) or bool(_PAIR.search(self.words))

    @cached_property
    def asks_for_several(self) -> bool:
        return bool(_TWO_QUESTIONS.search(self.words)) or self.mentions(Topic.UNORDERED)

    @cached_property
    def counted(self) -> list[str]:
        """What "how many" asks for, or the millions of "in millions"."""
        return [stem + ending for stem in _COUNTED.findall(self.words) for ending in ("", "s")]

    def mentions(self, topic: Topic) -> bool:
        return _has(self.words, topic.value)

    def implies_base(self, base: str) -> bool:
        """Whether digits without a subscript may be meant in this base."""
        if base == "10" or not self.is_known:
            return True
        named = re.findall(r" base (\w+)", self.words)
        bases = [str(NUMBERS.get(n, n)) for n in named if n.isdigit() or n in NUMBERS or len(n) == 1]
        bases += [str(number) for name, number in _BASE_NAMES.items() if name in self.words]
        if bases:
            return base in bases
        return "base" in self.words or self.notation.has(f"_{base}")


def _commands(words: str) -> Iterator[str]:
    """The words that stand where an imperative does."""
    return (
        word for before, word in itertools.pairwise([".", *words.strip(" ").split(" ")]) if before in _BEFORE_COMMAND
    )


def _demands_order(sentence: str, problem: str) -> bool:
    """Whether the question asks for an order. "Find all numbers with digits in increasing order" does not."""
    if " any order " in problem:
        return False
    if " answer" in sentence or not _ARRANGING.isdisjoint(_commands(sentence)):
        return True
    is_question = _has(sentence, _ASKING) or problem.rstrip(" .").endswith(sentence.strip(" ."))
    return is_question and not _has(problem, _ASKS_FOR_ALL)


def _order(words: str) -> Order:
    for order, phrases in _ORDERS.items():
        if _has(words, phrases):
            for sentence in re.split(r"(?<= [.?]) ", re.sub(" in order (?:to|for) ", " ", words)):
                if _has(f" {sentence} ", phrases) and _demands_order(f" {sentence} ", words):
                    return order
    return Order.ANY


def _forms(words: str) -> frozenset[Form]:
    forms = {form for form, phrases in _FORMS.items() if _has(words, phrases)}
    if _NOTATION.search(words):
        forms.add(Form.CONVERTED)
    if _has(words, _COMMANDS):
        forms.update(_COMMANDS[word] for word in _commands(words) if word in _COMMANDS)
    return frozenset(forms)
