"""Read a problem once: the options that it lists, the maths that it shows, and what it demands of an answer."""

import itertools
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

from custom_metrics.maths.tokens import GREEK
from custom_metrics.maths.words import NUMBERS
from custom_metrics.text import shorten

_AT_LINE_START = re.compile(r"^[ \t]*\(?([A-Z])[.)]", re.M)
_ANYWHERE = re.compile(
    r"""(?:\\(?:text|math)\w*\s?\{\s*)?                 # \textbf{(A)}
    (?: (?<![\w')])\(([A-Za-e])\)                       # (A) or (a), but not f(A)
      | (?<![^\s{$])([A-Z])[.):](?=[\s$\\}]) )          # A. or A) or A:
    (?:[\s\\]*\})?""",
    re.VERBOSE,
)
_INSTRUCTION = re.compile(r"  (?=[A-Z][a-z]+ [a-z])")  # "C. tin  Answer with a letter."
_FIRST_LETTERS = "AF"  # the ACT labels every second question F, G, H, J, K


class Listing(NamedTuple):
    stem: str  # the question before its options
    options: dict[str, str]  # the text of each, by its letter


def _letter_of(label: re.Match[str]) -> str:
    return label[label.lastindex or 0].upper()


def _last_run(labels: Iterable[re.Match[str]], least: int) -> list[re.Match[str]]:
    """The last run of at least so many labels in the order of the alphabet."""
    run: list[re.Match[str]] = []
    last_run = run
    for label in labels:
        step = _letter_of(run[-1]) + _letter_of(label) if run else None
        if step and (step in ascii_uppercase or (step == "HJ" and _letter_of(run[0]) == "F")):
            run.append(label)
            if len(run) >= least:
                last_run = run
        elif _letter_of(label) in _FIRST_LETTERS:
            run = [label]
    return last_run


def find_options(question: str, *, least: int) -> Listing:
    """Options on lines of their own or, failing that, side by side: `A. iron  B. neon  C. tin`."""
    on_lines = _last_run(_AT_LINE_START.finditer(question), least)
    labels = on_lines or _last_run(_ANYWHERE.finditer(question), least)
    is_prose = not on_lines and len(labels) == 2 and question[: labels[0].start()].rstrip(" ")[-1:].isalpha()
    if not labels or is_prose:  # "plant A. is tall and plant B. is short"
        return Listing(question, {})
    ends = [label.start() for label in labels[1:]] + [len(question)]
    options = {}
    for label, end in zip(labels, ends, strict=True):
        text = question[label.end() : end].strip().partition("\n")[0].strip()
        options[_letter_of(label)] = text if on_lines else _INSTRUCTION.split(text)[0].rstrip(",;? ")
    return Listing(question[: labels[0].start()], options)


# The maths that a problem shows: its formulas, its variables and the names that it gives.

MAX_FORMULAS = 16  # the longest are compared with an answer

DRAWING = re.compile(r"\[asy\].*?(?:\[/asy\]|$)", re.S)
_DISPLAY = re.compile(r"(?<!\\)\$\$?|\\[()\[\]]|\\(?:begin|end)\{(?:align|equation|eqnarray)\*?\}")
_PROSE = re.compile(r"(?<![\\\w])(?!(?:sqrt|sin|cos|tan|log|ln|pi)\b)[A-Za-z]{2,}\b|[?:]|\.(?!\d)|\n")
_LONE_LETTER = re.compile(r"(?<![A-Za-z'])(?![aAI] [a-z]{2})[A-Za-z](?![A-Za-z])")  # but not "a dog"
_APPLIED = re.compile(  # I(0), u_s(t) or \varphi(n)
    r"(?:\\([A-Za-z]+)|(?<![\\A-Za-z])([A-Za-z]))(?:_\{?\w{1,9}\}?)?(?:\\left)?\((?:[a-z]|\d+)(?:\\right)?\)"
)


def _squeezed(text: str) -> str:
    return re.sub(r"\\left|\\right|\\cdot|[\s{}*]", "", text.lower())


class Notation:
    """Each part is worked out when it is first needed, since most verdicts need none."""

    def __init__(self, problem: str) -> None:
        self.text = problem

    @cached_property
    def _pieces(self) -> list[str]:
        """Prose and maths in turn."""
        return _DISPLAY.split(DRAWING.sub("", self.text))

    @cached_property
    def formulas(self) -> list[str]:
        prose, maths = self._pieces[::2], self._pieces[1::2]
        in_prose = (run for piece in prose for run in _PROSE.split(piece) if re.search(r"\d", run))
        found = dict.fromkeys(text.strip(" \n,.?&") for text in (*maths, *in_prose))
        return sorted((text for text in found if len(text) > 1), key=len, reverse=True)[:MAX_FORMULAS]

    @cached_property
    def letters(self) -> set[str]:
        """The variables that the problem uses."""
        pieces = [re.sub(r"\\[A-Za-z]+", " ", piece) for piece in self._pieces]
        greek = [GREEK[name] for name in re.findall(r"\\([A-Za-z]+)", self.text) if name in GREEK]
        return {*greek, *_LONE_LETTER.findall(" ".join(pieces[::2])), *"".join(pieces[1::2])}

    @cached_property
    def functions(self) -> set[str]:
        """The letters that the problem applies to something."""
        return {letter or GREEK.get(command, command) for command, letter in _APPLIED.findall(self.text)}

    @cached_property
    def _compact(self) -> str:
        """Without spaces, and with a `$` after each word to show where a formula may start."""
        return _squeezed(re.sub(r"\b([A-Za-z]{3,}|of|is)\b(?![{(])", r"\1$", self.text))

    def has(self, piece: str) -> bool:
        return _squeezed(piece) in self._compact

    def names(self, expression: str) -> bool:
        """Whether the expression stands by itself, as in "find $a+b$"."""
        wanted = _squeezed(expression)
        if not wanted:
            return False
        sides = pairwise(f"${self._compact}$".split(wanted))
        return any(left.endswith(tuple("$([,")) and right.startswith(tuple("$.?,\\")) for left, right in sides)


# What its words demand of an answer.

MAX_PROBLEM = 6_000  # characters, from its start and its end

_WORD = re.compile(r"[a-z]+|\d+|[.,:;?!%()\n]")


def _phrases(listed: str) -> tuple[str, ...]:
    """As they stand in `Demands.words`. A star stands for any ending."""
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
    FAMILY = _phrases("antiderivative*, integra*, int, differential, all, solve, solution, solutions")
    FREE_CONSTANT = _phrases("general solution, arbitrary constant*, integration constant*, constant of integration")
    GRAMS = _phrases("gram, grams")
    LOGARITHM = _phrases("log*")
    MAGNITUDE = _phrases("modulus, magnitude*, absolute, length*, norm, distance*, determinant*")
    METRES = _phrases("meter, meters, metre, metres")
    PAIR = _phrases("system, simultaneous*, pair, ordered pairs, coordinates, point, points, vector*")
    PERCENT = _phrases("percent*, per cent, %")
    PERCENT_ASKED = _phrases(
        "what percent*, many percent*, nearest percent*, whole percent*, as a percent*, in percent*, "
        "is the percent*, find the percent*"
    )
    PRECISION = _phrases("decimal place*, significant")
    QUADRANT = _phrases("which quadrant*, what quadrant*, quadrant in which, quadrant where, quadrant that")
    RATIO = _phrases("ratio, ratios, odds, proportion*")
    SECONDS = _phrases("seconds")
    SEVERAL = _phrases("all, separated by, values, solutions, roots, numbers, integers")
    TIME = _phrases("time, clock*, a . m, p . m")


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
    """Only the question itself does, and not the story: "find all numbers with digits in increasing order"."""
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
