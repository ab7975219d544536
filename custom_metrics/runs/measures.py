"""A metric over the problems of one task or several, and its paired difference between two runs."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from custom_metrics.messages import UsageError
from custom_metrics.runs import stats
from custom_metrics.runs.collection import Benchmark
from custom_metrics.runs.scores import ProblemScore, rollouts_in
from custom_metrics.runs.stats import Estimate, Table
from custom_metrics.scoring.metrics import is_count, of_task

_RATIO = "accuracy_answered"  # a problem's value is a pair: its right responses, and its answered ones

Problems = Collection[ProblemScore]
Pairs = Sequence[tuple[ProblemScore, ProblemScore]]  # each problem in two runs


def check_metric(metric: str, benchmarks: list[Benchmark]) -> None:
    names: dict[str, None] = {}
    for benchmark in benchmarks:
        for scores in benchmark.runs.values():
            for problem in scores.problems.values():
                seed = problem.seeds[0]
                if metric in seed.metrics or seed.value(metric) is not None:
                    return
                names |= dict.fromkeys(seed.metrics)
    if metric.replace("pass@", "pass^") in names:
        raise UsageError(f"Under rotate_choices, a fixed letter earns {metric}. Use {metric.replace('@', '^')}.")
    if (size := rollouts_in(metric)) and "pass^1" not in names:
        raise UsageError(f"{metric} needs {size} rollouts a problem, and no run has as many.")
    raise UsageError(f"No run has the metric {metric!r}. Choose one of: {', '.join(names)}.")


def _values(metric: str, problems: Problems) -> list[list[Any]] | None:
    """By problem and seed. None unless all are known."""
    table = [[seed.value(metric) for seed in problem.seeds] for problem in problems]
    return None if not table or any(None in row for row in table) else table


def _draws(metric: str, problems: Problems) -> float:
    """How many independent values a problem's score averages: 32 rollouts give 32 of reward, and 4 of pass@8.

    Where problems differ in it, this is the harmonic mean.
    """
    used = rollouts_in(metric) or 1
    return 1 / stats.mean([used / problem.rollouts for problem in problems])


def _linearised(pairs: list[list[Any]]) -> Table:
    """The delta method for right / answered: a value for each problem, whose mean and variance are the ratio's."""
    rows = [row for row in pairs if any(answered for _, answered in row)]
    flat = [pair for row in rows for pair in row]
    if not flat:
        return []
    ratio = of_task(_RATIO, flat)
    mean_answered = stats.mean([answered for _, answered in flat])
    return [[ratio + (right - ratio * answered) / mean_answered for right, answered in row] for row in rows]


def _means(table: Table) -> list[float]:
    return [stats.mean(row) for row in table]


def average(metric: str, tasks: Sequence[Problems]) -> Estimate | None:
    """The mean over tasks, which have the same seeds. None unless the metric is known for every problem."""
    tables, estimates = [], []
    for problems in tasks:
        values = _values(metric, problems)
        table = _linearised(values) if values and metric == _RATIO else values
        if not table:
            return None
        tables.append(table)
        if is_count(metric):
            estimates.append(stats.plain_interval(_means(table)))
        else:
            estimates.append(stats.score_interval(_means(table), _draws(metric, problems)))
    estimate = stats.widened_for_seeds(stats.mean_of_estimates(estimates), [stats.seed_spread(tables)])
    return stats.clipped(estimate, 0.0, math.inf if is_count(metric) else 1.0)


def measure(metric: str, problems: Problems) -> Estimate | None:
    return average(metric, [problems])


class Difference(NamedTuple):
    a: float
    b: float
    estimate: Estimate  # of b - a
    wins: int  # problems on which b is higher
    losses: int

    @property
    def excludes_zero(self) -> bool:
        _, low, high, _ = self.estimate
        return low is not None and high is not None and (low > 0 or high < 0)


def _sides(metric: str, pairs: Pairs) -> tuple[Table, Table] | None:
    first = _values(metric, [a for a, _ in pairs])
    second = _values(metric, [b for _, b in pairs])
    if not first or not second:
        return None
    if metric != _RATIO:
        return first, second
    # On the problems that both runs answered, under every seed.
    kept = [at for at in range(len(pairs)) if all(answered for _, answered in first[at] + second[at])]
    if not kept:
        return None

    def ratios(side: list[list[Any]]) -> Table:
        return [[right / answered for right, answered in side[at]] for at in kept]

    return ratios(first), ratios(second)


def average_difference(metric: str, tasks: Sequence[Pairs]) -> Difference | None:
    firsts, seconds, estimates, all_gains = [], [], [], []
    for pairs in tasks:
        sides = _sides(metric, pairs)
        if not sides:
            return None
        firsts.append(sides[0])
        seconds.append(sides[1])
        gains = [round(b - a, 12) for a, b in zip(_means(sides[0]), _means(sides[1]), strict=True)]
        all_gains += gains
        if is_count(metric):
            estimates.append(stats.plain_interval(gains))
        else:
            estimates.append(stats.paired_interval(gains, _draws(metric, [each for pair in pairs for each in pair])))
    spreads = [stats.seed_spread(firsts), stats.seed_spread(seconds)]
    estimate = stats.widened_for_seeds(stats.mean_of_estimates(estimates), spreads)
    if not is_count(metric):
        estimate = stats.clipped(estimate, -1.0, 1.0)
    score_a, score_b = (stats.mean([stats.mean(_means(table)) for table in side]) for side in (firsts, seconds))
    wins = sum(gain > 0 for gain in all_gains)
    losses = sum(gain < 0 for gain in all_gains)
    return Difference(score_a, score_b, estimate, wins, losses)


def difference(metric: str, pairs: Pairs) -> Difference | None:
    return average_difference(metric, [pairs])
