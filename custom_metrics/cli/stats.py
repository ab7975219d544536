"""Standard errors and 95% intervals. The problem is always the unit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    n: int


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _squares(values: Sequence[float]) -> float:
    centre = mean(values)
    return sum((value - centre) ** 2 for value in values)


def standard_error(groups: Sequence[Sequence[float]]) -> float | None:
    """As lm-eval reports it: for several tasks, from the variance within each."""
    if any(len(group) < 2 for group in groups):
        return None
    total = sum(map(len, groups))
    return math.sqrt(sum(map(_squares, groups)) / (total - len(groups)) / total)


def _student(df: int) -> float:
    """Student's 97.5% point by its series in 1/df: within 3% at df = 2, and 0.1% from df = 5."""
    z = _Z
    terms = [(z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384]
    return z + sum(term / df ** (power + 1) for power, term in enumerate(terms))


def _padded(values: Sequence[float], padding: Sequence[float]) -> Estimate:
    """A t interval after adding made-up extremes.

    Without them, ten problems that all tie would give an interval of no width.
    """
    padded = [*values, *padding]
    centre, half = mean(padded), _student(len(padded) - 1) * math.sqrt(_squares(padded)) / len(padded)
    observed = mean(values)
    low, high = max(min(padding), centre - half), min(max(padding), centre + half)
    return Estimate(observed, min(low, observed), max(high, observed), len(values))


def score_interval(scores: Sequence[float]) -> Estimate:
    """Adds two problems right and two wrong, after Agresti and Coull."""
    return _padded(scores, (0, 0, 1, 1))


def paired_interval(differences: Sequence[float]) -> Estimate:
    """Adds one win and one loss, after Bonett and Price."""
    return _padded(differences, (-1, 1))
