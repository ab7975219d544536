"""Figures with intervals: for one run, for a difference, and for a table with its ranking."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, ValuesView
from typing import Any, NamedTuple

from custom_metrics.messages import UsageError
from custom_metrics.runs import stats
from custom_metrics.runs.breakdown import Cell, labelled
from custom_metrics.runs.collection import Benchmark, Collection
from custom_metrics.runs.scores import ProblemScore, rollouts_in
from custom_metrics.runs.stats import Estimate, Table
from custom_metrics.scoring.metrics import is_count, of_task

_RATIO = "accuracy_answered"  # a problem's value is a pair: its right responses, and its answered ones

Problems = Sequence[ProblemScore] | ValuesView[ProblemScore]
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


def _independent_values(metric: str, problems: Problems) -> float:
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
            estimates.append(stats.score_interval(_means(table), _independent_values(metric, problems)))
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
            estimates.append(
                stats.paired_interval(gains, _independent_values(metric, [each for pair in pairs for each in pair]))
            )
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


# The figures of a table, one for each run and task or part of a task, and their ranking.

AVERAGE = "average"
MIN_RANKED = 0.75  # of the largest run's problems. A run with fewer is a trial
MIN_COMPETING = 0.98  # of them, for the best score. One failed request should not cost a run its rank


def fixed(value: float, digits: int) -> str:
    """A half rounds up, although 28.75 may be held as 28.7499…."""
    return f"{value + 1e-9:.{digits}f}"


def as_printed(value: float, metric: str) -> str:
    """A count, or a share in percent."""
    return fixed(value, 0) if is_count(metric) else fixed(100 * value, 1)


class Figure(NamedTuple):
    """None is unknown."""

    value: float | None
    low: float | None
    high: float | None
    n: int  # problems
    rollouts: Sequence[int] = ()  # the numbers of them that its problems have
    flags: Sequence[str] = ()
    has_other_problems: bool = False  # than the largest run
    is_trial: bool = False  # it lacks so many that it is not even ranked
    competes: bool = False  # for the best score


class Part(NamedTuple):
    task: str
    metric: str
    labels: list[str]  # one for each column of the breakdown
    figures: dict[int, Figure]  # by run
    is_comparable: bool  # the metric means the same in every run
    higher_is_better: bool | None

    def ranking(self) -> list[int]:
        """From the best. Trials come last, from the largest."""
        sign = -1 if self.higher_is_better is False else 1

        def rank(run: int) -> tuple[bool, float]:
            figure = self.figures[run]
            if figure.is_trial or figure.value is None:
                return False, figure.n
            return True, sign * figure.value

        return sorted(self.figures, key=rank, reverse=True)

    def best(self) -> list[int]:
        """Figures that are printed alike are treated alike. A leader must compete, and have a rival."""
        ranked = [run for run in self.ranking() if not self.figures[run].is_trial]
        values = {run: self.figures[run].value for run in ranked}
        printed = {run: as_printed(value, self.metric) for run, value in values.items() if value is not None}
        if len(printed) < 2 or self.higher_is_better is None or not self.is_comparable:
            return []
        return [run for run in printed if printed[run] == printed[ranked[0]] and self.figures[run].competes]


class Grid(NamedTuple):
    metrics: Sequence[str]
    runs: list[str]
    columns: Sequence[str]  # of the breakdown
    parts: list[Part]


def _figure(estimate: Estimate | None, problems: int) -> Figure:
    return Figure(*estimate) if estimate else Figure(None, None, None, problems)


def _parts(benchmark: Benchmark, metric: str, *, is_divided: bool) -> Iterator[Part]:
    problems: dict[Cell, dict[int, dict[bytes, ProblemScore]]] = defaultdict(lambda: defaultdict(dict))
    for run, scores in benchmark.runs.items():
        for key, problem in scores.problems.items():
            problems[problem.cell if is_divided else ()][run][key] = problem
    rollouts = {run: scores.rollouts() for run, scores in benchmark.runs.items()}
    is_comparable = len({scores.meaning_of(metric) for scores in benchmark.runs.values()}) == 1
    for cell, labels in labelled(problems).items():
        sets = Counter(frozenset(own) for own in problems[cell].values())
        largest = max(sets, key=lambda keys: (len(keys), sets[keys]))
        figures = {}
        for run, own in problems[cell].items():
            scores = benchmark.runs[run]
            if metric == "skipped":
                figure = Figure(scores.counts["skipped"], None, None, len(own))
            else:
                figure = _figure(measure(metric, own.values()), len(own))._replace(rollouts=rollouts[run])
            share = len(own.keys() & largest) / len(largest)
            figures[run] = figure._replace(
                flags=list(scores.flags()),
                has_other_problems=own.keys() != largest,
                is_trial=share < MIN_RANKED,
                competes=share >= MIN_COMPETING and not scores.is_incomplete,
            )
        yield Part(benchmark.name, metric, labels, figures, is_comparable, benchmark.higher_is_better(metric))


def whole(benchmark: Benchmark, metric: str = "reward") -> Part:
    return next(_parts(benchmark, metric, is_divided=False))


def mean_over_tasks(collection: Collection, metric: str = "reward") -> Part:
    parts = [whole(benchmark, metric) for benchmark in collection.benchmarks]
    if len({part.higher_is_better for part in parts}) > 1:
        raise UsageError("Lower is better on only some tasks, so they have no average. Choose with --tasks.")
    figures = {}
    for run in range(len(collection.runs)):
        if complete := collection.complete(run):
            tasks = [scores.problems.values() for scores in complete]
            is_incomplete = any(scores.is_incomplete for scores in complete)
            figures[run] = _figure(average(metric, tasks), sum(map(len, tasks)))._replace(
                flags=["incomplete"] if is_incomplete else [],
                is_trial=any(part.figures[run].is_trial for part in parts),
                competes=all(part.figures[run].competes for part in parts),
                has_other_problems=any(part.figures[run].has_other_problems for part in parts),
            )
    return Part(AVERAGE, metric, [], figures, all(part.is_comparable for part in parts), parts[0].higher_is_better)


def grid_of(collection: Collection, metrics: Sequence[str], columns: Sequence[str], *, with_average: bool) -> Grid:
    for metric in metrics:
        check_metric(metric, collection.benchmarks)
    parts: list[Part] = []
    for benchmark in collection.benchmarks:
        for metric in metrics:
            parts += _parts(benchmark, metric, is_divided=True)
    if with_average:
        parts += [mean_over_tasks(collection, metric) for metric in metrics]
    return Grid(metrics, [run.name for run in collection.runs], columns, parts)
