"""Find the same problems in several runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field

from custom_metrics.runs.results import Identity, Results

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
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(results.task for results in self.runs.values()))

    @property
    def name(self) -> str:
        return " / ".join(self.tasks)

    def add(self, run: int, results: Results) -> None:
        found = _matches(self.problems, [problem.identity for problem in results.problems])
        for at, problem in enumerate(results.problems):
            results.numbers.append(found.get(at, len(self.problems)))
            if at not in found:
                self.problems.append(problem.identity)
        self.runs[run] = results


def benchmark_for(
    results: Results, run: int, run_tasks: Collection[str], benchmarks: list[Benchmark]
) -> Benchmark | None:
    """Tasks pair by name or, failing that, by the problems that they share."""
    free = [each for each in benchmarks if run not in each.runs]
    for benchmark in free:
        if results.task in benchmark.tasks:
            return benchmark
    identities = [problem.identity for problem in results.problems]
    best, most = None, 0
    for benchmark in free:
        is_claimed = any(task in run_tasks for task in benchmark.tasks)
        shared = 0 if is_claimed else len(_matches(benchmark.problems, identities))
        if shared > most:
            best, most = benchmark, shared
    return best
