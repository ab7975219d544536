"""The numbers of one run on one benchmark, problem by problem."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

from custom_metrics.outcome import Outcome
from custom_metrics.runs.breakdown import Cell
from custom_metrics.runs.entries import Entry, digest
from custom_metrics.scoring.metrics import Metrics, pass_at
from custom_metrics.scoring.scorer import Scored
from custom_metrics.text import one_line


class Identity(NamedTuple):
    content: bytes | None  # the question and its options, in any order
    gold: bytes
    own_id: str | None


class Result(NamedTuple):
    identity: Identity
    prompt: str | None
    cell: Cell
    metrics: Metrics
    right: int
    draws: int

    def value(self, metric: str) -> Any:
        """None is unknown."""
        name, _, size = metric.partition("@")
        if name == "pass" and size.isdecimal() and 0 < int(size) <= self.draws:
            return pass_at(int(size), self.draws, self.right)
        return self.metrics.get(metric)


def _identity(entry: Entry) -> Identity:
    question, gold, choices = entry.attempt.problem
    content = digest([" ".join(question.split()), sorted(choices)]) if question else None
    return Identity(content, digest(choices[ascii_uppercase.index(gold[0])] or gold if choices else gold), entry.own_id)


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={inner}" for name, inner in sorted(value.items())) or "none"
    return str(value) or "none"


@dataclass
class Results:
    """One run on one benchmark."""

    task: str
    problems: list[Result] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of its problems, which the same problem has in every run
    settings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    skipped: dict[str, int] = field(default_factory=dict)  # by task
    changed: int = 0
    unreadable_golds: int = 0  # problems on which one cost a response its credit
    is_sample: bool = False
    other_data: set[str] = field(default_factory=set)
    _last: Any = None

    def add(self, entry: Entry, scored: Scored, cell: Cell) -> None:
        right, options = sum(reading.correct for reading in scored.readings), entry.attempt.kind.options
        facts = dict(entry.facts)
        prompt = facts.pop("prompt", None)
        self.problems.append(Result(_identity(entry), prompt, cell, scored.metrics, right, len(scored.readings)))
        self.changed += len(entry.changes(scored))
        self.unreadable_golds += any(reading.outcome is Outcome.UNREADABLE_GOLD for reading in scored.readings)
        self.skipped[entry.task] = entry.attempt.skipped
        self.is_sample |= options.sample
        if entry.other_data:
            self.other_data.add(one_line(str(entry.other_data), 200))
        if self._last != (options, facts):
            self._last = options, facts
            said = {f"option {name}": value for name, value in options.as_dict().items()} if facts else {}
            for name, value in (said | facts).items():
                self.settings[name].add(_setting(value))

    def by_number(self) -> dict[int, Result]:
        return dict(zip(self.numbers, self.problems, strict=True))

    def caveats(self) -> Iterator[str]:
        if self.is_sample:
            yield "ran the pack's own sample: no benchmark score"
        if self.other_data:
            yield f"ran on the data in {' and '.join(sorted(self.other_data))}"
        if skipped := sum(self.skipped.values()):
            yield f"skipped {skipped:,} prompts as too long"
        if self.unreadable_golds:
            yield f"earned no credit on {self.unreadable_golds:,} problem(s) whose gold answer we cannot read"
        if len(draws := {problem.draws for problem in self.problems}) > 1:
            yield f"has from {min(draws)} to {max(draws)} draws a problem, and every problem weighs the same"
