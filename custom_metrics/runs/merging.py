"""From a run's files to its tasks, in which each problem stands once, with each of its responses once."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from custom_metrics import pack
from custom_metrics.data.files import read_rows
from custom_metrics.data.storage import Spool
from custom_metrics.messages import UsageError, warnings_as_notes
from custom_metrics.runs.entries import Entry, Layout, Rollout
from custom_metrics.runs.logs import is_ours, other_entries, our_entries
from custom_metrics.runs.setups import SavedFile
from custom_metrics.runs.tables import rows_of_traces, table_entries


class _Problem(NamedTuple):
    key: bytes | int  # a number of its own where the row does not tell
    data_row: str | None  # keeps a data set's own duplicates apart


@dataclass(eq=False)
class _Log:
    """What one call of lm-eval wrote for a task."""

    file: SavedFile
    skipped: int = 0
    problems: set[_Problem] = field(default_factory=set)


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
    groups: tuple[str, ...] = ()  # that it counts towards
    scopes: tuple[str, ...] = ()  # all that its logs name, under which options reach it
    is_graded: bool = True  # or it keeps its logged scores
    failed: int = 0  # requests
    notes: list[str] = field(default_factory=list)  # on its files
    files: dict[SavedFile, list[_Log]] = field(default_factory=dict)  # one that `cat` has joined holds several logs
    _rows: dict[_Problem, list[_Row]] = field(default_factory=lambda: defaultdict(list))

    def add_file(self, file: SavedFile, groups: tuple[str, ...]) -> None:
        self.files.setdefault(file, [])
        self.groups = self.scopes = max(self.groups, groups, key=len)

    def _log_for(self, problem: _Problem, file: SavedFile, skipped: int) -> _Log:
        """A problem that comes again in a file belongs to the file's next log."""
        log = next((log for log in self.files[file] if problem not in log.problems), None)
        if not log:
            log = _Log(file, skipped)
            self.files[file].append(log)
        log.problems.add(problem)
        return log

    def add(self, entry: Entry, file: SavedFile) -> None:
        self.add_file(file, entry.groups)
        self.is_graded &= entry.kind is not None
        self.failed += entry.failed
        spooled = self.spool.add(entry)
        problem = _Problem(entry.key or spooled, entry.data_row)
        log = None if entry.is_from_a_table else self._log_for(problem, file, entry.skipped)
        if entry.rollouts:
            self._rows[problem].append(_Row(spooled, log, [rollout.fingerprint for rollout in entry.rollouts]))

    @property
    def has_problems(self) -> bool:
        return bool(self._rows)

    @property
    def _logs(self) -> list[_Log]:
        return [log for logs in self.files.values() for log in logs]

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
        """On the problems that both have. Whole logs are compared, since two seeds may well agree on one problem."""
        return self._have_one_seed(one, other) or frozenset([one, other]) not in self._differing

    @property
    def has_replaced_responses(self) -> bool:
        pairs = itertools.combinations(self._logs, 2)
        return any(self._have_one_seed(*pair) and frozenset(pair) in self._differing for pair in pairs)

    @cached_property
    def missing(self) -> int:
        """Rows that a results file counts, and that neither its log has nor a whole repeat of that."""
        missing = 0
        for file, logs in self.files.items():
            log, expected = logs[0] if logs else _Log(file), file.setup.rows or 0
            whole = [other for other in self._logs if len(other.problems) >= expected]
            has_repeat = any(other.problems >= log.problems and self._is_repeat(log, other) for other in whole)
            is_empty = not logs and not file.is_absent  # and so does not show which shard it was
            if is_empty or not has_repeat:
                missing += max(0, expected - len(log.problems))
        return missing

    @cached_property
    def skipped(self) -> int:
        """Shards add up. A log whose problems a larger one has adds nothing."""
        counted: list[_Log] = []
        for log in sorted(self._logs, key=lambda log: len(log.problems), reverse=True):
            if not any(log.problems <= other.problems for other in counted):
                counted.append(log)
        return sum(log.skipped for log in counted)

    def _rollouts(self, rows: list[_Row], entries: list[Entry]) -> list[Rollout]:
        """A later log replaces the responses that it repeats."""
        by_log: dict[_Log, list[Rollout]] = {}
        of_tables = []
        for row, entry in zip(rows, entries, strict=True):
            if not row.log:
                of_tables += entry.rollouts
                continue
            home = next((log for log in by_log if self._is_repeat(log, row.log)), row.log)
            by_log[home] = entry.rollouts + by_log.get(home, [])[len(entry.rollouts) :]
        return of_tables + [rollout for rollouts in by_log.values() for rollout in rollouts]

    def entries(self) -> Iterator[Entry]:
        """One for each problem."""
        for rows in self._rows.values():
            entries: list[Entry] = [self.spool[row.spooled] for row in rows]
            yield entries[0]._replace(
                kind=entries[0].kind if self.is_graded else None,
                rollouts=self._rollouts(rows, entries),
                skipped=self.skipped,
                needs_closer=max(entry.needs_closer for entry in entries),
            )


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


def _leave_false_groups(tasks: list[SavedTask]) -> None:
    """A log names its group even if the other members did not run, or if its YAML only includes a member's."""
    names = {task.name for task in tasks}
    for group in pack.groups():
        members = {Path(file).stem for file in group["members"]}
        counted = {group["task_without_configs"]}
        if members <= names:
            counted |= members
        for task in tasks:
            if task.name not in counted:
                task.groups = tuple(name for name in task.groups if name != group["task"])


def tasks_in(files: list[SavedFile], layout: Layout) -> tuple[list[SavedTask], list[str]]:
    """The tasks of one run, and notes on the files that gave none."""
    spool, notes = Spool(), []
    tasks: dict[tuple[str, str], SavedTask] = {}
    empty = []
    for file in files:
        keys: dict[tuple[str, str], None] = {}
        with warnings_as_notes() as warnings:
            for entry in _entries_in(file, layout):
                key = entry.task, entry.filter
                if key not in tasks:
                    tasks[key] = SavedTask(*key, spool)
                tasks[key].add(entry, file)
                keys[key] = None
        for key in keys:
            tasks[key].notes += warnings
            if not tasks[key].has_problems:
                raise UsageError(f"Every request in {file.path} has failed. Run it again.")
        if not keys and warnings:
            notes += warnings
        elif not keys:
            empty.append(file)
    for file in empty:  # its rows are missing from its task, and from that task's groups
        name = file.task or ""
        filters = {task.filter for task in tasks.values() if task.name == name or {*task.groups} & {*file.setup.groups}}
        if not filters:
            notes.append(f"{name} is left out: its log of {file.time} is empty or missing.")
        for each in filters:
            tasks.setdefault((name, each), SavedTask(name, each, spool)).add_file(file, file.setup.groups)
    if any(task.groups for task in tasks.values()):
        _leave_false_groups(list(tasks.values()))
    # A group's score would otherwise mix our verdicts with the logged ones.
    ungraded = {task.titles()[0] for task in tasks.values() if not task.is_graded}
    for task in tasks.values():
        task.is_graded = task.titles()[0] not in ungraded
    return list(tasks.values()), notes
