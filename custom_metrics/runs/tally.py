"""The metrics of one task or group of a saved run, as a live run gives them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from custom_metrics.runs import stats
from custom_metrics.runs.entries import Entry
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.metrics import SPECIAL_AGGREGATIONS, of_group, of_task
from custom_metrics.scoring.scorer import Scored


class Tally:
    """The numbers of one task, and none of its text."""

    def __init__(self, group: str | None) -> None:
        self.group, self.problems = group, 0
        self.values: dict[str, list[Any]] = defaultdict(list)  # of each metric, by problem
        self.needs_closer = NeedsCloser.NONE
        self.old: list[float] = []
        self.counts: Counter[str] = Counter()  # of responses, and of verdicts that went up and down

    def add(self, entry: Entry, result: Scored) -> None:
        self.problems += 1
        self.needs_closer = entry.attempt.needs_closer
        for name, value in result.metrics.items():
            self.values[name].append(value)
        if len(result.readings) == 1:  # for a table in which other problems have more draws
            self.values["pass@1"].append(float(result.readings[0].correct))
        self.counts["responses"] += len(result.readings)
        if entry.old:
            self.old.append(stats.mean(entry.old))
            self.counts.update(entry.changes(result).values())

    def has_for_all(self, name: str) -> bool:
        return len(self.values.get(name, ())) == self.problems


def _combined(name: str, members: Sequence[dict[str, float]], tallies: Sequence[Tally]) -> float:
    return members[0][name] if len(members) == 1 else of_group(name, members, [tally.problems for tally in tallies])


def old_score(tallies: Sequence[Tally]) -> float | None:
    if any(len(tally.old) < tally.problems for tally in tallies):
        return None
    return _combined("reward", [{"reward": stats.mean(tally.old)} for tally in tallies], tallies)


def metrics_of(tallies: Sequence[Tally]) -> tuple[dict[str, float | None], list[str]]:
    """With their standard errors; and the metrics that are left out, because some problems lack the draws for them."""
    members = [{name: of_task(name, values) for name, values in tally.values.items()} for tally in tallies]
    has_one_draw = all(tally.counts["responses"] == tally.problems for tally in tallies)
    metrics: dict[str, float | None] = {}
    left_out = []
    for name in members[0]:
        if "@" in name and has_one_draw:
            continue
        if name != "skipped" and not all(tally.has_for_all(name) for tally in tallies):
            left_out.append(name)
            continue
        value = _combined(name, members, tallies)
        metrics[name] = None if math.isnan(value) else value
        if name not in SPECIAL_AGGREGATIONS:
            metrics[f"{name}_stderr"] = stats.standard_error([tally.values[name] for tally in tallies])
    return metrics, left_out
