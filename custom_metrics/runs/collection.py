"""Several runs, scored and set side by side: what `table`, `compare` and `report` work from."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from collections.abc import Collection as Names
from dataclasses import dataclass, field
from typing import NamedTuple

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run
from custom_metrics.runs.merging import SavedTask
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.scores import Scores, differences
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER
from custom_metrics.scoring.scorer import Scored

MIN_SHARED = 0.75  # of their problems, which two tasks of different names must share to be one

Keep = Callable[[Run, SavedTask, Entry, Scored], object]  # gives the `extra` of each SeedScore


class Selection(NamedTuple):
    """Each name that was given comes with the tasks that it stands for."""

    tasks: Mapping[str, Sequence[str]] = {}
    lower_is_better: Mapping[str, Sequence[str]] = {}


@dataclass(eq=False)
class Benchmark:
    name: str = ""
    runs: dict[int, Scores] = field(default_factory=dict)  # by the run's place in the collection
    is_lower_better: bool = False

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(scores.task for scores in self.runs.values()))

    def keys(self) -> list[bytes]:
        """Of the problems that any run has."""
        return list(dict.fromkeys(key for scores in self.runs.values() for key in scores.problems))

    def higher_is_better(self, metric: str) -> bool | None:
        """None is neither."""
        if metric in HIGHER_IS_BETTER:
            return HIGHER_IS_BETTER[metric]
        return not self.is_lower_better


class Note(NamedTuple):
    text: str
    runs: Sequence[int] = ()  # it qualifies their scores on these benchmarks. Both are empty if it qualifies all
    benchmarks: Sequence[str] = ()


class Collection(NamedTuple):
    runs: list[Run]
    benchmarks: list[Benchmark]
    remarks: list[str]  # on whole runs and files

    def complete(self, run: int) -> list[Scores] | None:
        """The run's scores on all benchmarks, if it has them all, each under the same training seeds."""
        found = [benchmark.runs[run] for benchmark in self.benchmarks if run in benchmark.runs]
        if len(found) < len(self.benchmarks) or len({scores.seeds for scores in found}) > 1:
            return None
        return found

    def why_no_average(self) -> list[str]:
        lacking = [run.name for number, run in enumerate(self.runs) if not self.complete(number)]
        return [f"{some(lacking)}: no average, for lack of a task or of one seed's run of it."] if lacking else []

    def _note(self, sentences: list[str], runs: Sequence[int], names: Sequence[str]) -> Note:
        present = {run for benchmark in self.benchmarks if benchmark.name in names for run in benchmark.runs}
        whose = [some([self.runs[run].name for run in runs])] if len(runs) < len(present) else []
        if len(names) < len(self.benchmarks):
            whose.append(some(list(names)))
        if not whose:
            return Note(" ".join(sentences))
        return Note(f"{' on '.join(whose)}: {' '.join(sentences)}", runs, names)

    def notes(self) -> list[Note]:
        """Each sentence is said once, and those on the same scores make one note."""
        places: dict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)  # benchmarks, by sentence and runs
        for benchmark in self.benchmarks:
            runs_of: dict[str, list[int]] = defaultdict(list)
            for run, scores in benchmark.runs.items():
                for caveat in scores.caveats():
                    runs_of[caveat].append(run)
            if differing := differences({self.runs[run].name: scores for run, scores in benchmark.runs.items()}):
                runs_of[differing] = list(benchmark.runs)
            for sentence, runs in runs_of.items():
                places[sentence, tuple(runs)].append(benchmark.name)
        sentences = defaultdict(list)
        for (sentence, own_runs), names in places.items():
            sentences[own_runs, tuple(names)].append(sentence)
        return [self._note(said, own_runs, names) for (own_runs, names), said in sentences.items()]


def _one_column_a_task(tasks: list[SavedTask]) -> list[SavedTask]:
    """We grade the response itself, so lm-eval's filters would all give the same score."""
    kept: dict[tuple[str, str], SavedTask] = {}
    for task in tasks:
        if task.is_graded:
            task.filter = ""
        kept.setdefault((task.name, task.filter), task)
    return list(kept.values())


def _scores_of(
    run: Run, tasks: list[SavedTask], rescorer: Rescorer, by: Breakdown, wanted: Names[str], keep: Keep | None
) -> dict[str, Scores]:
    """A task counts towards its widest group, unless the user has named it or other groups of it."""
    found: dict[str, Scores] = {}
    for task in _one_column_a_task(tasks):
        names, homes = [*task.groups, task.name], []
        titles = list(enumerate(task.titles()))
        for at, title in [(at, title) for at, title in titles if title in wanted or names[at] in wanted] or titles[:1]:
            homes.append(found.setdefault(title, Scores(title, run.name, aliases=names[: at + 1])))
        for entry, scored in rescorer.scored(run, task):
            cell, extra = by.cell(entry), keep(run, task, entry, scored) if keep else None
            for scores in homes:
                scores.add(entry, scored, cell, extra)
        for scores in homes:
            scores.add_task(task)
    return {title: scores for title, scores in found.items() if scores.problems}


def _are_one_task(one: Scores, other: Scores) -> bool:
    """By their problems. A file that names no task may hold a part of one."""
    if not one.is_pairable and not other.is_pairable:
        return one.task == other.task
    sizes = len(one.problems), len(other.problems)
    size = max(sizes) if one.is_named and other.is_named else min(sizes)
    return len(one.problems.keys() & other.problems.keys()) >= MIN_SHARED * size


def _benchmark_for(scores: Scores, siblings: Names[str], free: list[Benchmark]) -> Benchmark | None:
    """Two tasks are one by name or, failing that, if they hold nearly the same problems."""
    for benchmark in free:
        if scores.is_named and any(other.is_named and other.task == scores.task for other in benchmark.runs.values()):
            return benchmark
    for benchmark in free:
        is_a_siblings = any(task in siblings and task != scores.task for task in benchmark.tasks)
        if not is_a_siblings and any(_are_one_task(scores, other) for other in benchmark.runs.values()):
            return benchmark
    return None


def _named(benchmarks: list[Benchmark], names: Mapping[str, Sequence[str]]) -> list[Benchmark]:
    """In the order of the names. A group's name also finds those of its members that stand alone."""
    found: list[Benchmark] = []
    for name, tasks in names.items():
        own = [
            benchmark
            for task in tasks
            for benchmark in benchmarks
            if any(task == scores.task or task in scores.aliases for scores in benchmark.runs.values())
        ]
        if not own:
            present = list(dict.fromkeys(task for benchmark in benchmarks for task in benchmark.tasks))
            raise UsageError(f"No run has the task {name!r}. Choose from: {some(present, 30)}.")
        found += own
    return list(dict.fromkeys(found))


def collect(
    runs: list[Run], rescorer: Rescorer, by: Breakdown, selection: Selection, keep: Keep | None = None
) -> Collection:
    """A run in which nothing can be scored is left out."""
    wanted = [task for tasks in selection.tasks.values() for task in tasks]
    kept: list[Run] = []
    benchmarks: list[Benchmark] = []
    remarks: list[str] = []
    grouped: set[str] = set()
    for run in runs:
        tasks, notes = rescorer.tasks_of(run)
        remarks += [*run.notes, *notes]
        grouped |= {task.name for task in tasks if task.groups}
        found = _scores_of(run, tasks, rescorer, by, wanted, keep)
        number = len(kept)
        for scores in found.values():
            benchmark = _benchmark_for(scores, found, [each for each in benchmarks if number not in each.runs])
            if not benchmark:
                benchmark = Benchmark()
                benchmarks.append(benchmark)
            benchmark.runs[number] = scores
            benchmark.is_lower_better |= scores.is_lower_better
        if found:
            kept.append(run)
    if not kept:
        raise UsageError(f"There is nothing to score. {' '.join(remarks)}")
    rescorer.check_all_used()
    by.check()
    names = [" / ".join(benchmark.tasks) for benchmark in benchmarks]
    for benchmark, name in zip(benchmarks, names, strict=True):
        benchmark.name = name if names.count(name) == 1 else f"{name} ({kept[min(benchmark.runs)].name})"
    for benchmark in _named(benchmarks, selection.lower_is_better):
        benchmark.is_lower_better = True
    if selection.tasks:
        benchmarks = _named(benchmarks, selection.tasks)
    elif apart := [name for name in names if name in grouped]:
        remarks.append(f"Some runs have {some(apart)} only inside a group. To set them side by side, use --tasks.")
    return Collection(kept, benchmarks, list(dict.fromkeys(remarks)))
