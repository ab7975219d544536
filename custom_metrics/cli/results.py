"""The numbers of several runs, problem by problem: what `table`, `compare` and `report` work from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

from custom_metrics.cli.breakdown import Breakdown, Cell
from custom_metrics.cli.entries import Entry, digest
from custom_metrics.cli.output import one_line
from custom_metrics.cli.rescorer import Rescorer
from custom_metrics.cli.runs import Run
from custom_metrics.outcome import Outcome
from custom_metrics.scoring.metrics import Metrics, pass_at
from custom_metrics.scoring.scorer import Scored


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


# From the surest sign of one problem to the weakest, and whether it must be the only one left with that sign.
_SIGNS: Sequence[tuple[Callable[[Identity], Hashable], bool]] = (
    (lambda it: (it.content or it.own_id) and it, False),
    (lambda it: it.content and (it.content, it.gold), False),
    (lambda it: it.own_id and (it.content, it.own_id), True),
    (lambda it: it.content, True),
)


def _matches(known: Sequence[Identity], new: Sequence[Identity]) -> dict[int, int]:
    """For each new problem that is a known one, that one's number. No two are ever merged."""
    found: dict[int, int] = {}
    for sign, must_be_alone in _SIGNS:
        taken, free = set(found.values()), defaultdict(list)
        for number in reversed(range(len(known))):
            if number not in taken and (key := sign(known[number])):
                free[key].append(number)
        wanted = {at: key for at, identity in enumerate(new) if at not in found and (key := sign(identity))}
        counts = Counter(wanted.values())
        for at, key in wanted.items():
            if free.get(key) and not (must_be_alone and counts[key] + len(free[key]) > 2):
                found[at] = free[key].pop()
    return found


@dataclass
class Benchmark:
    runs: dict[int, Results] = field(default_factory=dict)
    problems: list[Identity] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " / ".join(dict.fromkeys(results.task for results in self.runs.values()))

    def add(self, run: int, results: Results) -> None:
        found = _matches(self.problems, [problem.identity for problem in results.problems])
        for at, problem in enumerate(results.problems):
            results.numbers.append(found.get(at, len(self.problems)))
            if at not in found:
                self.problems.append(problem.identity)
        self.runs[run] = results


def collect(
    runs: list[Run], rescorer: Rescorer, by: Breakdown, see: Callable[[int, Entry, Scored], None] | None = None
) -> list[Benchmark]:
    """Tasks pair by name or, failing that, by the problems that they share."""
    benchmarks: list[Benchmark] = []
    for number, run in enumerate(runs):
        tasks: dict[str, Results] = {}
        for entry, scored in rescorer.scored(run):
            if entry.benchmark not in tasks:
                tasks[entry.benchmark] = Results(entry.benchmark)
            tasks[entry.benchmark].add(entry, scored, by.cell(entry))
            if see:
                see(number, entry, scored)
        for name, results in tasks.items():
            free = [each for each in benchmarks if number not in each.runs]
            named = [each for each in free if any(other.task == name for other in each.runs.values())]
            if not named:
                new = [problem.identity for problem in results.problems]
                unclaimed = [each for each in free if all(other.task not in tasks for other in each.runs.values())]
                shares = [(len(_matches(each.problems, new)), each) for each in unclaimed]
                named = [each for count, each in sorted(shares, key=lambda share: -share[0]) if count]
            if not named:
                benchmarks.append(Benchmark())
            (named[0] if named else benchmarks[-1]).add(number, results)
    by.check()
    return benchmarks


def differences(a: Results, b: Results, names: tuple[str, str]) -> Iterator[str]:
    """What, besides the model, may set two runs apart."""
    first, second = a.by_number(), b.by_number()
    pairs = [(first[number], second[number]) for number in first if number in second]
    only_a, only_b = len(first) - len(pairs), len(second) - len(pairs)
    if any(not (problem.identity.content or problem.identity.own_id) for problem in (*a.problems, *b.problems)):
        yield "The problems may differ: rows without a question or an id cannot be paired."
    elif only_a or only_b:
        yield f"The problems differ: {only_a:,} are only in {names[0]} and {only_b:,} only in {names[1]}."
    if golds := sum(x.identity.gold != y.identity.gold for x, y in pairs):
        yield f"The gold answer differs on {golds:,} problem(s)."
    if prompts := sum(bool(x.prompt and y.prompt) and x.prompt != y.prompt for x, y in pairs):
        yield f"The prompt differs on {prompts:,} problem(s). Another chat template also does this."
    for name in a.settings:
        if name in b.settings and a.settings[name] != b.settings[name]:
            one, other = (one_line(" and ".join(sorted(side.settings[name])), 120) for side in (a, b))
            yield f"The runs differ in the {name}: {one} in {names[0]}, {other} in {names[1]}."
