"""Set the runs' tasks side by side as benchmarks, in which a problem has the same number in every run."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.entries import digest
from custom_metrics.runs.facts import Facts, joined
from custom_metrics.runs.finding import Run, unique
from custom_metrics.runs.reading import Saved
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER

MIN_SHARED = 0.75  # of their problems, which two tasks of different names must share to be one

Names = Mapping[str, Sequence[str]]  # each name that the user gave, with the tasks that it stands for


@dataclass
class Collection:
    """What `table`, `compare`, `report` and `load_runs` work from.

    The table also has the columns `benchmark`, a place in `benchmarks`, and `key`, a hash that names the problem.
    """

    responses: pandas.DataFrame
    runs: list[Run]
    benchmarks: dict[str, dict[int, Facts]]  # by name, and then by the run's place
    lower_is_better: set[str]
    remarks: list[str]  # on whole runs and files
    lost: Sequence[Run] = ()  # those without any response

    @cached_property
    def rows(self) -> dict[tuple[str, int], pandas.DataFrame]:
        """The table, divided by the benchmark's name and the run."""
        names = list(self.benchmarks)
        return {(names[number], run): rows for (number, run), rows in self.responses.groupby(["benchmark", "run"])}

    def rows_of(self, benchmark: str) -> pandas.DataFrame:
        return self.responses[self.responses.benchmark == list(self.benchmarks).index(benchmark)]

    def higher_is_better(self, benchmark: str, metric: str) -> bool | None:
        """Whether a higher value is better. None for a neutral metric, such as length."""
        return HIGHER_IS_BETTER.get(metric, benchmark not in self.lower_is_better)

    def is_complete(self, run: int) -> bool:
        """Whether the run has all benchmarks, each under the same training seeds."""
        found = [runs[run] for runs in self.benchmarks.values() if run in runs]
        return len(found) == len(self.benchmarks) and len({facts.seeds for facts in found}) == 1

    def why_no_average(self) -> list[str]:
        lacking = [run.name for number, run in enumerate(self.runs) if not self.is_complete(number)]
        return [f"{some(lacking)}: no average, for lack of a task or of one seed's run of it."] if lacking else []


@dataclass(eq=False)
class _Column:
    """One run's task or group, on its way into a benchmark."""

    facts: Facts
    rows: pandas.DataFrame
    keys: set[str]  # of its problems
    names: list[str]  # by which the user may ask for it


def _keys(rows: pandas.DataFrame, facts: Facts, run_name: str) -> list[str]:
    """For each row, a name for its problem that is the same in every run."""
    keys = []
    copies: Counter[bytes] = Counter()
    for content in rows.content[rows.draw == 0]:
        # A problem that is not told pairs with none. Nor does a logged score with a graded response.
        key = digest([bytes.fromhex(content) if content else run_name, facts.kind is None])
        copies[key] += 1
        keys.append(digest([key, copies[key]]).hex())
    return [keys[number - 1] for number in (rows.draw == 0).cumsum()]


def _columns_of(run: int, saved: Saved, tables: dict[int, pandas.DataFrame], wanted: list[str]) -> dict[str, _Column]:
    """A task counts towards its widest group, unless the user has named it or other groups of it."""
    members: dict[str, list[int]] = defaultdict(list)  # places in saved.tasks, by title
    aliases: dict[str, list[str]] = {}
    graded = {name for facts in saved.tasks_of(run).values() if facts.kind for name in (facts.task, *facts.groups)}
    seen = set()
    for number, facts in saved.tasks_of(run).items():
        if facts.kind or (not facts.counts["responses"] and graded.intersection(facts.groups)):
            facts = replace(facts, filter="")  # we grade the response itself, so all filters would give the same score
        if (facts.task, facts.filter) in seen:
            continue
        seen.add((facts.task, facts.filter))
        names, titles = [*facts.groups, facts.task], facts.titles()
        asked_for = [at for at, title in enumerate(titles) if title in wanted or names[at] in wanted]
        for at in asked_for or [0]:  # the widest group
            members[titles[at]].append(number)
            aliases.setdefault(titles[at], [titles[at], *names[: at + 1]])
    columns = {}
    for title, numbers in members.items():
        if present := [tables[number] for number in numbers if number in tables]:
            facts, rows = joined([saved.tasks[number] for number in numbers], title), pandas.concat(present)
            keys = _keys(rows, facts, saved.runs[run].name)
            columns[title] = _Column(facts, rows.assign(key=keys), set(keys), aliases[title])
    return columns


def _are_one_task(one: _Column, other: _Column) -> bool:
    """By their problems. A file that names no task may hold a part of one."""
    if not one.facts.is_pairable and not other.facts.is_pairable:
        return one.facts.task == other.facts.task
    sizes = len(one.keys), len(other.keys)
    size = max(sizes) if one.facts.is_named and other.facts.is_named else min(sizes)
    return len(one.keys & other.keys) >= MIN_SHARED * size


def _benchmark_for(column: _Column, siblings: list[str], free: list[list[_Column]]) -> list[_Column] | None:
    """Two tasks are one by name or, failing that, if they hold nearly the same problems."""
    task = column.facts.task
    for benchmark in free:
        if column.facts.is_named and any(other.facts.is_named and other.facts.task == task for other in benchmark):
            return benchmark
    for benchmark in free:
        is_a_siblings = any(other.facts.task in siblings and other.facts.task != task for other in benchmark)
        if not is_a_siblings and any(_are_one_task(column, other) for other in benchmark):
            return benchmark
    return None


def _side_by_side(saved: Saved, wanted: list[str]) -> dict[str, list[_Column]]:
    """The benchmarks, by name."""
    tables = dict(iter(saved.responses.groupby("task")))
    benchmarks: list[list[_Column]] = []
    for run in range(len(saved.runs)):
        columns = _columns_of(run, saved, tables, wanted)
        for column in columns.values():
            home = _benchmark_for(column, list(columns), [each for each in benchmarks if each[-1].facts.run != run])
            if home:
                home.append(column)
            else:
                benchmarks.append([column])
    names = [" / ".join(dict.fromkeys(column.facts.task for column in each)) for each in benchmarks]
    told_apart = [
        name if names.count(name) == 1 else f"{name} ({saved.runs[each[0].facts.run].name})"
        for name, each in zip(names, benchmarks, strict=True)
    ]
    return dict(zip(unique(told_apart), benchmarks, strict=True))


def _named(benchmarks: dict[str, list[_Column]], names: Names) -> list[str]:
    """In the order of the names. A group's name also finds those of its members that stand alone."""
    found: list[str] = []
    for name, tasks in names.items():
        own = [
            title
            for task in tasks
            for title, columns in benchmarks.items()
            if any(task in column.names for column in columns)
        ]
        if not own:
            present = list(dict.fromkeys(column.facts.task for columns in benchmarks.values() for column in columns))
            raise UsageError(f"No run has the task {name!r}. Choose from: {some(present, 30)}.")
        found += own
    return list(dict.fromkeys(found))


def collect(saved: Saved, selected: Names, lower_is_better: Names) -> Collection:
    """Of a run in which nothing could be scored, only the name stays."""
    benchmarks = _side_by_side(saved, [task for tasks in selected.values() for task in tasks])
    lower = {name for name, columns in benchmarks.items() if any(each.facts.is_lower_better for each in columns)}
    lower.update(_named(benchmarks, lower_is_better))
    remarks = list(saved.remarks)
    grouped = {facts.task for facts in saved.tasks if facts.groups}
    if selected:
        benchmarks = {name: benchmarks[name] for name in _named(benchmarks, selected)}
    elif apart := [name for name in benchmarks if name in grouped]:
        remarks.append(f"Some runs have {some(apart)} only inside a group. To set them side by side, use --tasks.")

    places = {run: place for place, run in enumerate(saved.responses.run.unique())}
    tables = []
    for number, columns in enumerate(benchmarks.values()):
        rows = pandas.concat([column.rows for column in columns])
        tables.append(rows.assign(benchmark=number, run=rows.run.map(places), problem=rows.key.factorize()[0]))
    facts = {name: {places[each.facts.run]: each.facts for each in columns} for name, columns in benchmarks.items()}
    runs = [saved.runs[run] for run in places]
    lost = [run for number, run in enumerate(saved.runs) if number not in places]
    return Collection(pandas.concat(tables, ignore_index=True), runs, facts, lower, remarks, lost)
