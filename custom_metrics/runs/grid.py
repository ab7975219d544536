"""The figures of a table, one for each run and task or part of a task, and their ranking."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from custom_metrics.messages import UsageError
from custom_metrics.runs.breakdown import Cell, labelled
from custom_metrics.runs.collection import NEARLY_ALL, Benchmark, Collection
from custom_metrics.runs.measures import average, check_metric, measure
from custom_metrics.runs.scores import ProblemScore
from custom_metrics.runs.stats import Estimate
from custom_metrics.scoring.metrics import is_count

AVERAGE = "average"
ENOUGH = 0.98  # of the largest run's problems, to compete. One failed request should not cost a run its rank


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
                is_trial=share < NEARLY_ALL,
                competes=share >= ENOUGH and not scores.is_incomplete,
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
