"""The points of a plot: a table's scores against the step, k, the token limit or the prompt's length."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy
import pandas

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.breakdown import divided
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.estimates import average
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.finding import Run
from custom_metrics.runs.grid import AVERAGE, check_metric, complete_runs, rollouts_of
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER
from custom_metrics.verdict import Outcome

Tasks = list[pandas.DataFrame]  # one run's rows on one task, or on each task of an average
Slices = Iterator[tuple[float, str, Tasks]]  # for each x, the metric and the rows that give the score there

# For each axis, what a run must have.
_NEEDS = {
    "step": "a step in its name, such as step-50 or checkpoint-500",
    "k": "several rollouts of each problem",
    "tokens": "each response's number of tokens, which your own file gives as completion_tokens",
    "length": "the questions",
}


class Point(NamedTuple):
    run: str  # or series of checkpoints
    task: str
    metric: str
    x: float
    value: float
    low: float | None
    high: float | None
    flags: Sequence[str]
    measure: str  # the metric in a word for the axis, such as accuracy for `reward`


class Panel(NamedTuple):
    """One run's share of a panel."""

    title: str
    run: Run
    tasks: Tasks
    facts: Facts
    flags: list[str]  # besides those of its facts


def _by_step(panel: Panel, metric: str, edges: Sequence[int]) -> Slices:
    if checkpoint := panel.run.checkpoint:
        yield checkpoint[1], metric, panel.tasks


def _by_k(panel: Panel, metric: str, edges: Sequence[int]) -> Slices:
    most = min(rollouts_of(rows)[0] for rows in panel.tasks)
    if most > 1:
        for k in sorted({most, *(2**power for power in range(most.bit_length()))}):
            yield k, metric.removesuffix("k") + str(k), panel.tasks


def _finished_within(limit: int, rows: pandas.DataFrame, metric: str) -> pandas.DataFrame:
    """The rows as they would be under this token limit."""
    has_finished = (rows["score.response_tokens"] <= limit) & (rows["score.truncated"] != 1)
    lost = {"outcome": Outcome.CUT_OFF.value, "ballot": None, f"score.{metric}": 0.0}
    rows = rows.copy()
    for name in lost.keys() & set(rows):
        rows.loc[~has_finished, name] = lost[name]
    return rows


def _by_tokens(panel: Panel, metric: str, edges: Sequence[int]) -> Slices:
    tokens = pandas.concat([rows["score.response_tokens"] for rows in panel.tasks])
    if tokens.isna().any():
        return
    stated = [int(limit) for limit in panel.facts.settings.get("token limit", []) if limit.isdigit()]
    last = min(stated) if stated else max(1, int(tokens.max()))  # what lies beyond the run's own limit is unknown
    steps = [int(factor * 2**power) for power in range(1, last.bit_length()) for factor in (1, 1.5)]
    for limit in [*(step for step in steps if tokens.min() / 1.5 <= step < last), last]:
        yield limit, metric, [_finished_within(limit, rows, metric) for rows in panel.tasks]


def _by_length(panel: Panel, metric: str, edges: Sequence[int]) -> Slices:
    """A group of problems stands at its median length. Without edges, each is about twice as long as the last."""
    [rows] = panel.tasks
    chars = rows.question_chars
    if chars.min() > 0:
        groups = numpy.searchsorted(sorted(edges), chars) if edges else numpy.log2(chars.to_numpy() / 1000).round()
        for _, own in rows.groupby(groups):
            yield round(own.drop_duplicates("problem").question_chars.median()), metric, [own]


_AXES: dict[str, Callable[[Panel, str, Sequence[int]], Slices]] = {
    "step": _by_step,
    "k": _by_k,
    "tokens": _by_tokens,
    "length": _by_length,
}


def _panels(collection: Collection, metric: str, by: Sequence[str], *, with_average: bool) -> Iterator[Panel]:
    for benchmark, runs in collection.benchmarks.items():
        if len({facts.meaning_of(metric) for facts in runs.values()}) > 1:
            raise UsageError(f"The runs score {benchmark} by different metrics. Name one with --metric.")
        for labels, rows in divided(collection.rows_of(benchmark), by):
            title = ", ".join([benchmark, *(f"{column} {label}" for column, label in zip(by, labels, strict=True))])
            sizes = rows.groupby("run").problem.nunique()
            for run, own in rows.groupby("run"):
                is_smaller = sizes[run] < sizes.max() and not runs[run].is_partial
                yield Panel(title, collection.runs[run], [own], runs[run], [f"n={sizes[run]:,}"] if is_smaller else [])
    if with_average:
        if len({name in collection.lower_is_better for name in collection.benchmarks}) > 1:
            raise UsageError("Lower is better on only some tasks, so they have no average. Choose with --tasks.")
        for run, tasks, facts in complete_runs(collection):
            yield Panel(AVERAGE, collection.runs[run], tasks, facts, [])


def _check(collection: Collection, axis: str, metric: str, *, with_average: bool) -> None:
    if axis == "k":
        if metric not in ("pass@k", "pass^k", "maj@k"):
            raise UsageError("--x k draws pass@k, pass^k or maj@k. Give one of these as --metric, with the letter k.")
        metric = metric.removesuffix("k") + "1"  # which any run has if it has the others
    check_metric(metric, collection)
    if axis == "tokens" and (metric in HIGHER_IS_BETTER or metric == "accuracy_answered"):
        raise UsageError(f"--x tokens draws a score, such as reward or pass@8, and {metric} is none.")
    if axis == "length" and with_average:
        raise UsageError("Tasks have different lengths, so --x length has no --average.")


def points_of(
    collection: Collection, axis: str, metric: str, by: Sequence[str], edges: Sequence[int], *, with_average: bool
) -> tuple[list[Point], list[str]]:
    """The points, and notes on what is left out."""
    _check(collection, axis, metric, with_average=with_average)
    points: dict[tuple[str, str, float], Point] = {}
    left_out = []
    for panel in _panels(collection, metric, by, with_average=with_average):
        line, count = panel.run.name, len(points)
        if axis == "step" and panel.run.checkpoint:
            line = panel.run.checkpoint[0] or "checkpoints"
        for x, own_metric, tasks in _AXES[axis](panel, metric, edges):
            if (panel.title, line, x) in points:
                raise UsageError(f"Two runs of {line} are at step {x:g}. Name only one of them.")
            if estimate := average(own_metric, tasks):
                value, low, high, _ = estimate
                measure = "mean score" if len(tasks) > 1 and metric == "reward" else panel.facts.meaning_of(metric)
                flags = [*panel.flags, *panel.facts.flags(tasks, own_metric)]
                point = Point(line, panel.title, metric, x, value, low, high, flags, measure)
                points[panel.title, line, x] = point
        if len(points) == count:
            left_out.append(f"{panel.run.name} on {panel.title}")
    needs = f"For --x {axis}, a run needs {_NEEDS[axis]}, and {metric} for every problem."
    if not points:
        raise UsageError(f"There is nothing to draw. {needs}")
    titles = list(dict.fromkeys(point.task for point in points.values()))
    lines = list(dict.fromkeys(point.run for point in points.values()))
    in_order = sorted(points.values(), key=lambda point: (titles.index(point.task), lines.index(point.run), point.x))
    notes = [f"Not drawn: {some(left_out)}. {needs}"] if left_out else []
    if with_average:
        notes += collection.why_no_average()
    return in_order, notes
