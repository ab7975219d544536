"""From a run's files to its tasks, in which each problem stands once, with each of its responses once."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from custom_metrics.data.files import read_rows
from custom_metrics.messages import UsageError, warnings_as_notes
from custom_metrics.runs.entries import Entry, Layout, Rollout
from custom_metrics.runs.logs import is_ours, other_entries, our_entries
from custom_metrics.runs.setups import SavedFile
from custom_metrics.runs.tables import rows_of_traces, table_entries
from custom_metrics.storage import Spool


@dataclass(eq=False)
class _Log:
    """What one call of lm-eval wrote. A file that `cat` has joined holds several: a problem's nth row is the nth's."""

    file: SavedFile
    problems: set[Hashable] = field(default_factory=set)
    skipped: int = 0


class _Row(NamedTuple):
    spooled: int
    log: _Log | None  # None in a table, where equal texts are separate rollouts
    fingerprints: list[bytes]


@dataclass(eq=False)
class SavedTask:
    """One task of one run. Its entries wait on disk, because a problem's rows may stand far apart."""

    name: str
    filter: str
    spool: Spool
    groups: tuple[str, ...] = ()
    is_graded: bool = True  # or it keeps its logged scores
    failed: int = 0  # requests
    notes: list[str] = field(default_factory=list)  # on its files
    files: list[SavedFile] = field(default_factory=list)
    _rows: dict[Hashable, list[_Row]] = field(default_factory=lambda: defaultdict(list))  # by problem
    _logs: dict[tuple[int, int], _Log] = field(default_factory=dict)  # by the file, and the number within it

    def add_file(self, file: SavedFile, groups: tuple[str, ...]) -> None:
        if not self.files or self.files[-1] is not file:
            self.files.append(file)
        self.groups = max(self.groups, groups, key=len)

    def add(self, entry: Entry, file: SavedFile) -> None:
        self.add_file(file, entry.groups)
        self.is_graded &= entry.kind is not None
        self.failed += entry.failed
        if not entry.rollouts:
            return
        number = self.spool.add(entry)
        problem = entry.key or number, entry.place  # the place keeps a data set's own duplicates apart
        log = None
        if entry.place is not None:
            earlier_rows = sum(bool(row.log and row.log.file is file) for row in self._rows[problem])
            log = self._logs.setdefault((len(self.files), earlier_rows), _Log(file, skipped=entry.skipped))
            log.problems.add(problem)
        self._rows[problem].append(_Row(number, log, [rollout.fingerprint for rollout in entry.rollouts]))

    def __len__(self) -> int:
        return len(self._rows)

    def titles(self) -> list[str]:
        """The names of its groups and its own."""
        return [f"{name} ({self.filter})" if self.filter else name for name in (*self.groups, self.name)]

    @cached_property
    def _differing(self) -> set[frozenset[_Log | None]]:
        """The pairs of logs that disagree in some response."""
        pairs = set()
        for rows in self._rows.values():
            for one, other in itertools.combinations([row for row in rows if row.log], 2):
                if any(a != b for a, b in zip(one.fingerprints, other.fingerprints, strict=False)):
                    pairs.add(frozenset([one.log, other.log]))
        return pairs

    @staticmethod
    def _have_one_seed(one: _Log, other: _Log) -> bool:
        seed = one.file.setup.seed
        return one.file is not other.file and seed is not None and seed == other.file.setup.seed

    def _is_repeat(self, one: _Log, other: _Log) -> bool:
        """Whole logs are compared, since two seeds may well give one problem the same short response."""
        return self._have_one_seed(one, other) or frozenset([one, other]) not in self._differing

    @property
    def has_replaced_responses(self) -> bool:
        pairs = itertools.combinations(self._logs.values(), 2)
        return any(self._have_one_seed(*pair) and frozenset(pair) in self._differing for pair in pairs)

    @cached_property
    def missing(self) -> int:
        """Rows that a results file counts, and that neither its log has nor a whole repeat of that."""
        missing = 0
        for number, file in enumerate(self.files, 1):
            log, expected = self._logs.get((number, 0), _Log(file)), file.setup.rows or 0
            repeats = [other for other in self._logs.values() if self._is_repeat(log, other)]
            if not any(len(other.problems) >= expected and other.problems >= log.problems for other in repeats):
                missing += expected - len(log.problems)
        return missing

    @cached_property
    def skipped(self) -> int:
        """Shards add up. A log whose problems a larger one has adds nothing."""
        counted: list[_Log] = []
        for log in sorted(self._logs.values(), key=lambda log: len(log.problems), reverse=True):
            if not any(log.problems <= other.problems for other in counted):
                counted.append(log)
        return sum(log.skipped for log in counted)

    def _merged(self, rows: list[_Row]) -> Entry:
        """A later log replaces the responses that it repeats."""
        entries: list[Entry] = [self.spool[row.spooled] for row in rows]
        kept: list[tuple[_Log | None, list[Rollout]]] = []
        for row, entry in zip(rows, entries, strict=True):
            repeated = [rollouts for log, rollouts in kept if log and self._is_repeat(log, row.log)] if row.log else []
            if repeated:
                repeated[0][: len(entry.rollouts)] = entry.rollouts
            else:
                kept.append((row.log, entry.rollouts))
        return entries[0]._replace(
            kind=entries[0].kind if self.is_graded else None,
            rollouts=[rollout for _, rollouts in kept for rollout in rollouts],
            skipped=self.skipped,
            needs_closer=max(entry.needs_closer for entry in entries),
        )

    def entries(self) -> Iterator[Entry]:
        return map(self._merged, self._rows.values())


def _entries_in(file: SavedFile, layout: Layout) -> Iterator[Entry]:
    rows = iter([]) if file.is_absent else read_rows(file.path, may_be_cut=True)
    head = list(itertools.islice(rows, 1))
    if not head and file.setup.rows:
        return iter([])
    first = head[0][1] if head else {}
    rows = itertools.chain(head, rows)
    if {"doc", "resps"} <= first.keys():
        return our_entries(rows, file) if is_ours(first) else other_entries(rows, file, layout)
    if {"task", "traces"} <= first.keys():
        return table_entries(rows_of_traces(rows, file.path), file.path, layout._replace(response_column="response"))
    return table_entries(rows, file.path, layout)


def tasks_in(files: list[SavedFile], layout: Layout) -> tuple[list[SavedTask], list[str]]:
    """The tasks of one run, and notes on the files that gave none."""
    spool, notes = Spool(), []
    tasks: dict[tuple[str, str], SavedTask] = {}
    empty = []
    for file in files:
        rows: Counter[tuple[str, str]] = Counter()
        with warnings_as_notes() as warnings:
            for entry in _entries_in(file, layout):
                key = entry.task, entry.filter
                if key not in tasks:
                    tasks[key] = SavedTask(*key, spool)
                tasks[key].add(entry, file)
                rows[key] += 1
        for key in rows:
            tasks[key].notes += warnings
            if not tasks[key]:
                raise UsageError(f"Every request in {file.path} has failed. Run it again.")
        if not rows:
            notes += warnings
            empty += [] if warnings else [file]
    for file in empty:  # its rows are missing from its task, and from that task's groups
        name = file.task or ""
        filters = {task.filter for task in tasks.values() if task.name == name or {*task.groups} & {*file.setup.groups}}
        if not filters and not file.is_absent:
            notes.append(f"{name} is left out: its log is empty.")
        for each in filters:
            tasks.setdefault((name, each), SavedTask(name, each, spool)).add_file(file, file.setup.groups)
    # A group's score would otherwise mix our verdicts with the logged ones.
    ungraded = {task.titles()[0] for task in tasks.values() if not task.is_graded}
    for task in tasks.values():
        task.is_graded = task.titles()[0] not in ungraded
    return list(tasks.values()), notes
