"""A metric over some problems, and its paired difference between two runs."""

from collections.abc import Sequence
from typing import NamedTuple

from custom_metrics.messages import UsageError
from custom_metrics.runs import stats
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Result
from custom_metrics.runs.stats import Estimate

COUNTS = ("response_chars", "response_tokens")  # every other metric that we measure is a share
_RATIO = "accuracy_answered"


def check_metric(metric: str, benchmarks: list[Benchmark]) -> None:
    problems = [problem for each in benchmarks for results in each.runs.values() for problem in results.problems]
    if not any(metric in problem.metrics or problem.value(metric) is not None for problem in problems):
        names = dict.fromkeys(name for problem in problems for name in problem.metrics)
        raise UsageError(f"No run has the metric {metric!r}. Choose one of: {', '.join(names)}.")


def measure(metric: str, problems: Sequence[Result]) -> Estimate | None:
    """None unless it is known for every problem."""
    values = [problem.value(metric) for problem in problems]
    if not values or None in values:
        return None
    if metric == _RATIO:
        return stats.ratio_interval(values)
    if metric not in COUNTS:
        return stats.score_interval(values)
    estimate = stats.plain_interval(values)
    return estimate._replace(low=estimate.low and max(0.0, estimate.low))


class Difference(NamedTuple):
    a: float
    b: float
    estimate: Estimate  # of b - a
    wins: int  # problems on which b is higher
    losses: int

    @property
    def is_real(self) -> bool:
        _, low, high, _ = self.estimate
        return low is not None and high is not None and (low > 0 or high < 0)


def difference(metric: str, pairs: Sequence[tuple[Result, Result]]) -> Difference | None:
    values = [(a.value(metric), b.value(metric)) for a, b in pairs]
    if any(None in pair for pair in values):
        return None
    if metric == _RATIO:  # on the problems that both runs answered
        values = [(a[0] / a[1], b[0] / b[1]) for a, b in values if a[1] and b[1]]
    if not values:
        return None
    gains = [round(b - a, 12) for a, b in values]
    estimate = stats.plain_interval(gains) if metric in COUNTS else stats.paired_interval(gains)
    first, second = map(stats.mean, zip(*values, strict=True))
    return Difference(first, second, estimate, sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains))
