"""Group equal answers, without comparing every two."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from fractions import Fraction

from custom_metrics.maths import exact, proof, regions
from custom_metrics.maths.compare import compare
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.parse import Parser
from custom_metrics.maths.prose import without_ranges
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.values import (
    MAX_WORK,
    Budget,
    Clock,
    Contradiction,
    Many,
    Named,
    Numeral,
    Ordered,
    PastLimit,
    Ratio,
    Region,
    Relation,
    Scalar,
    Unread,
    Unreadable,
    Value,
    Words,
    scalars_in,
)

MAX_RIVALS = 8  # with one mark, that an answer is compared with

_SCALES = {"%": 0.01, "°": math.pi / 180}


def _rounded(numbers: Iterable[complex]) -> Hashable:
    return frozenset(f"{number.real + 0:.12g} {number.imag + 0:.12g}" for number in numbers)


def _marks(value: Value, budget: Budget) -> Iterator[Hashable]:
    """Cheap signs of a value: equal values share at least one, and others seldom do."""
    match value:
        case Named(_, Scalar(right), left) if left is not None:
            yield from _marks(Relation((left, right), ("=",)), budget)
        case Relation((left, right), _):  # the same for every multiple of the equation
            first, second = (proof.estimate(exact.difference(left, right), budget, turn) for turn in (0, 1))
            yield "relation", _rounded([first / second if second else 0])
    match value:
        case Named(_, inner):
            yield from _marks(inner, budget)
        case Relation() | Region() | Ordered() if region := regions.as_region(value, budget):
            yield _rounded(proof.estimate(end, budget) for span in region.spans for end in span[:2])
        case Ratio(parts, clock):
            yield _rounded(
                proof.estimate(part, budget) / (proof.estimate(parts[-1], budget) or 1) for part in parts[:-1]
            )
            yield from _marks(clock, budget) if clock else ()
        case Clock(seconds):
            yield "clock", seconds % (12 * 3600)
        case Numeral(digits):
            yield _rounded([int(digits)]) if digits.isdecimal() and len(digits) < 99 else digits.lower()
        case Words(text) | Unread(text):
            yield text.replace(" ", "").lower()
        case Many(()):
            yield "empty"
        case _:
            numbers = [(proof.estimate(each.expr, budget), each.unit) for each in scalars_in(value)]
            yield _rounded(number for number, _ in numbers)
            yield _rounded(number * _SCALES.get(unit, 1) for number, unit in numbers)
            if isinstance(value, Scalar):
                yield value.text.strip("() ").replace(" ", "").lower()


def marks_of(text: str, demands: Demands, budget: Budget) -> set[Hashable]:
    try:
        tokens, _ = without_ranges(tokenize(text, demands), demands)
        return set(_marks(Parser(demands, budget, Fraction(10)).parse(tokens), budget))
    except (Unreadable, PastLimit, Contradiction, OverflowError):
        return {text}


def leaders_of(answers: Iterable[str], problem: str) -> dict[str, str]:
    """For each answer, the first of those equal to it."""
    leaders: dict[str, str] = {}
    marked: dict[Hashable, list[str]] = defaultdict(list)
    demands = Demands(problem)
    # Sorted, because equality by value is not transitive (40, 40% and 0.4).
    for answer in sorted(set(answers)):
        marks = marks_of(answer, demands, Budget())
        rivals = sorted({rival for mark in marks for rival in marked[mark][:MAX_RIVALS]})
        leaders[answer] = next((rival for rival in rivals if compare(answer, rival, problem).correct), answer)
        for mark in marks if leaders[answer] == answer else ():
            marked[mark].append(answer)
    return leaders


def equals_among(answer: str, others: Mapping[str, str]) -> list[str]:
    """The keys of those that equal `answer`. One budget serves for all."""
    demands, budget = Demands(""), Budget(MAX_WORK // 4)
    marks = marks_of(answer, demands, budget)
    alike = [key for key, text in others.items() if marks & marks_of(text, demands, budget)]
    return [key for key in alike[:2] if compare(answer, others[key], "").correct]
