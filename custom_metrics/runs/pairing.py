"""Find the same problems in several runs, and what else sets the runs apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.results import Identity, Results
from custom_metrics.scoring.scorer import Scored
from custom_metrics.text import one_line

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
