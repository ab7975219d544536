"""Several runs, scored and paired problem by problem: what `table`, `compare` and `report` work from."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run
from custom_metrics.runs.pairing import Benchmark, benchmark_for
from custom_metrics.runs.pooling import pool
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.results import Results
from custom_metrics.scoring.scorer import Scored

Keep = Callable[[Run, Entry, Scored], object]  # gives the `extra` of each trial


class Selection(NamedTuple):
    tasks: Mapping[str, Sequence[str]] = {}  # each name that was asked for, and the tasks that it stands for
    pools_seeds: bool = False


class Collection(NamedTuple):
    runs: list[Run]
    benchmarks: list[Benchmark]  # which know the runs by their places
    notes: list[str]  # on whole runs

    def complete(self, run: int) -> list[Results] | None:
        """The run's results on all benchmarks, if it has them all, each under the same seeds."""
        found = [benchmark.runs[run] for benchmark in self.benchmarks if run in benchmark.runs]
        if len(found) < len(self.benchmarks) or len({results.seeds for results in found}) > 1:
            return None
        return found

    def why_no_average(self) -> list[str]:
        notes = []
        for number, run in enumerate(self.runs):
            if lacking := [benchmark.name for benchmark in self.benchmarks if number not in benchmark.runs]:
                notes.append(f"{run.name} has no average, because it lacks {some(lacking)}.")
            elif not self.complete(number):
                notes.append(f"{run.name} has no average, because one of its seeds lacks a task.")
        return notes


def _picked(benchmarks: list[Benchmark], selection: Selection) -> list[Benchmark]:
    present = [task for benchmark in benchmarks for task in benchmark.tasks]
    picked: list[Benchmark] = []
    for name, tasks in selection.tasks.items():
        named = [benchmark for task in tasks for benchmark in benchmarks if task in benchmark.tasks]
        if not named:
            raise UsageError(f"No run has the task {name!r}. Choose from: {some(present, 30)}.")
        for benchmark in named:
            if benchmark not in picked:
                picked.append(benchmark)
    return picked


def _results_of(run: Run, rescorer: Rescorer, by: Breakdown, keep: Keep | None) -> dict[str, Results]:
    tasks: dict[str, Results] = {}
    for entry, scored in rescorer.scored(run):
        if entry.benchmark not in tasks:
            tasks[entry.benchmark] = Results(entry.benchmark)
        tasks[entry.benchmark].add(entry, scored, by.cell(entry), keep(run, entry, scored) if keep else None)
    return tasks


def collect(
    runs: list[Run], rescorer: Rescorer, by: Breakdown, selection: Selection, keep: Keep | None = None
) -> Collection:
    """A run that holds only logs of other tasks is left out."""
    kept: list[Run] = []
    benchmarks: list[Benchmark] = []
    for run in runs:
        tasks = _results_of(run, rescorer, by, keep)
        for results in tasks.values():
            benchmark = benchmark_for(results, len(kept), tasks, benchmarks)
            if not benchmark:
                benchmark = Benchmark()
                benchmarks.append(benchmark)
            benchmark.add(len(kept), results)
        if tasks:
            kept.append(run)
    rescorer.check_any_scored()
    by.check()
    if selection.tasks:
        benchmarks = _picked(benchmarks, selection)
    if selection.pools_seeds:
        kept, benchmarks = pool(kept, benchmarks)
    notes = [note for run in kept for note in run.notes]
    for name, passed_over in rescorer.passed_over.items():
        notes.append(f"{name} also has logs of tasks that final-answer does not score: {some(passed_over)}.")
    return Collection(kept, benchmarks, notes)
