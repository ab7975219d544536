"""The figures of a table: one for each run and task, or each part of a task."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from custom_metrics.runs.breakdown import Cell, labelled
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.measures import average, check_metric, measure
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Result
from custom_metrics.runs.stats import Estimate

AVERAGE = "average"


class Figure(NamedTuple):
    """None is unknown."""

    value: float | None
    low: float | None
    high: float | None
    n: int  # problems
    rollouts: Sequence[int] = ()  # the numbers of them that its problems have
    is_partial: bool = False  # another run has problems that this one lacks


class Part(NamedTuple):
    task: str
    labels: list[str]  # one for each column of the breakdown
    figures: dict[int, Figure]  # by run
    is_comparable: bool  # the metric means the same in every run


class Grid(NamedTuple):
    metric: str
    runs: list[str]
    columns: Sequence[str]  # of the breakdown
    parts: list[Part]


def _figure(estimate: Estimate | None, problems: int, rollouts: Sequence[int], *, is_partial: bool) -> Figure:
    if not estimate:
        return Figure(None, None, None, problems, rollouts, is_partial)
    return Figure(*estimate, rollouts, is_partial)


def _parts(benchmark: Benchmark, metric: str) -> Iterator[Part]:
    problems: dict[Cell, dict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    numbers: dict[Cell, set[int]] = defaultdict(set)
    for run, results in benchmark.runs.items():
        for number, problem in results.by_number().items():
            problems[problem.cell][run].append(problem)
            numbers[problem.cell].add(number)
    rollouts = {run: results.rollouts() for run, results in benchmark.runs.items()}
    meanings = {results.meaning_of(metric) for results in benchmark.runs.values()}
    for cell, labels in labelled(problems).items():
        figures = {}
        for run, own in problems[cell].items():
            if metric == "skipped":
                figures[run] = Figure(sum(benchmark.runs[run].skipped.values()), None, None, len(own))
            else:
                is_partial = len(own) < len(numbers[cell])
                figures[run] = _figure(measure(metric, own), len(own), rollouts[run], is_partial=is_partial)
        yield Part(benchmark.name, labels, figures, is_comparable=len(meanings) == 1)


def _average(collection: Collection, metric: str, parts: list[Part]) -> Part:
    figures = {}
    for run in range(len(collection.runs)):
        if complete := collection.complete(run):
            tasks = [results.problems for results in complete]
            is_partial = any(part.figures[run].is_partial for part in parts)
            figures[run] = _figure(average(metric, tasks), sum(map(len, tasks)), (), is_partial=is_partial)
    return Part(AVERAGE, [], figures, is_comparable=all(part.is_comparable for part in parts))


def grid_of(collection: Collection, metric: str, columns: Sequence[str], *, with_average: bool) -> Grid:
    check_metric(metric, collection.benchmarks)
    parts = [part for benchmark in collection.benchmarks for part in _parts(benchmark, metric)]
    if with_average:
        parts.append(_average(collection, metric, parts))
    return Grid(metric, [run.name for run in collection.runs], columns, parts)
