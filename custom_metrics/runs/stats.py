"""Standard errors and 95% intervals. The problem is always the unit."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple


class Estimate(NamedTuple):
    mean: float
    low: float | None  # None where one problem gives no interval
    high: float | None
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


@cache
def student(df: int) -> float:
    """Student's 97.5% point."""
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


def _padded(values: Sequence[float], padding: Sequence[float]) -> Estimate:
    """A t interval after adding made-up extremes.

    Without them, ten problems that all tie would give an interval of no width.
    """
    padded = [*values, *padding]
    centre, half = mean(padded), student(len(padded) - 1) * math.sqrt(_squares(padded)) / len(padded)
    observed = mean(values)
    low, high = max(min(padding), centre - half), min(max(padding), centre + half)
    return Estimate(observed, min(low, observed), max(high, observed), len(values))


def score_interval(scores: Sequence[float]) -> Estimate:
    """Adds two problems right and two wrong, after Agresti and Coull."""
    return _padded(scores, (0, 0, 1, 1))


def paired_interval(differences: Sequence[float]) -> Estimate:
    """Adds one win and one loss, after Bonett and Price."""
    return _padded(differences, (-1, 1))


def plain_interval(values: Sequence[float]) -> Estimate:
    """For counts, such as tokens, which have no extremes to add."""
    centre, error = mean(values), standard_error([values])
    if error is None:
        return Estimate(centre, None, None, 1)
    half = student(len(values) - 1) * error
    return Estimate(centre, centre - half, centre + half, len(values))


def ratio_interval(pairs: Sequence[Sequence[float]]) -> Estimate | None:
    """For a ratio of sums, from each problem's pull on it. None if every bottom is 0."""
    if not (pairs := [pair for pair in pairs if pair[1]]):
        return None
    top, bottom = map(mean, zip(*pairs, strict=True))
    return score_interval([(top + above - top / bottom * below) / bottom for above, below in pairs])
