"""Find the same problems in several runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

from custom_metrics.runs.results import Identity, Results


def _everything(problem: Identity) -> Hashable:
    return problem if problem.content or problem.own_id else None


def _question_and_gold(problem: Identity) -> Hashable:
    return (problem.content, problem.gold) if problem.content else None


def _question_and_id(problem: Identity) -> Hashable:
    return (problem.content, problem.own_id) if problem.own_id else None


def _question(problem: Identity) -> Hashable:
    return problem.content


# What two runs' copies of a problem agree in, the surest first. A weak sign pairs only where it leaves no choice.
_SURE_SIGNS = (_everything, _question_and_gold)
_WEAK_SIGNS = (_question_and_id, _question)


def _matches(known: Sequence[Identity], new: Sequence[Identity]) -> dict[int, int]:
    """For each new problem that is a known one, that one's number. No two are ever merged."""
    found: dict[int, int] = {}
    for sign in (*_SURE_SIGNS, *_WEAK_SIGNS):
        taken = set(found.values())
        free = defaultdict(list)
        for number in reversed(range(len(known))):
            if number not in taken and (key := sign(known[number])):
                free[key].append(number)
        wanted = {at: key for at, identity in enumerate(new) if at not in found and (key := sign(identity))}
        counts = Counter(wanted.values())
        for at, key in wanted.items():
            is_ambiguous = counts[key] > 1 or len(free[key]) > 1
            if free[key] and (sign in _SURE_SIGNS or not is_ambiguous):
                found[at] = free[key].pop()
    return found


@dataclass(eq=False)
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
