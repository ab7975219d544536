"""Standard errors and 95% intervals. The problem is the unit, and so is a training seed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Table = Sequence[Sequence[float]]  # a row for each problem, with a value for each seed

_Z_975 = 1.96  # the normal distribution's 97.5% point
_ROUNDING = 1e-24  # a variance below this is what floats leave of 0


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


def student(df: float) -> float:
    """Student's 97.5% point."""
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


def _padded(values: Sequence[float], extremes: Sequence[float], weight: float) -> Estimate:
    """A t interval after adding made-up problems with extreme values, each of which counts as `weight` of a problem.

    Without them, ten problems that all tie would give an interval of no width.
    """
    size = len(values) + weight * len(extremes)
    centre = (sum(values) + weight * sum(extremes)) / size
    squares = sum((value - centre) ** 2 for value in values) + weight * sum((each - centre) ** 2 for each in extremes)
    half = student(size - 1) * math.sqrt(squares / size / (size - 1 + weight))
    observed = mean(values)
    low = max(min(extremes), centre - half)
    high = min(max(extremes), centre + half)
    return Estimate(observed, min(low, observed), max(high, observed), len(values))


def score_interval(scores: Sequence[float], rollouts: float = 1) -> Estimate:
    """A score's interval, with two made-up problems right and two wrong, after Agresti and Coull."""
    return _padded(scores, (0, 0, 1, 1), weight=1 / math.sqrt(rollouts))


def paired_interval(differences: Sequence[float], rollouts: float = 1) -> Estimate:
    """A difference's interval, after Bonett and Price. A made-up win and loss weigh as a typical square.

    Where problems move by 0.2, they weigh 0.04. Where some jump from never solved to always, they count in full,
    however many rollouts there are.
    """
    squares = sum(each**2 for each in differences)
    # A mean of the squares in which each weighs as itself, so that ties do not dilute it.
    typical_square = sum(each**4 for each in differences) / squares if squares else 0
    return _padded(differences, (-1, 1), weight=max(1 / rollouts, typical_square))


def plain_interval(values: Sequence[float]) -> Estimate:
    """For counts, such as tokens, which have no extremes to add."""
    centre, error = mean(values), standard_error([values])
    if error is None:
        return Estimate(centre, None, None, 1)
    half = student(len(values) - 1) * error
    return Estimate(centre, centre - half, centre + half, len(values))


def mean_of_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over tasks. Their problems are independent, so the distances to each limit add as squares."""
    if len(estimates) == 1:
        return estimates[0]
    centre = mean([each.mean for each in estimates])
    problems = sum(each.n for each in estimates)
    below, above = [], []
    for value, low, high, _ in estimates:
        if low is None or high is None:
            return Estimate(centre, None, None, problems)
        below.append(value - low)
        above.append(high - value)
    tasks = len(estimates)
    return Estimate(centre, centre - math.hypot(*below) / tasks, centre + math.hypot(*above) / tasks, problems)


class SeedSpread(NamedTuple):
    """Variances of one side's mean over its training seeds."""

    between: float  # as the seeds' own scores show it
    noise: float  # the part of that which an interval over problems already holds
    seeds: int


def _noise(table: Table) -> float:
    """How much the mean over seeds would vary if the seeds were equally good, and only their rollouts differed.

    It comes from the residuals of a two-way analysis of variance, problems by seeds.
    """
    problems, seeds = len(table), len(table[0])
    if problems == 1:
        return 0.0
    by_seed = zip(*([value - mean(row) for value in row] for row in table), strict=True)
    return sum(map(_squares, by_seed)) / ((problems - 1) * (seeds - 1)) / (problems * seeds)


def seed_spread(tasks: Sequence[Table]) -> SeedSpread:
    """Of the mean over these tasks, which have the same seeds."""
    seeds = len(tasks[0][0])
    if seeds == 1:  # such a run is taken as fixed
        return SeedSpread(0.0, 0.0, 1)
    scores = [mean([mean([row[seed] for row in table]) for table in tasks]) for seed in range(seeds)]
    return SeedSpread(_squares(scores) / (seeds - 1) / seeds, sum(map(_noise, tasks)) / len(tasks) ** 2, seeds)


def widened_for_seeds(estimate: Estimate, sides: Sequence[SeedSpread]) -> Estimate:
    """Widens an interval over problems. The seeds' part has its own t, with Welch's degrees of freedom."""
    centre, low, high, problems = estimate
    varying = [side for side in sides if side.between > _ROUNDING]
    if not varying or low is None or high is None:
        return estimate
    between = sum(side.between for side in varying)
    noise = sum(side.noise for side in varying)
    freedom = between**2 / sum(side.between**2 / (side.seeds - 1) for side in varying)
    extra = math.sqrt(max(0.0, student(freedom) ** 2 * between - _Z_975**2 * noise))
    return Estimate(
        centre, centre - math.hypot(centre - low, extra), centre + math.hypot(high - centre, extra), problems
    )


def clipped(estimate: Estimate, least: float, most: float) -> Estimate:
    if estimate.low is None or estimate.high is None:
        return estimate
    return estimate._replace(low=max(least, estimate.low), high=min(most, estimate.high))
