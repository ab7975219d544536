"""The numbers of one run on one benchmark, problem by problem."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

from custom_metrics.messages import counted
from custom_metrics.outcome import Outcome
from custom_metrics.runs.breakdown import Cell
from custom_metrics.runs.entries import Entry, digest
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.metrics import Metrics, pass_at
from custom_metrics.scoring.responses import INTERRUPTED
from custom_metrics.scoring.scorer import Scored
from custom_metrics.scoring.votes import Votes, majority_at
from custom_metrics.text import one_line


class Identity(NamedTuple):
    content: bytes | None  # the question and its options, in any order
    gold: bytes
    own_id: str | None


class Trial(NamedTuple):
    """One run's responses to one problem."""

    metrics: Metrics
    right: int
    votes: Votes
    extra: Any = None  # whatever else the caller of `collect` wants to keep

    def value(self, metric: str) -> Any:
        """None is unknown."""
        name, _, size = metric.partition("@")
        if size.isdecimal() and 0 < int(size) <= self.votes.draws:
            if name == "pass":
                return pass_at(int(size), self.votes.draws, self.right)
            if name == "maj":
                return majority_at(int(size), self.votes)
        return self.metrics.get(metric)


class Result(NamedTuple):
    identity: Identity
    prompt: str | None
    cell: Cell
    trials: tuple[Trial, ...]  # one or, where seeds are pooled, one for each

    @property
    def draws(self) -> int:
        return sum(trial.votes.draws for trial in self.trials)


def _identity(entry: Entry) -> Identity:
    question, gold, choices = entry.attempt.problem
    content = digest([" ".join(question.split()), sorted(choices)]) if question else None
    right_choice = choices[ascii_uppercase.index(gold[0])] if choices else None  # its letter changes with the order
    return Identity(content, digest(right_choice or gold), entry.own_id)


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={inner}" for name, inner in sorted(value.items())) or "none"
    return str(value) or "none"


def averaged_over(rollouts: Sequence[int]) -> str:
    """Such as "avg@32", from the numbers of rollouts that the problems have. Empty for one rollout."""
    fewest, most = min(rollouts, default=1), max(rollouts, default=1)
    if most == 1:
        return ""
    return f"avg@{most}" if fewest == most else f"avg@{fewest} to {most}"


@dataclass
class Results:
    """One run on one benchmark."""

    task: str
    problems: list[Result] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of its problems, which the same problem has in every run
    seeds: tuple[str, ...] = ()  # the names of the runs that are pooled in it
    headline: str = ""  # what its `reward` measures, in a word
    settings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    skipped: dict[str, int] = field(default_factory=dict)  # by task
    changed: int = 0  # saved verdicts that are not today's
    failed: int = 0  # requests that the file records, and we leave out
    interrupted: int = 0  # responses that an earlier release has scored
    unreadable_golds: int = 0  # problems on which one cost a response its credit
    needs_closer: NeedsCloser = NeedsCloser.NONE
    is_sample: bool = False
    other_data: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)  # from pooling
    _last_setup: Any = None  # most problems repeat it

    def add(self, entry: Entry, scored: Scored, cell: Cell, extra: Any) -> None:
        options = entry.attempt.kind.options
        facts = dict(entry.facts)
        trial = Trial(scored.metrics, sum(reading.correct for reading in scored.readings), scored.votes, extra)
        self.problems.append(Result(_identity(entry), facts.pop("prompt", None), cell, (trial,)))
        self.headline = entry.attempt.kind.headline
        self.skipped[entry.task] = entry.attempt.skipped
        self.changed += len(entry.changes(scored))
        self.failed = entry.failed
        self.interrupted += sum(response.finish_reason == INTERRUPTED for response in entry.attempt.responses)
        if any(reading.outcome is Outcome.UNREADABLE_GOLD for reading in scored.readings):
            self.unreadable_golds += 1
        self.needs_closer = max(self.needs_closer, entry.attempt.needs_closer)
        self.is_sample |= options.sample
        if entry.other_data:
            self.other_data.add(one_line(str(entry.other_data), 200))
        if facts and self._last_setup != (options, facts):
            self._last_setup = options, facts
            said = {f"option {name}": value for name, value in options.as_dict().items()}
            for name, value in (said | facts).items():
                self.settings[name].add(_setting(value))

    def absorb(self, seed: "Results") -> None:
        """All that is known of one of its seeds, except the problems."""
        for name, values in seed.settings.items():
            self.settings[name] |= values
        for task, count in seed.skipped.items():
            self.skipped[task] = max(count, self.skipped.get(task, 0))
        self.changed += seed.changed
        self.failed += seed.failed
        self.interrupted += seed.interrupted
        self.unreadable_golds = max(self.unreadable_golds, seed.unreadable_golds)
        self.needs_closer = max(self.needs_closer, seed.needs_closer)
        self.is_sample |= seed.is_sample
        self.other_data |= seed.other_data

    def by_number(self) -> dict[int, Result]:
        return dict(zip(self.numbers, self.problems, strict=True))

    def paired_with(self, other: "Results") -> list[tuple[Result, Result]]:
        others = other.by_number()
        return [(own, others[number]) for number, own in self.by_number().items() if number in others]

    def meaning_of(self, metric: str) -> str:
        """Two runs can be compared only if this agrees: `reward` may be F1 in one and exact match in the other."""
        return self.headline if metric == "reward" else metric

    def rollouts(self) -> list[int]:
        """The numbers of rollouts that a problem has under one seed, in order."""
        return sorted({trial.votes.draws for problem in self.problems for trial in problem.trials})

    def caveats(self) -> Iterator[str]:
        if self.is_sample:
            yield "ran the pack's own sample: not a benchmark score"
        if self.other_data:
            yield f"ran on the data in {' and '.join(sorted(self.other_data))}"
        if skipped := sum(self.skipped.values()):
            yield f"skipped {skipped:,} prompts as too long"
        if self.failed:
            yield f"has {counted(self.failed, 'failed request')}, left out of its score"
        if self.interrupted:
            yield f"has {counted(self.interrupted, 'interrupted response')}, counted as cut off: run it again"
        if self.needs_closer:
            yield self.needs_closer.caveat
        if self.unreadable_golds:
            yield f"earned no credit on {counted(self.unreadable_golds, 'problem')} whose gold answer we cannot read"
        if len(draws := self.rollouts()) > 1:
            yield f"has from {draws[0]} to {draws[-1]} rollouts a problem, and every problem weighs the same"
        yield from self.remarks
