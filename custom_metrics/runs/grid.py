"""The figures of a table, one for each run and task or part of a task, and their ranking."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas

from custom_metrics.messages import UsageError
from custom_metrics.runs.breakdown import divided
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.estimates import average
from custom_metrics.runs.facts import Facts, joined
from custom_metrics.runs.stats import Estimate
from custom_metrics.scoring.metrics import is_count, rollouts_in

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
    """One cell of a table. None is unknown."""

    value: float | None
    low: float | None
    high: float | None
    n: int  # problems
    rollouts: Sequence[int] = ()  # the numbers of them that its problems have
    flags: Sequence[str] = ()
    is_partial: bool = False  # and then a flag gives its number of problems
    has_other_problems: bool = False  # than the largest run
    is_trial: bool = False  # it lacks so many that it is not even ranked
    competes: bool = False  # for the best score


class Part(NamedTuple):
    """One column of a table: the runs' figures on a task, or on a part of it."""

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
    lost: Sequence[str]  # the runs without a log
    ran: list[set[str | None]]  # for each run, the tasks that its results files name


def rollouts_of(rows: pandas.DataFrame) -> list[int]:
    """The numbers of rollouts that the problems have under one training seed, in order."""
    return sorted(rows.groupby(["problem", "seed"]).size().unique().tolist())


def averaged_over(rollouts: Sequence[int]) -> str:
    """Such as "avg@32", from the numbers of rollouts that the problems have. Empty for one rollout."""
    fewest, most = min(rollouts, default=1), max(rollouts, default=1)
    if most == 1:
        return ""
    return f"avg@{most}" if fewest == most else f"avg@{fewest} to {most}"


def check_metric(metric: str, collection: Collection) -> None:
    """Refuse a metric that no problem of any run has."""
    every = [facts for runs in collection.benchmarks.values() for facts in runs.values()]
    names = list(dict.fromkeys(name for facts in every for name in (*facts.metrics, *facts.logged)))
    size, rows = rollouts_in(metric), collection.responses
    if metric.startswith("pass@"):
        rows = rows[~rows.orders.astype(bool)]
    elif metric.startswith("maj@"):
        rows = rows[rows.kind.notna()]
    if metric in names or (size and (rows.draw >= size - 1).any()):
        return
    if metric.replace("pass@", "pass^") in names:
        raise UsageError(f"Under rotate_choices, a fixed letter earns {metric}. Use {metric.replace('@', '^')}.")
    if size and "pass^1" not in names:
        raise UsageError(f"{metric} needs {size} rollouts a problem, and no run has as many.")
    raise UsageError(f"No run has the metric {metric!r}. Choose one of: {', '.join(names)}.")


def _figure(estimate: Estimate | None, problems: int) -> Figure:
    return Figure(*estimate) if estimate else Figure(None, None, None, problems)


def figures_of(collection: Collection, benchmark: str, metric: str, by: Sequence[str] = ()) -> Iterator[Part]:
    """One for the whole benchmark or, with `by`, one for each of its labels."""
    runs = collection.benchmarks[benchmark]
    rollouts = {run: rollouts_of(collection.rows[benchmark, run]) for run in runs}
    is_comparable = len({facts.meaning_of(metric) for facts in runs.values()}) == 1
    for labels, rows in divided(collection.rows_of(benchmark), by):
        tables = {int(run): own for run, own in rows.groupby("run")}
        problems = {run: frozenset(own.problem.tolist()) for run, own in tables.items()}
        sets = Counter(problems.values())
        largest = max(sets, key=lambda each: (len(each), sets[each]))
        figures = {}
        for run, own in problems.items():
            if metric == "skipped":
                figure = Figure(runs[run].counts["skipped"], None, None, len(own))
            else:
                figure = _figure(average(metric, [tables[run]]), len(own))._replace(rollouts=rollouts[run])
            share = len(own & largest) / len(largest)
            figures[run] = figure._replace(
                flags=list(runs[run].flags([tables[run]], metric)),
                is_partial=runs[run].is_partial,
                has_other_problems=own != largest,
                is_trial=share < MIN_RANKED,
                competes=share >= MIN_COMPETING and not runs[run].counts["missing"],
            )
        yield Part(benchmark, metric, labels, figures, is_comparable, collection.higher_is_better(benchmark, metric))


def complete_runs(collection: Collection) -> Iterator[tuple[int, list[pandas.DataFrame], Facts]]:
    """Each run that has an average, with its rows on each task and their joint facts."""
    for run in filter(collection.is_complete, range(len(collection.runs))):
        tasks = [collection.rows[benchmark, run] for benchmark in collection.benchmarks]
        yield run, tasks, joined([runs[run] for runs in collection.benchmarks.values()], AVERAGE)


def mean_over_tasks(collection: Collection, metric: str) -> Part:
    parts = [part for benchmark in collection.benchmarks for part in figures_of(collection, benchmark, metric)]
    if len({part.higher_is_better for part in parts}) > 1:
        raise UsageError("Lower is better on only some tasks, so they have no average. Choose with --tasks.")
    figures = {}
    for run, tasks, facts in complete_runs(collection):
        figures[run] = _figure(average(metric, tasks), sum(rows.problem.nunique() for rows in tasks))._replace(
            flags=list(facts.flags(tasks, metric)),
            is_partial=facts.is_partial,
            is_trial=any(part.figures[run].is_trial for part in parts),
            competes=all(part.figures[run].competes for part in parts),
            has_other_problems=any(part.figures[run].has_other_problems for part in parts),
        )
    return Part(AVERAGE, metric, [], figures, all(part.is_comparable for part in parts), parts[0].higher_is_better)


def grid_of(collection: Collection, metrics: Sequence[str], by: Sequence[str], *, with_average: bool) -> Grid:
    for metric in metrics:
        check_metric(metric, collection)
    parts: list[Part] = []
    for benchmark in collection.benchmarks:
        for metric in metrics:
            parts += figures_of(collection, benchmark, metric, by)
    if with_average:
        parts += [mean_over_tasks(collection, metric) for metric in metrics]
    ran = [{file.task for file in run.files} for run in collection.runs]
    lost = [run.name for run in collection.lost]
    return Grid(metrics, [run.name for run in collection.runs], by, parts, lost, ran)
