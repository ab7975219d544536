"""From rows of the table to a score, or a difference between two runs, with its interval."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas

from custom_metrics.kinds import KINDS
from custom_metrics.runs import stats
from custom_metrics.runs.stats import Estimate, Table
from custom_metrics.scoring.metrics import is_count, of_rollouts, of_task, rollouts_in
from custom_metrics.verdict import Outcome

_RATIO = "accuracy_answered"  # a problem's value is a pair: its right responses, and its answered ones

Values = dict[int, list[Any]]  # by problem, and then by training seed. None is unknown


def per_problem(metric: str, rows: pandas.DataFrame) -> Values:
    """Of one run on one benchmark."""
    groups = rows.groupby(["problem", "seed"])
    sizes, column = groups.size(), f"score.{metric}"
    values: list[Any]
    if rollouts_in(metric):
        columns = {name: rows[name].to_numpy() for name in ("orders", "kind", "gold", "ballot", "question")}
        columns["correct"] = (rows.outcome == Outcome.CORRECT.value).to_numpy()
        values = []
        for key in sizes.index:
            own = {name: cells[groups.indices[key]] for name, cells in columns.items()}
            values.append(of_rollouts(metric, KINDS.get(own["kind"][0]), own))
    elif column not in rows:
        values = [None] * len(sizes)
    else:
        totals = groups[column].sum()
        if metric == _RATIO:
            known = list(zip(totals.tolist(), groups["score.answered"].sum().tolist(), strict=True))
        else:
            known = (totals / sizes).tolist()
        is_known = (groups[column].count() == sizes).tolist()
        values = [value if all_known else None for value, all_known in zip(known, is_known, strict=True)]
    found = defaultdict(list)
    for problem, value in zip(sizes.index.get_level_values("problem").tolist(), values, strict=True):
        found[problem].append(value)
    return found


def _known(metric: str, rows: pandas.DataFrame) -> list[list[Any]] | None:
    """The values by problem and seed. None unless all are known."""
    table = list(per_problem(metric, rows).values())
    return None if not table or any(None in row for row in table) else table


def _independent_values(metric: str, *tables: pandas.DataFrame) -> float:
    """How many independent values a problem's score averages: 32 rollouts give 32 of reward, and 4 of pass@8.

    Where problems differ in it, this is the harmonic mean.
    """
    used = rollouts_in(metric) or 1
    return 1 / stats.mean([used / rollouts for rows in tables for rollouts in rows.problem.value_counts().tolist()])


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


def average(metric: str, tasks: Sequence[pandas.DataFrame]) -> Estimate | None:
    """The mean over tasks, which have the same seeds. None unless the metric is known for every problem."""
    tables, estimates = [], []
    for rows in tasks:
        values = _known(metric, rows)
        table = _linearised(values) if values and metric == _RATIO else values
        if not table:
            return None
        tables.append(table)
        if is_count(metric):
            estimates.append(stats.plain_interval(_means(table)))
        else:
            estimates.append(stats.score_interval(_means(table), _independent_values(metric, rows)))
    estimate = stats.widened_for_seeds(stats.mean_of_estimates(estimates), [stats.seed_spread(tables)])
    return stats.clipped(estimate, 0.0, math.inf if is_count(metric) else 1.0)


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


def _sides(metric: str, a: pandas.DataFrame, b: pandas.DataFrame) -> tuple[Table, Table] | None:
    """The values of two runs that have the same problems."""
    first, second = _known(metric, a), _known(metric, b)
    if not first or not second:
        return None
    if metric != _RATIO:
        return first, second
    # On the problems that both runs answered, under every seed.
    kept = [at for at in range(len(first)) if all(answered for _, answered in first[at] + second[at])]
    if not kept:
        return None

    def ratios(side: list[list[Any]]) -> Table:
        return [[right / answered for right, answered in side[at]] for at in kept]

    return ratios(first), ratios(second)


def difference(metric: str, tasks: Sequence[tuple[pandas.DataFrame, pandas.DataFrame]]) -> Difference | None:
    """The second run's mean over tasks less the first's, on the problems that both have. None if that is unknown."""
    firsts, seconds, estimates, all_gains = [], [], [], []
    for first, second in tasks:
        paired = first[first.problem.isin(second.problem)], second[second.problem.isin(first.problem)]
        sides = _sides(metric, *paired)
        if not sides:
            return None
        firsts.append(sides[0])
        seconds.append(sides[1])
        gains = [round(b - a, 12) for a, b in zip(_means(sides[0]), _means(sides[1]), strict=True)]
        all_gains += gains
        if is_count(metric):
            estimates.append(stats.plain_interval(gains))
        else:
            estimates.append(stats.paired_interval(gains, _independent_values(metric, *paired)))
    spreads = [stats.seed_spread(firsts), stats.seed_spread(seconds)]
    estimate = stats.widened_for_seeds(stats.mean_of_estimates(estimates), spreads)
    if not is_count(metric):
        estimate = stats.clipped(estimate, -1.0, 1.0)
    score_a, score_b = (stats.mean([stats.mean(_means(table)) for table in side]) for side in (firsts, seconds))
    wins = sum(gain > 0 for gain in all_gains)
    losses = sum(gain < 0 for gain in all_gains)
    return Difference(score_a, score_b, estimate, wins, losses)
